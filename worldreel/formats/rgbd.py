"""Folders of colour images, depth images and poses, as depth sensors' data sets have them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.map_files import read_depth, stack_maps
from worldreel.formats.stored import SCENE_CONVENTIONS, StoredGeometry, image_numbers, natural_order
from worldreel.formats.tables import parse_numbers, read_rows, read_table
from worldreel.formats.trajectories import open_trajectory
from worldreel.media.images import IMAGE_SUFFIXES
from worldreel.plumbing.files import is_litter
from worldreel.scene.cameras import pinhole

_MILLIMETRE, _TUM_DEPTH_UNIT = 0.001, 1 / 5000
_MAX_STAMP_GAP = 0.02  # Seconds; the default of TUM's own association.
_CALIBRATION_NAMES = ("camera-intrinsics.txt", "intrinsics.txt")
_KINECT_SIZE = "480x640"
# The published fx, fy, cx, cy of each data set, by a part of the folder's name.
_TUM_CAMERAS = {
    "freiburg1|fr1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2|fr2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3|fr3": (535.4, 539.2, 320.1, 247.6),
    "bonn": (542.822841, 542.576870, 315.593520, 237.756098),
    "": (525, 525, 319.5, 239.5),
}
_SEVEN_SCENES_CAMERA = (585, 585, 320, 240)


def open_seven_scenes(folder: Path) -> StoredGeometry:
    """Read `NAME.color.png`, `NAME.depth.png` and `NAME.pose.txt` for each frame."""
    kinds: dict[str, dict[str, Path]] = {"color": {}, "depth": {}, "pose": {}}
    for path in _files_in(folder):
        name, _, kind = path.stem.rpartition(".")
        kinds.get(kind.lower(), {})[name] = path
    names = sorted({name for files in kinds.values() for name in files}, key=natural_order)
    for kind, files in kinds.items():
        if files and (missing := [name for name in names if name not in files]):
            raise InputError(f"{folder}: {missing[0]} has no {kind} file, though other frames have one")
    images, depths, pose_files = ([files[name] for name in names if files] for files in kinds.values())
    stored = StoredGeometry(
        str(folder),
        "7-Scenes",
        replace(SCENE_CONVENTIONS, depth_unit=_MILLIMETRE),
        len(names),
        np.array([_read_matrix(path, 4) for path in pose_files]) if pose_files else None,
        numbers=image_numbers([f"{name}.png" for name in names]),
        files=pose_files,
    )
    return _with_sensor(stored, folder, images, depths, _SEVEN_SCENES_CAMERA)


def open_tum_rgbd(folder: Path) -> StoredGeometry:
    """Give each image in `rgb.txt` the depth and the pose that are nearest in time."""
    times, images = _read_listing(folder / "rgb.txt")
    depths: list[Path] = []
    files, streams, path = [folder / "rgb.txt"], {}, None
    if (listing := folder / "depth.txt").exists():
        streams[listing], depths = _read_listing(listing)
    if (truth := folder / "groundtruth.txt").exists():
        path = open_trajectory(truth, stamps_must_rise=False)  # Motion capture repeats a stamp now and then.
        if path.format != "TUM" or path.stamps is None:
            raise InputError(f"{truth}: expected TUM's 8 columns (seconds tx ty tz qx qy qz qw)")
        streams[truth] = path.stamps
    nearest = {
        file: np.array([np.abs(stamps - time).argmin() for time in times]) for file, stamps in streams.items()
    }
    gaps = [np.abs(streams[file][rows] - times) for file, rows in nearest.items()]
    if not len(kept := np.flatnonzero(np.max(gaps, axis=0) <= _MAX_STAMP_GAP)):
        raise InputError(
            f"{folder}: no image has a depth and a pose within {_MAX_STAMP_GAP} s; use one clock"
        )
    remark = (
        f"{len(times) - len(kept)} of {len(times)} images have no depth or no pose within {_MAX_STAMP_GAP} s"
    )
    stored = StoredGeometry(
        str(folder),
        "TUM RGB-D",
        replace(SCENE_CONVENTIONS, quaternions="xyzw", depth_unit=_TUM_DEPTH_UNIT, first_number=0),
        len(kept),
        None if path is None or path.poses is None else path.poses[nearest[truth][kept]],
        numbers=kept,
        stamps=times[kept],
        files=[*files, *streams],
        remarks=[remark] if len(kept) < len(times) else [],
    )
    name = folder.resolve().name.lower()
    camera = next(camera for pattern, camera in _TUM_CAMERAS.items() if re.search(pattern, name))
    depths = [depths[row] for row in nearest[listing][kept]] if depths else []
    return _with_sensor(stored, folder, images, depths, camera)


def open_depth_folder(trajectory: Path) -> StoredGeometry:
    """Read a trajectory, with a map in `depth/` and an image in `color/` or `rgb/` for each of its rows."""
    folder, stored = trajectory.parent, open_trajectory(trajectory)
    depths = [
        path
        for path in _files_in(folder / "depth")
        if path.suffix.lower() in {".png", ".pgm", ".tif", ".tiff"}
    ]
    if len(depths) != stored.count:
        raise InputError(f"{trajectory}: has {stored.count} poses, but depth/ has {len(depths)} images")
    images = [
        path
        for name in ("color", "rgb")
        if (folder / name).is_dir()
        for path in _files_in(folder / name)
        if path.suffix.lower() in IMAGE_SUFFIXES
    ]
    usual = replace(stored.usual, depth_unit=_MILLIMETRE)
    stored = replace(stored, format="RGB-D folder", usual=usual, files=[trajectory])
    return _with_sensor(stored, folder, images, depths, None)


def _files_in(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if not is_litter(path)), key=natural_order)


def _read_matrix(path: Path, side: int) -> np.ndarray:
    if (numbers := read_table(path)).size != side * side:
        raise InputError(f"{path}: holds {numbers.size} numbers; expected a {side}x{side} matrix")
    return numbers.reshape(side, side)


def _read_listing(path: Path) -> tuple[np.ndarray, list[Path]]:
    entries = []
    for number, fields in read_rows(path):
        if len(fields) != 2:
            raise InputError(f"{path}: line {number}: expected a time stamp and a file name")
        entries.append((parse_numbers(f"{path}: line {number}", fields[:1])[0], path.parent / fields[1]))
    if not entries:
        raise InputError(f"{path}: lists no images")
    entries.sort()
    return np.array([time for time, _ in entries]), [file for _, file in entries]


def _with_sensor(
    stored: StoredGeometry,
    folder: Path,
    images: Sequence[Path],
    depths: Sequence[Path],
    published: tuple[float, ...] | None,
) -> StoredGeometry:
    """Add the images, and the intrinsics in the folder or else the data set's `published` ones."""
    stored = replace(
        stored,
        images=images,
        files=[*stored.files, *depths],
        read_maps=lambda rows: {"depth": stack_maps(depths, rows, read_depth)} if depths else {},
    )
    remedy = f"put a 3x3 matrix into {_CALIBRATION_NAMES[0]}"
    if calibration := next((folder / name for name in _CALIBRATION_NAMES if (folder / name).exists()), None):
        intrinsics, stored = _read_matrix(calibration, 3), replace(stored, files=[*stored.files, calibration])
    elif stored.intrinsics is not None:
        return stored
    elif published is None:
        return replace(stored, remarks=[*stored.remarks, f"it has no intrinsics; {remedy}"])
    else:
        remark = f"fx, fy, cx, cy are taken to be {published} at {_KINECT_SIZE}; for others, {remedy}"
        intrinsics, usual = pinhole(*published), replace(stored.usual, intrinsics=_KINECT_SIZE)
        stored = replace(stored, usual=usual, remarks=[*stored.remarks, remark])
    return replace(stored, intrinsics=np.broadcast_to(intrinsics, (stored.count, 3, 3)))
