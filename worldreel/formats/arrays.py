"""Named arrays, in an `.npz` file or in memory, and single arrays of poses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.errors import InputError
from worldreel.formats import cropping
from worldreel.formats.conventions import Conventions
from worldreel.formats.frame_archives import member_names
from worldreel.formats.stored import SCENE_CONVENTIONS, WORLD_TO_CAMERA, Preprocessing, StoredGeometry
from worldreel.formats.trajectories import FORMATS_BY_COLUMNS, from_table
from worldreel.media.arrays import as_numpy
from worldreel.plumbing.files import Arrays
from worldreel.plumbing.npz import read_arrays
from worldreel.scene import MAP_CHANNELS, Scene
from worldreel.scene.cameras import pinhole, pose_matrix

_POSES = "camera_to_world"  # The scene's name for them, whichever way a format stores them.


@dataclass(frozen=True)
class _ArrayFormat:
    name: str
    parts: dict[str, str]  # The scene's name for each of the format's arrays.
    unused: Collection[str] = ()  # Images, confidences and duplicates, which no metric needs.
    usual: Conventions = SCENE_CONVENTIONS
    preprocessing: Preprocessing | None = None

    def resemblance(self, names: Collection[str]) -> int:
        """Poses count most: their name tells which way they point."""
        return sum(
            10 if self.parts.get(name) in (_POSES, "pose_enc") else name in self.parts or name in self.unused
            for name in names
        )

    def wanted(self, names: Collection[str]) -> dict[str, str]:
        known = self.parts | {"frames": "frames", "coverage": "coverage"}
        return {name: known[name] for name in names if name in known}


_FORMATS = (
    _ArrayFormat("scene file", {part.name: part.name for part in fields(Scene)[1:-1]}),
    _ArrayFormat(
        "VGGT",
        {
            "extrinsic": _POSES,
            "intrinsic": "intrinsics",
            "depth": "depth",
            "world_points": "points",
            "pose_enc": "pose_enc",
        },
        ("images", "depth_conf", "world_points_conf", "world_points_from_depth", "pose_enc_list"),
        WORLD_TO_CAMERA,
        cropping.vggt,
    ),
    _ArrayFormat(
        "Depth Anything 3",
        {"extrinsics": _POSES, "intrinsics": "intrinsics", "depth": "depth"},
        ("image", "conf"),
        WORLD_TO_CAMERA,
        cropping.depth_anything,
    ),
    _ArrayFormat(
        "MegaSaM",
        {"cam_c2w": _POSES, "intrinsic": "intrinsics", "depths": "depth"},
        ("images",),
        preprocessing=cropping.megasam,
    ),
)


def open_npz(path: Path) -> StoredGeometry:
    names = [name.removesuffix(".npy") for name in member_names(path, ".npy")]
    format = _recognise(names)
    return _from_named(str(path), format, names, read_arrays(path, format.wanted(names)))


def open_mapping(source: str, arrays: Mapping[str, Any]) -> StoredGeometry:
    names = [name for name in arrays if arrays[name] is not None]
    format = _recognise(names)
    wanted = {name: _as_numbers(f"{source}: `{name}`", arrays[name]) for name in format.wanted(names)}
    return _from_named(source, format, names, wanted)


def open_poses(source: str, poses: Any) -> StoredGeometry:
    """Return the path in one array: matrices, or the rows of a trajectory file."""
    array = _as_numbers(source, poses)
    if not is_pose_shape(array.shape):
        raise InputError(
            f"{source}: has shape {array.shape}; expected poses as (N, 4, 4) or (N, 3, 4), or N rows of "
            f"{', '.join(map(str, FORMATS_BY_COLUMNS))} numbers"
        )
    if array.ndim == 2:
        return from_table(source, np.array(array, np.float64))
    matrices = _as_matrices(source, array)
    return StoredGeometry(source, "array of poses", SCENE_CONVENTIONS, len(matrices), matrices)


def map_npy(path: Path) -> np.ndarray:
    """Return a `.npy` file's array without reading it yet. Pickles are refused."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError, OverflowError, TokenError) as error:
        raise InputError(f"{path}: not a readable .npy file of plain numbers ({error})") from error


def is_pose_shape(shape: tuple[int, ...]) -> bool:
    if len(shape) == 2:
        return shape[0] > 0 and shape[1] in FORMATS_BY_COLUMNS
    return shape[-2:] in ((3, 4), (4, 4)) and shape[:-3] in ((), (1,)) and 0 not in shape


def _recognise(names: Collection[str]) -> _ArrayFormat:
    return max(_FORMATS, key=lambda format: format.resemblance(names))


def _as_numbers(source: str, value: Any) -> np.ndarray:
    try:
        array = as_numpy(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{source} must be one array of numbers ({error})") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} must hold numbers, not {array.dtype}")
    return array


