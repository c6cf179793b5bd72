"""Errors and sizes of camera paths, given as (N, 4, 4) camera-to-world poses."""

from typing import Literal

import numpy as np
from evo.core import metrics as evo
from evo.core.trajectory import PosePath3D
from scipy.spatial.transform import Rotation

from worldreel.scene.cameras import from_first_camera, pose_matrix

_ROUNDING = 1e-6  # Of a path's distance from the origin: what float32 leaves of a still camera.
_STILL = 0.003  # Median depths. A camera that stays this near one place shows no parallax.
_JITTERS = 1.3  # So does one that stays within this many times its noise.
_FEWEST_FOR_JITTER = 8
_STRAIGHT = 1e-3  # A path this much thinner than it is long fixes no rotation about itself.


def path_shape(poses: np.ndarray, jitter: float = 0) -> Literal["still", "straight", "curved"]:
    """A path is still if it stays within `jitter` of one place, as a root mean square."""
    centres = poses[:, :3, 3]
    extent = np.linalg.svd(centres - centres.mean(axis=0), compute_uv=False) / np.sqrt(len(poses))
    if extent[0] <= max(_ROUNDING * np.abs(centres).max(), 1e-12, jitter):
        return "still"
    return "straight" if extent[1] <= _STRAIGHT * extent[0] else "curved"


def measured_shape(poses: np.ndarray, median_depth: float = np.nan) -> Literal["still", "straight", "curved"]:
    """Return the shape of a path that may jitter. Without depth, its own noise is the yardstick."""
    return path_shape(poses, _STILL * median_depth if median_depth > 0 else _JITTERS * _jitter_of(poses))


def _jitter_of(poses: np.ndarray) -> float:
    """Return the size of the path's noise: what a camera that goes somewhere would not show."""
    if len(poses) < _FEWEST_FOR_JITTER:
        return 0
    # Second differences of independent noise have six times its variance.
    return float(np.sqrt(np.square(np.diff(poses[:, :3, 3], 2, axis=0)).sum(axis=1).mean() / 6))


def scaled(poses: np.ndarray, factor: float) -> np.ndarray:
    return pose_matrix(poses[:, :3, :3], poses[:, :3, 3] * factor)


def aligned(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`predicted` moved onto `reference` by the best similarity (Umeyama).

    evo refuses still and straight paths, where that similarity is not unique. The errors are, so any will do.
    """
    ours, theirs = (poses[:, :3, 3] - poses[:, :3, 3].mean(axis=0) for poses in (predicted, reference))
    left, singular, right = np.linalg.svd(theirs.T @ ours)
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    rotation = left * signs @ right
    scale = 0.0 if path_shape(predicted) == "still" else singular @ signs / np.sum(ours**2)
    centres = scale * ours @ rotation.T + reference[:, :3, 3].mean(axis=0)
    return pose_matrix(rotation @ predicted[:, :3, :3], centres)


def _rmse(metric: evo.PE, predicted: np.ndarray, reference: np.ndarray) -> float:
    metric.process_data((PosePath3D(poses_se3=list(reference)), PosePath3D(poses_se3=list(predicted))))
    return float(metric.get_statistic(evo.StatisticsType.rmse))


def pose_errors(predicted: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    """`ate` and `rte` in the reference's units, and `rre` in degrees."""
    moved = aligned(predicted, reference)
    return {
        "ate": _rmse(evo.APE(evo.PoseRelation.translation_part), moved, reference),
        "rte": _rmse(evo.RPE(evo.PoseRelation.translation_part), moved, reference),
        "rre": _rmse(evo.RPE(evo.PoseRelation.rotation_angle_deg), moved, reference),
    }


def anchored_error(predicted: np.ndarray, reference: np.ndarray) -> float:
    """ATE with the first cameras made to coincide and nothing fitted. Both paths must be at one scale."""
    ape = evo.APE(evo.PoseRelation.translation_part)
    return _rmse(ape, from_first_camera(predicted), from_first_camera(reference))


def path_length(poses: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).sum())


def path_rotation(poses: np.ndarray) -> float:
    """Degrees turned, summed over the steps."""
    rotations = Rotation.from_matrix(poses[:, :3, :3])
    return float(np.degrees((rotations[:-1].inv() * rotations[1:]).magnitude().sum()))
