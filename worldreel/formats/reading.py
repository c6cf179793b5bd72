"""Reading geometry in any format, from a file, a folder or memory."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.arrays import map_npy, open_mapping, open_npz, open_poses
from worldreel.formats.colmap import open_colmap
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.conversion import to_scene
from worldreel.formats.finding import folder_mark
from worldreel.formats.monst3r import TRAJECTORY, open_monst3r
from worldreel.formats.rgbd import open_depth_folder, open_seven_scenes, open_tum_rgbd
from worldreel.formats.stored import StoredGeometry
from worldreel.formats.trajectories import open_trajectory
from worldreel.formats.vipe import is_vipe_pose, open_vipe, vipe_files, vipe_names
from worldreel.media.format import Format
from worldreel.plumbing.files import digest, file_digest
from worldreel.plumbing.progress import note
from worldreel.scene import Scene

# A path, a `Scene`, named arrays or tensors, or one array or tensor of poses.
type GeometrySource = Path | str | Scene | Mapping[str, Any] | Any

_PICKLE_SUFFIXES = {".pt", ".pth", ".pkl", ".pickle", ".torch"}
_COLMAP_FILES = {
    f"{stem}{suffix}" for stem in ("cameras", "images", "points3D") for suffix in (".bin", ".txt")
}
_noted: set[str] = set()


def read_scene(
    source: GeometrySource,
    clip_format: Format | None = None,
    conventions: Conventions = UNDECLARED,
    frames: Sequence[int] | np.ndarray | None = None,
) -> Scene:
    """Return the scene of a video that is stored in `clip_format`, on `frames` or on all that it has."""
    stored = open_geometry(source, conventions)
    note_remarks(stored)
    return to_scene(stored, clip_format, conventions, frames)


def open_geometry(source: GeometrySource, conventions: Conventions = UNDECLARED) -> StoredGeometry:
    """Return geometry as it is stored, with its format's name. `conversion.to_scene` makes a scene of it."""
    if isinstance(source, Scene):
        source = source.arrays
    if isinstance(source, Mapping):
        return open_mapping("the scene", source)
    if not isinstance(source, str | os.PathLike):
        return open_poses("the array of poses", source)
    path = Path(source)
    try:
        return _open_folder(path, conventions) if path.is_dir() else _open_file(path, conventions)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


def note_remarks(stored: StoredGeometry) -> None:
    """Say on stderr what is not used or is assumed. A remark that many files share is made once."""
    for remark in stored.remarks:
        if remark not in _noted:
            _noted.add(remark)
            note(f"{stored.source}: {remark}.")


def geometry_digest(path: Path, conventions: Conventions = UNDECLARED) -> str:
    """Return a digest of all that is read for `path`. Conventions are not part of it."""
    try:
        if not (path.is_dir() or path.suffix.lower() == ".json" or _stands_for_several(path)):
            return file_digest(path)
        stored = open_geometry(path, conventions)
        if not stored.files:
            return file_digest(folder_mark(path) or path)
        # File and folder names can give the frame numbers and the intrinsics.
        named = [None if part is None else part.tolist() for part in (stored.numbers, stored.intrinsics)]
        return digest([file_digest(file) for file in stored.files], named)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


def _stands_for_several(path: Path) -> bool:
    return path.name == TRAJECTORY or _is_colmap(path) or is_vipe_pose(path)


def _is_colmap(path: Path) -> bool:
    return path.name in _COLMAP_FILES and all(path.with_stem(stem).exists() for stem in ("cameras", "images"))


def _open_file(path: Path, conventions: Conventions) -> StoredGeometry:
    suffix = path.suffix.lower()
    path.stat()
    if suffix in _PICKLE_SUFFIXES:
        raise InputError(f"{path}: is a pickle, which can run code and is never opened; use numpy.savez")
    if path.name == TRAJECTORY:
        return open_monst3r(path)
    if _is_colmap(path):
        return open_colmap(path.with_stem("images"))
    if suffix == ".npz":
        return open_vipe(path) if is_vipe_pose(path) else open_npz(path)
    if suffix == ".npy":
        return open_poses(str(path), map_npy(path))
    if suffix == ".json":
        from worldreel.formats.camera_json import open_json  # pydantic is slow to import.

        return open_json(path, conventions.camera)
    return open_trajectory(path)


def _open_folder(folder: Path, conventions: Conventions) -> StoredGeometry:
    mark = folder_mark(folder)
    if mark is None:
        if len(names := vipe_names(folder)) == 1:
            return open_vipe(vipe_files(folder, names[0]).pose)
        if names:
            raise InputError(
                f"{folder}: holds {len(names)} clips; choose one, as {vipe_files(folder, names[0]).pose}"
            )
        raise InputError(
            f"{folder}: not a folder that ViPE, MonST3R, COLMAP, nerfstudio, VGGT or Depth Anything 3 wrote, "
            "nor an RGB-D sequence; name a file instead"
        )
    if mark == folder:
        return open_seven_scenes(folder)
    if mark.name == "rgb.txt":
        return open_tum_rgbd(folder)
    if mark.stem in ("pose", "poses") and (folder / "depth").is_dir():
        return open_depth_folder(mark)
    return _open_file(mark, conventions)