def _from_named(source: str, format: _ArrayFormat, names: Collection[str], read: Arrays) -> StoredGeometry:
    wanted = format.wanted(names)
    parts = {wanted[name]: _as_numbers(f"{source}: `{name}`", array) for name, array in read.items()}
    unknown = ", ".join(f"`{name}`" for name in names if name not in wanted and name not in format.unused)
    if not parts.keys() - {"frames", "coverage"} and (unknown or "frames" not in parts):
        raise InputError(
            f"{source}: holds {unknown or 'no geometry'}, which no format that is read here has; name the "
            f"arrays as in a scene file ({', '.join(_FORMATS[0].parts)})"
        )
    maps = {name: _as_maps(source, name, parts[name]) for name in MAP_CHANNELS if name in parts}
    if "pose_enc" in parts and _POSES not in parts:
        parts = _decode_vggt(source, parts["pose_enc"], maps) | parts
    poses = _as_matrices(source, parts[_POSES]) if _POSES in parts else None
    frames = Scene.checked(source, {"frames": parts["frames"]}).frames if "frames" in parts else None
    counts = {
        name: len(part)
        for name, part in ({"frames": frames, "poses": poses} | maps).items()
        if part is not None
    }
    intrinsics = _as_pinholes(source, parts["intrinsics"]) if "intrinsics" in parts else None
    if intrinsics is not None and (len(intrinsics) != 1 or not counts):
        counts["intrinsics"] = len(intrinsics)
    if len(set(counts.values())) > 1 or 0 in counts.values():
        listed = ", ".join(f"{count} in `{name}`" for name, count in counts.items())
        raise InputError(f"{source}: every array needs one entry for each frame, but there are {listed}")
    count = max(counts.values())
    return StoredGeometry(
        source,
        format.name,
        format.usual,
        count,
        poses,
        None if intrinsics is None else np.broadcast_to(intrinsics, (count, 3, 3)),
        lambda rows: maps if len(rows) == count else {name: part[rows] for name, part in maps.items()},
        parts.get("coverage"),
        format.preprocessing,
        frames,
        remarks=[f"{unknown}: not read, since the format ({format.name}) has no such array"]
        if unknown
        else [],
    )


def _as_matrices(source: str, poses: np.ndarray) -> np.ndarray:
    if poses.ndim == 2 or not is_pose_shape(poses.shape):
        raise InputError(f"{source}: the poses have shape {poses.shape}; expected (N, 4, 4) or (N, 3, 4)")
    poses = np.array(poses, np.float64).reshape(-1, *poses.shape[-2:])
    return poses if poses.shape[1] == 4 else pose_matrix(poses[..., :3], poses[..., 3])


def _as_pinholes(source: str, intrinsics: np.ndarray) -> np.ndarray:
    if intrinsics.shape[-2:] not in ((3, 3), (4, 4)) or intrinsics.shape[:-3] not in ((), (1,)):
        raise InputError(
            f"{source}: the intrinsics have shape {intrinsics.shape}; expected (N, 3, 3) or (3, 3)"
        )
    return intrinsics[..., :3, :3].reshape(-1, 3, 3)


def _as_maps(source: str, name: str, stored: np.ndarray) -> np.ndarray:
    """Return (N, H, W) or (N, H, W, C) maps from those with a batch of one, or with channels first."""
    channels = MAP_CHANNELS[name] or (1,)
    maps = stored[0] if stored.ndim == 5 and len(stored) == 1 else stored
    if not MAP_CHANNELS[name] and maps.ndim == 3:
        return maps
    if maps.ndim == 4 and maps.shape[3:] != channels:
        if maps.shape[1:2] == channels:
            maps = np.moveaxis(maps, 1, 3)
        elif not MAP_CHANNELS[name] and len(maps) == 1:
            return maps[0]
    if maps.shape[3:] != channels:
        expected = ", ".join(map(str, ("N", "H", "W", *MAP_CHANNELS[name])))
        raise InputError(f"{source}: `{name}` has shape {stored.shape}; expected ({expected})")
    return np.ascontiguousarray(maps if MAP_CHANNELS[name] else maps[..., 0])


def _decode_vggt(source: str, encoding: np.ndarray, maps: Arrays) -> Arrays:
    """The network's own output: a translation, an xyzw quaternion, and the vertical and horizontal view."""
    rows = encoding.reshape(-1, 9).astype(np.float64) if encoding.shape[-1:] == (9,) else np.empty((0, 9))
    if not (len(rows) and np.isfinite(rows).all() and rows[:, 3:7].any(axis=1).all()):
        raise InputError(f"{source}: `pose_enc` must hold 9 finite numbers for each frame, with a rotation")
    parts = {_POSES: pose_matrix(Rotation.from_quat(rows[:, 3:7]).as_matrix(), rows[:, :3])}
    if maps:
        cy, cx = np.array(next(iter(maps.values())).shape[1:3]) / 2
        parts["intrinsics"] = pinhole(cx / np.tan(rows[:, 8] / 2), cy / np.tan(rows[:, 7] / 2), cx, cy)
    return parts
