"""Splitting a flow field into what a moving camera explains and what it does not."""

import cv2
import numpy as np

from worldreel.metrics.vbench import top_mean
from worldreel.scene.cameras import pixel_grid

_SAMPLES_PER_SIDE = 32
_NOISE = 0.002  # Of the short side: flow error that is no evidence of motion.
_MOVING = 0.005  # Of the short side: flow beyond the camera's that marks a pixel as moving.
_RELATIVE_NOISE = 0.05  # Of the typical flow: blur and rolling shutters make fast flow less exact.
_PLANAR_SHARE = 0.85
_MIN_MATCHES = 16

_Matches = tuple[np.ndarray, np.ndarray]  # (N, 2) pixels in one frame, and in the next.


def camera_motion(flow: np.ndarray) -> float:
    """Return the mean length, as a fraction of the short side, of the (H, W, 2) flow that a camera explains.

    A camera explains flow that follows one homography or, where it has parallax, its epipolar lines.
    """
    side = min(flow.shape[:2])
    start, end = matches = _staying_matches(flow)
    left_over, travel = _unexplained(matches, start, end, side), np.linalg.norm(end - start, axis=1)
    static = left_over <= max(_NOISE * side, np.median(left_over))
    return float(travel[static].mean() / side)


def object_motion(flow: np.ndarray, measurable: np.ndarray) -> float:
    """Return the top 5% of the flow that no camera explains, as a fraction of the short side.

    Only `measurable` pixels are evidence, and only in patches: a lone pixel is an error at a depth edge.
    """
    side, lattice = min(flow.shape[:2]), _lattice(flow)
    chosen = measurable[lattice]
    if np.count_nonzero(chosen) < _MIN_MATCHES:
        return 0.0
    start = pixel_grid(*flow.shape[:2])[lattice][chosen]
    end = start + flow[lattice][chosen]
    flow_error = _NOISE * side + _RELATIVE_NOISE * np.median(np.linalg.norm(end - start, axis=1))
    left_over = np.zeros(chosen.shape, np.float32)
    left_over[chosen] = np.maximum(_unexplained((start, end), start, end, side) - flow_error, 0)
    return top_mean(cv2.morphologyEx(left_over, cv2.MORPH_OPEN, np.ones((3, 3)))) / side


def moving_pixels(flow: np.ndarray) -> np.ndarray:
    """Return the (H, W) mask of the pixels whose flow no motion of the camera explains."""
    side, start = min(flow.shape[:2]), pixel_grid(*flow.shape[:2]).reshape(-1, 2)
    left_over = _unexplained(_staying_matches(flow), start, start + flow.reshape(-1, 2), side)
    return left_over.reshape(flow.shape[:2]) > _MOVING * side


def _lattice(flow: np.ndarray) -> tuple[slice, slice]:
    step = max(1, min(flow.shape[:2]) // _SAMPLES_PER_SIDE)
    return np.s_[step // 2 :: step, step // 2 :: step]


def _staying_matches(flow: np.ndarray) -> _Matches:
    """Return evenly spread pixels, and where the flow takes them."""
    lattice = _lattice(flow)
    start = pixel_grid(*flow.shape[:2])[lattice].reshape(-1, 2)
    end = start + flow[lattice].reshape(-1, 2)
    # Points that leave the frame have no match, so their flow is a guess.
    stays = np.all((end >= 0) & (end < flow.shape[1::-1]), axis=1)
    return (start[stays], end[stays]) if stays.sum() >= len(stays) / 4 else (start, end)


def _unexplained(matches: _Matches, start: np.ndarray, end: np.ndarray, side: int) -> np.ndarray:
    """Return how far each step from `start` to `end` is from the camera motion that fits the `matches`."""
    noise, (first, second) = _NOISE * side, matches
    homography, inliers = cv2.findHomography(first, second, cv2.RANSAC, noise)
    explained = start if homography is None else cv2.perspectiveTransform(start[None], homography)[0]
    left_over = np.linalg.norm(end - explained, axis=1)
    if np.median(np.linalg.norm(second - first, axis=1)) > noise and inliers.mean() < _PLANAR_SHARE:
        fundamental, _ = cv2.findFundamentalMat(first, second, cv2.FM_RANSAC, noise / 2)
        if fundamental is not None:
            lines = cv2.computeCorrespondEpilines(start, 1, fundamental[:3]).reshape(-1, 3)
            left_over = np.minimum(left_over, np.abs((lines[:, :2] * end).sum(axis=1) + lines[:, 2]))
    return left_over
