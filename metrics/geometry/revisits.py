"""The frames in which a requested path returns to an earlier view."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.metrics.geometry.camera_control import normalised

_TURN = math.radians(30)  # It changes a view about as much as travelling the whole path does.
_SAME, _AWAY = 0.03, 0.3  # In that unit: one degree, and nine.


def revisits(poses: np.ndarray) -> dict[int, int]:
    """Return, for each frame that returns to a view after having left it, the first frame with that view."""
    poses = normalised(poses)
    rotations, centres, found = Rotation.from_matrix(poses[:, :3, :3]), poses[:, :3, 3], {}
    for frame in range(2, len(poses)):
        turns = (rotations[:frame].inv() * rotations[frame]).magnitude() / _TURN
        gaps = np.hypot(turns, np.linalg.norm(centres[:frame] - centres[frame], axis=1))
        if len(away := np.flatnonzero(gaps > _AWAY)) and gaps[: away[-1] + 1].min() < _SAME:
            found[frame] = int(gaps[: away[-1] + 1].round(6).argmin())
    return found
