"""Camera paths as TUM or KITTI text. Both are camera-to-world."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.errors import InputError
from worldreel.plumbing.text import numbered_lines
from worldreel.scene import Scene
from worldreel.scene.cameras import pose_matrix

_TUM_COLUMNS, _KITTI_COLUMNS = 8, 12
_LAYOUTS = "8 (TUM: seconds tx ty tz qx qy qz qw) or 12 (KITTI: a 3x4 pose, row by row), separated by spaces"
_QUATERNION_TOLERANCE = 0.03  # Allows two printed decimals.


@dataclass(frozen=True)
class Trajectory:
    camera_to_world: np.ndarray  # (N, 4, 4)
    stamps: np.ndarray | None  # (N,) rising seconds; KITTI has none


def read_trajectory(path: Path) -> Trajectory:
    lines = numbered_lines(path)
    if not lines:
        raise InputError(f"{path}: holds no poses")
    first, columns = lines[0][0], len(lines[0][1].split())
    if columns not in (_TUM_COLUMNS, _KITTI_COLUMNS):
        raise InputError(
            f"{path}: line {first}: has {columns} columns; expected {_LAYOUTS}, or a comment after #"
        )
    table = np.array([_numbers(f"{path}: line {number}", line, columns) for number, line in lines])
    numbers = np.array([number for number, _ in lines])
    return _tum(path, table, numbers) if columns == _TUM_COLUMNS else _kitti(path, table, numbers)


def _numbers(source: str, line: str, columns: int) -> list[float]:
    words = line.split()
    if len(words) != columns:
        raise InputError(f"{source}: has {len(words)} columns, but the first pose has {columns}")
    try:
        values = [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"{source}: {error}; write numbers as 1.5, and start comments with #") from error
    if not all(map(math.isfinite, values)):
        raise InputError(f"{source}: holds NaN or infinity; leave out the poses that are unknown")
    return values


def _tum(path: Path, table: np.ndarray, lines: np.ndarray) -> Trajectory:
    stamps, centres, quaternions = table[:, 0], table[:, 1:4], table[:, 4:]
    if (stalled := np.diff(stamps) <= 0).any():
        raise InputError(f"{path}: line {lines[1:][stalled][0]}: the time stamp repeats or goes back")
    if (stretched := np.abs(np.linalg.norm(quaternions, axis=1) - 1) > _QUATERNION_TOLERANCE).any():
        raise InputError(f"{path}: line {lines[stretched][0]}: the last four columns are no unit quaternion")
    return Trajectory(pose_matrix(Rotation.from_quat(quaternions).as_matrix(), centres), stamps)


def _kitti(path: Path, table: np.ndarray, lines: np.ndarray) -> Trajectory:
    rows = table.reshape(-1, 3, 4)
    stored = pose_matrix(rows[..., :3], rows[..., 3])
    try:
        scene = Scene.checked(path, {"frames": lines, "camera_to_world": stored})
    except InputError as error:  # Its frame numbers are this file's line numbers.
        raise InputError(str(error).replace(f"{path}: frame ", f"{path}: line ", 1)) from error
    return Trajectory(scene.arrays["camera_to_world"], None)
