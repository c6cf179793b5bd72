"""How far a video's cameras are from the requested ones."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.metrics.geometry.trajectory import measured_shape, scaled
from worldreel.scene.cameras import from_first_camera


def normalised(poses: np.ndarray, median_depth: float = math.nan) -> np.ndarray:
    """Return the path from its first camera, with its farthest point at 1 unless it only jitters."""
    poses = from_first_camera(poses)
    if measured_shape(poses, median_depth) == "still":
        return scaled(poses, 0)
    return scaled(poses, 1 / np.linalg.norm(poses[:, :3, 3], axis=1).max())


def control_errors(estimated: np.ndarray, requested: np.ndarray) -> dict[str, float]:
    """Return the errors between two normalised paths on the same frames."""
    turns = Rotation.from_matrix(estimated[:, :3, :3]).inv() * Rotation.from_matrix(requested[:, :3, :3])
    gaps = (estimated - requested)[:, :3]
    return _summed(turns.magnitude(), np.linalg.norm(gaps[..., 3], axis=1), np.linalg.norm(gaps, axis=(1, 2)))


def worst_errors(frames: int) -> dict[str, float]:
    """Return what no path of that many frames exceeds: half a turn, and opposite ends of the unit ball."""
    return _summed(*(np.full(frames, most) for most in (math.pi, 2, math.sqrt(8 + 2**2))))


def _summed(angles: np.ndarray, distances: np.ndarray, pose_gaps: np.ndarray) -> dict[str, float]:
    return {
        "camera_rotation_error": math.degrees(angles.mean()),
        "camera_translation_error": float(distances.mean()),
        "rot_err": float(angles.sum()),
        "trans_err": float(distances.sum()),
        "cam_mc": float(pose_gaps.sum()),
    }
