"""Videos in folders that hold geometry too."""

from pathlib import Path

from worldreel.errors import Faults
from worldreel.formats.finding import find_geometry, is_geometry_folder
from worldreel.formats.reading import open_geometry
from worldreel.media.clip import VIDEO_SUFFIXES, Clip
from worldreel.media.folders import find_clips
from worldreel.media.images import images_in


def find_videos(folder: Path, faults: Faults) -> dict[str, Path]:
    """Return the clips by name. A geometry folder is one only if it has colour frames, and no video."""

    def holds_frames(path: Path) -> bool:
        if not is_geometry_folder(path):
            return bool(images_in(path))
        suffixes = (spelling for suffix in VIDEO_SUFFIXES for spelling in (suffix, suffix.upper()))
        if any(path.with_name(path.name + suffix).exists() for suffix in suffixes):
            return False
        with Faults().collect():  # Whoever reads it as geometry reports its faults.
            return bool(open_geometry(path).images)
        return False

    return find_clips(folder, faults, holds_frames)


def open_video(path: Path) -> Clip:
    """Open a clip, or the colour frames of an RGB-D sequence."""
    return Clip.open(path, open_geometry(path).images if path.is_dir() and is_geometry_folder(path) else ())


def geometry_beside(video: Path) -> Path | None:
    """Return the geometry, in any format, that has the video's name."""
    place = video.absolute() if video.name in ("", "..") else video
    return find_geometry(place.parent, place.name if place.is_dir() else place.stem)
