"""One camera from points that are already known."""

import cv2
import numpy as np

from worldreel.scene.cameras import pinhole, pose_matrix


def fit_rotation(targets: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, float]:
    """The robust rotation that takes (P, 3) source rays to their targets, and the median angle it leaves."""
    targets, sources = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (targets, sources))
    weights = np.ones(len(targets))
    for _ in range(6):
        left, _, right = np.linalg.svd((targets.T * weights) @ sources)
        rotation = left * (1, 1, np.linalg.det(left @ right)) @ right
        misses = np.linalg.norm(targets - sources @ rotation.T, axis=1)
        weights = 1 / (misses**2 + np.median(misses) ** 2 + 1e-12)
    return rotation, float(np.median(misses))


def resect(points: np.ndarray, pixels: np.ndarray, focals: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The camera near `start` that sees homogeneous points at these pixels."""
    floor = 1e-3 * np.median(points[:, 3]) + 1e-9  # OpenCV takes no points at infinity.
    local = points @ np.linalg.inv(start).T
    finite = local[:, :3] / np.maximum(local[:, 3:], floor)
    intrinsics, undistorted = pinhole(focals[0], focals[1], 0, 0), np.zeros(4)
    turn: np.ndarray = np.zeros((3, 1))
    shift: np.ndarray = np.zeros((3, 1))
    kept = np.ones(len(points), bool)
    for _ in range(3):
        turn, shift = cv2.solvePnPRefineLM(finite[kept], pixels[kept], intrinsics, undistorted, turn, shift)
        projected = cv2.projectPoints(finite, turn, shift, intrinsics, undistorted)[0].reshape(-1, 2)
        misses = np.linalg.norm(projected - pixels, axis=1)
        kept = misses <= 2 * np.median(misses)
    return start @ np.linalg.inv(pose_matrix(cv2.Rodrigues(turn)[0], shift.ravel()))
