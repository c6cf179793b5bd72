"""Camera paths with a row of numbers for each pose. The number of columns tells the format."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.errors import InputError
from worldreel.formats.stored import SCENE_CONVENTIONS, WORLD_TO_CAMERA, StoredGeometry
from worldreel.formats.tables import read_rows, to_table
from worldreel.scene.cameras import pinhole, pose_matrix

FORMATS_BY_COLUMNS = {
    7: "positions and quaternions",
    8: "TUM",
    12: "KITTI",
    16: "4x4 matrices",
    18: "CamI2V",
    19: "RealEstate10K",
}
_QUATERNION_TOLERANCE = 0.03  # Allows two printed decimals.
_MAX_PIXELS = 40_000
_MAX_NORMALISED_CENTRE = 2


def open_trajectory(path: Path, *, stamps_must_rise: bool = True) -> StoredGeometry:
    rows = read_rows(path)
    if len(rows) > 1 and len(rows[1][1]) == 19 and len(rows[0][1]) < min(FORMATS_BY_COLUMNS):
        rows = rows[1:]  # RealEstate10K's first line is the address of the video.
    if not rows:
        raise InputError(f"{path}: holds no poses")
    stored = from_table(str(path), to_table(path, rows), np.array([number for number, _ in rows]))
    if stamps_must_rise and stored.format == "TUM" and stored.stamps is not None:
        _refuse_rows(
            stored, np.diff(stored.stamps, prepend=-np.inf) <= 0, "the time stamp repeats or goes back"
        )
    return stored


def from_table(source: str, table: np.ndarray, lines: np.ndarray | None = None) -> StoredGeometry:
    """Return the path in an (N, C) table, whose rows stand on the given `lines` of a file."""
    columns = table.shape[1]
    if columns not in FORMATS_BY_COLUMNS:
        layouts = ", ".join(f"{count} ({name})" for count, name in FORMATS_BY_COLUMNS.items())
        place = "" if lines is None else f"line {lines[0]}: "
        raise InputError(f"{source}: {place}has {columns} columns; expected {layouts}")
    stored = StoredGeometry(source, FORMATS_BY_COLUMNS[columns], SCENE_CONVENTIONS, len(table), lines=lines)
    if columns in (7, 8):
        stamps = table[:, 0] if columns == 8 else None
        return with_quaternions(replace(stored, stamps=stamps), table[:, -7:-4], table[:, -4:], "xyzw")
    if columns == 16:
        return replace(stored, poses=table.reshape(-1, 4, 4))
    matrices = table[:, -12:].reshape(-1, 3, 4)
    stored = replace(stored, poses=pose_matrix(matrices[..., :3], matrices[..., 3]))
    if columns == 12:
        return stored
    stamps = table[:, 0] / 1e6 if columns == 19 else None
    return _with_intrinsics(replace(stored, stamps=stamps, may_be_mirrored=True), table[:, -18:-14])


def with_quaternions(
    stored: StoredGeometry, translations: np.ndarray, quaternions: np.ndarray, order: str
) -> StoredGeometry:
    """Return `stored` with poses from (N, 3) translations and (N, 4) quaternions in `order`."""
    with np.errstate(over="ignore"):
        is_unit = np.abs(np.linalg.norm(quaternions, axis=1) - 1) <= _QUATERNION_TOLERANCE
    _refuse_rows(stored, ~is_unit, "the rotation's four numbers are no unit quaternion")
    rotations = Rotation.from_quat(quaternions, scalar_first=order == "wxyz").as_matrix()
    usual = replace(stored.usual, quaternions=order)
    return replace(stored, poses=pose_matrix(rotations, translations), usual=usual)


def _with_intrinsics(stored: StoredGeometry, rows: np.ndarray) -> StoredGeometry:
    """Rows are fx fy cx cy, in pixels or divided by the image's size. The image's corner is at 0."""
    is_sound = ((rows > 1e-3) & (rows < _MAX_PIXELS)).all(axis=1)
    _refuse_rows(
        stored, ~is_sound, "fx, fy, cx and cy must be positive, in pixels or divided by the image size"
    )
    fx, fy, cx, cy = rows.T
    if max(cx[0], cy[0]) <= _MAX_NORMALISED_CENTRE:
        # CameraCtrl's clips of RealEstate10K are stretched to their size, so these fractions hold for them.
        usual = replace(WORLD_TO_CAMERA, intrinsics="normalised", covers="whole-frame")
        return replace(stored, intrinsics=pinhole(fx, fy, cx, cy), usual=usual)
    usual = replace(WORLD_TO_CAMERA, intrinsics=f"{max(2 * cy[0], 1):.0f}x{max(2 * cx[0], 1):.0f}")
    return replace(stored, intrinsics=pinhole(fx, fy, cx - 0.5, cy - 0.5), usual=usual)


def _refuse_rows(stored: StoredGeometry, bad: np.ndarray, problem: str) -> None:
    if bad.any():
        place = f"row {bad.argmax()}" if stored.lines is None else f"line {stored.lines[bad.argmax()]}"
        raise InputError(f"{stored.source}: {place}: {problem}")
