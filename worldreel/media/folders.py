"""Finding clips and images in users' folders, by clip id."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from worldreel.errors import Faults
from worldreel.media.clip import VIDEO_SUFFIXES
from worldreel.media.images import IMAGE_SUFFIXES, images_in
from worldreel.plumbing.files import is_litter


def clip_id(name: str) -> str:
    """macOS and Linux spell the same accented name differently."""
    return unicodedata.normalize("NFC", name)


def scene_beside(clip: Path) -> Path:
    return clip.with_name(f"{clip.name if clip.is_dir() else clip.stem}.npz")


def find_clips(folder: Path, faults: Faults) -> dict[str, Path]:
    def is_clip(path: Path) -> bool:
        return bool(images_in(path)) if path.is_dir() else path.suffix.lower() in VIDEO_SUFFIXES

    return _find(folder, is_clip, "videos or folders of frames", faults)


def find_images(folder: Path, faults: Faults) -> dict[str, Path]:
    return _find(folder, lambda path: path.suffix.lower() in IMAGE_SUFFIXES, "images", faults)


def _find(folder: Path, accepts: Callable[[Path], bool], kind: str, faults: Faults) -> dict[str, Path]:
    found = defaultdict(list)
    try:
        for path in sorted(folder.iterdir()):
            if not is_litter(path) and accepts(path):
                found[clip_id(path.name if path.is_dir() else path.stem)].append(path)
    except OSError as error:
        faults.append(f"{error.filename}: {error.strerror}; expected a folder of {kind}")
        return {}
    if not found:
        faults.append(f"{folder}: holds no {kind}")
    for name, paths in found.items():
        if len(paths) > 1:
            faults.append(
                f"{folder}: {' and '.join(path.name for path in paths)} are both {name!r}; keep one"
            )
    return {name: paths[0] for name, paths in found.items()}
