"""MonST3R's output folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats import cropping
from worldreel.formats.map_files import read_depth, read_mask, stack_maps
from worldreel.formats.stored import SCENE_CONVENTIONS, StoredGeometry
from worldreel.formats.tables import read_rows, read_table, to_table
from worldreel.formats.trajectories import with_quaternions
from worldreel.plumbing.files import Arrays

TRAJECTORY = "pred_traj.txt"


def open_monst3r(trajectory: Path) -> StoredGeometry:
    """Its trajectory looks like TUM's, but puts the quaternion's scalar first."""
    folder, rows = trajectory.parent, read_rows(trajectory)
    table = to_table(trajectory, rows)
    if table.shape[1] != 8:
        raise InputError(f"{trajectory}: has {table.shape[1]} columns; expected 8 (index x y z qw qx qy qz)")
    count, calibration, intrinsics = len(table), folder / "pred_intrinsics.txt", None
    if calibration.exists():
        if (intrinsics := read_table(calibration)).shape != (count, 9):
            raise InputError(
                f"{calibration}: expected 9 numbers for each of the {count} poses in {TRAJECTORY}"
            )
        intrinsics = intrinsics.reshape(-1, 3, 3)
    depths = _series(folder, "frame_{:04d}.npy", count)
    masks = _series(folder, "dynamic_mask_{}.png", count)

    def maps_on(rows: np.ndarray) -> Arrays:
        series = {"depth": (depths, read_depth), "dynamic_mask": (masks, read_mask)}
        return {name: stack_maps(paths, rows, read) for name, (paths, read) in series.items() if paths}

    lines = np.array([number for number, _ in rows])
    stored = StoredGeometry(str(trajectory), "MonST3R", SCENE_CONVENTIONS, count, lines=lines)
    return replace(
        with_quaternions(stored, table[:, 1:4], table[:, 4:], "wxyz"),
        source=str(folder),
        lines=None,
        intrinsics=intrinsics,
        read_maps=maps_on,
        preprocessing=cropping.monst3r,
        files=[trajectory, *[calibration] * calibration.exists(), *depths, *masks],
    )


def _series(folder: Path, pattern: str, count: int) -> list[Path]:
    """Return a file for each pose, or none at all."""
    paths = [folder / pattern.format(row) for row in range(count)]
    missing = [path for path in paths if not path.exists()]
    if 0 < len(missing) < count:
        raise InputError(
            f"{missing[0]}: missing, though {TRAJECTORY} has {count} poses; copy the whole folder"
        )
    if (extra := folder / pattern.format(count)).exists():
        raise InputError(f"{extra}: has no pose in {TRAJECTORY}; run MonST3R again into an empty folder")
    return [] if missing else paths
