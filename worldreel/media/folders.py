"""Finding clips and images in users' folders, by clip id."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from worldreel.errors import Faults
from worldreel.media.animation import ANIMATION_SUFFIXES, is_animated
from worldreel.media.clip import VIDEO_SUFFIXES
from worldreel.media.images import IMAGE_SUFFIXES, images_in
from worldreel.plumbing.files import is_litter
from worldreel.plumbing.text import valid_text


def clip_id(name: str) -> str:
    """Spell a file's name alike on macOS and Linux, and as valid text."""
    return unicodedata.normalize("NFC", valid_text(name))


def find_clips(
    folder: Path, faults: Faults, holds_frames: Callable[[Path], object] = images_in
) -> dict[str, Path]:
    def is_clip(path: Path) -> bool:
        if path.is_dir():
            return bool(holds_frames(path))
        return path.suffix.lower() in VIDEO_SUFFIXES or is_animated(path)

    found = _find(folder, is_clip, "videos or folders of frames", faults)
    # An animation that never moves is saved as a still, and a damaged one looks like a still too.
    if suffixes := {path.suffix.lower() for path in found.values() if path.is_file()} & ANIMATION_SUFFIXES:
        return _find(folder, lambda path: path.suffix.lower() in suffixes, "animations", faults) | found
    return found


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
