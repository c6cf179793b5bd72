"""Splitting a flow field into what a moving camera explains and what it does not."""

import cv2
import numpy as np

from worldreel.metrics.vbench import top_mean
from worldreel.scene.cameras import pixel_grid

_SAMPLES_PER_SIDE = 32
_NOISE = 0.002  # Of the short side: flow error that is no evidence of motion.
_MOVING = 0.005  # Of the short side: flow beyond the camera's that marks a pixel as moving.
_PLANAR_SHARE = 0.85


def split_motion(flow: np.ndarray) -> tuple[float, float]:
    """Camera and object motion of an (H, W, 2) flow, as fractions of the short side.

    A camera explains flow that follows one homography or, where it has parallax, its epipolar lines. Camera
    motion is the mean flow of the pixels so explained. Object motion is the top 5% of what is left over.
    """
    side = min(flow.shape[:2])
    start, end = _lattice(flow)
    left_over, travel = _unexplained(flow, start, end), np.linalg.norm(end - start, axis=1)
    static = left_over <= max(_NOISE * side, np.median(left_over))
    return float(travel[static].mean() / side), top_mean(left_over) / side


def moving_pixels(flow: np.ndarray) -> np.ndarray:
    """Return the (H, W) mask of the pixels whose flow no motion of the camera explains."""
    start = pixel_grid(*flow.shape[:2]).reshape(-1, 2)
    left_over = _unexplained(flow, start, start + flow.reshape(-1, 2))
    return left_over.reshape(flow.shape[:2]) > _MOVING * min(flow.shape[:2])


def _lattice(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spread pixels, and where the flow takes them."""
    step = max(1, min(flow.shape[:2]) // _SAMPLES_PER_SIDE)
    lattice = np.s_[step // 2 :: step, step // 2 :: step]
    start = pixel_grid(*flow.shape[:2])[lattice].reshape(-1, 2)
    end = start + flow[lattice].reshape(-1, 2)
    # Points that leave the frame have no match, so their flow is a guess.
    stays = np.all((end >= 0) & (end < flow.shape[1::-1]), axis=1)
    return (start[stays], end[stays]) if stays.sum() >= len(stays) / 4 else (start, end)


def _unexplained(flow: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return how far each match is from the camera motion that fits the whole flow."""
    noise, (first, second) = _NOISE * min(flow.shape[:2]), _lattice(flow)
    homography, inliers = cv2.findHomography(first, second, cv2.RANSAC, noise)
    explained = start if homography is None else cv2.perspectiveTransform(start[None], homography)[0]
    left_over = np.linalg.norm(end - explained, axis=1)
    if np.median(np.linalg.norm(second - first, axis=1)) > noise and inliers.mean() < _PLANAR_SHARE:
        fundamental, _ = cv2.findFundamentalMat(first, second, cv2.FM_RANSAC, noise / 2)
        if fundamental is not None:
            lines = cv2.computeCorrespondEpilines(start, 1, fundamental[:3]).reshape(-1, 3)
            left_over = np.minimum(left_over, np.abs((lines[:, :2] * end).sum(axis=1) + lines[:, 2]))
    return left_over
