"""Finding a clip's geometry among a user's files, by their names and at most their first bytes."""

import os
import re
import time
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from worldreel.errors import InputError
from worldreel.formats.arrays import is_pose_shape, map_npy
from worldreel.formats.monst3r import TRAJECTORY
from worldreel.media.clip import VIDEO_SUFFIXES
from worldreel.media.folders import clip_id
from worldreel.media.images import IMAGE_SUFFIXES
from worldreel.plumbing.files import is_litter

TEXT_SUFFIXES = frozenset({".txt", ".csv", ".tsv", ".tum", ".kitti"})
_SUFFIXES = TEXT_SUFFIXES | {".npz", ".npy", ".json"}
_MEGASAM_ENDING = re.compile(r"_(sgd_cvd_hr|droid)$")
_HEAD_BYTES = 2**16
_ROW_OF_NUMBERS = re.compile(rb"(?:^|[\r\n])[^\w\r\n]*+(?:\d[-+.\deE]*+[^\w\r\n]*+){7}")
_CAMERA_KEY = re.compile(rb'"transform_matrix"|"frame0"\s*:\s*\{')
_SETTLED_NS = 2 * 10**9  # File systems stamp a folder's changes no more finely than this.
# The file that marks each kind of folder. A nerfstudio folder has COLMAP's model too, so the order counts.
_MARKS = (
    TRAJECTORY,
    "transforms.json",
    "predictions.npz",
    *(f"{place}results.npz" for place in ("", "exports/npz/", "exports/mini_npz/")),
    *(
        f"{place}images{suffix}"
        for place in ("", "0/", "sparse/", "sparse/0/", "colmap/sparse/0/")
        for suffix in (".bin", ".txt")
    ),
    "rgb.txt",
    "pose.txt",
    "poses.txt",
)


def find_geometry(folder: Path, name: str) -> Path | None:
    """Return the file or folder in `folder` that holds the geometry of the clip `name`, if there is one."""
    named = _by_name(folder).get(clip_id(name), [])
    found = [path for path in (folder / entry for entry in named) if holds_geometry(path)]
    vipe = _by_name(folder / "pose").get(clip_id(name), [])
    found += [folder / "pose" / entry for entry in vipe if entry.lower().endswith(".npz")]
    if len(found) > 1:
        listed = " and ".join(path.relative_to(folder).as_posix() for path in found)
        raise InputError(f"{folder}: {listed} are both geometry of {name!r}; keep one")
    return found[0] if found else None


def geometry_names(folder: Path) -> set[str]:
    """Return the names under which `find_geometry` might find something in `folder`."""
    return {*_by_name(folder), *_by_name(folder / "pose")}


def holds_geometry(path: Path) -> bool:
    """Whether a file or folder looks like geometry. Reading it may still find faults."""
    if path.is_dir():
        return folder_mark(path) is not None
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return is_pose_shape(map_npy(path).shape)
    if suffix == ".npz" or suffix not in _SUFFIXES:
        return suffix == ".npz"
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).replace(
                b"\0", b""
            )  # UTF-16 is found, so that its reader can say so.
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return bool((_CAMERA_KEY if suffix == ".json" else _ROW_OF_NUMBERS).search(head))


def is_geometry_folder(folder: Path) -> bool:
    """Whether a folder is geometry and not a clip. Frames with a camera file among them are a clip."""
    if (mark := folder_mark(folder)) is None:
        return False
    if mark.name == TRAJECTORY or mark == folder:
        return True
    return {Path(entry).suffix.lower() for entry in _entries(folder)}.isdisjoint(
        IMAGE_SUFFIXES | VIDEO_SUFFIXES
    )


def folder_mark(folder: Path) -> Path | None:
    """Return the file that shows what kind of geometry a folder holds. For 7-Scenes it is the folder."""
    entries = set(_entries(folder))
    for mark in (folder / name for name in _MARKS if name.partition("/")[0] in entries):
        if mark.exists() and _has_companion(mark):
            return mark
    is_seven_scenes = any(entry.lower().endswith((".depth.png", ".pose.txt")) for entry in entries)
    return folder if is_seven_scenes else None


def _has_companion(mark: Path) -> bool:
    """Lists of images have these names too."""
    if mark.stem == "images":
        return mark.with_stem("cameras").exists()
    return mark.stem != "rgb" or any(mark.with_stem(stem).exists() for stem in ("depth", "groundtruth"))


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir() if not is_litter(path))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


def _by_name(folder: Path) -> dict[str, list[str]]:
    """Return a folder's entries by clip name. It is listed once, unless it has only just changed."""
    if not folder.is_dir():
        return {}
    stat = folder.stat()
    is_settled = abs(time.time_ns() - stat.st_ctime_ns) > _SETTLED_NS
    return (_index if is_settled else _index.__wrapped__)(folder.absolute(), stat.st_ino, stat.st_ctime_ns)


@lru_cache(maxsize=64)
def _index(folder: Path, inode: int, changed: int) -> dict[str, list[str]]:
    index = defaultdict(list)
    for entry in _entries(folder):
        stem, suffix = os.path.splitext(entry)  # noqa: PTH122 (a Path for each of many entries is slow)
        names = {entry}  # A folder's whole name counts.
        if suffix.lower() in _SUFFIXES:
            names = {stem, _MEGASAM_ENDING.sub("", stem) if suffix.lower() == ".npz" else stem}
        for name in names:
            index[clip_id(name)].append(entry)
    return dict(index)
