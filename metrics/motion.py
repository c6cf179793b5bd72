"""Splitting a flow field into what a moving camera explains and what it does not."""

import cv2
import numpy as np

from metrics.vbench import top_mean
from worldreel.cameras import pixel_grid

_SAMPLES_PER_SIDE = 32
_NOISE = 0.002  # Of the short side: flow error that is no evidence of motion.
_PLANAR_SHARE = 0.85


def split_motion(flow: np.ndarray) -> tuple[float, float]:
    """Camera and object motion of an (H, W, 2) flow, as fractions of the short side.

    A camera explains flow that follows one homography or, where it has parallax, its epipolar lines. Camera
    motion is the mean flow of the pixels so explained. Object motion is the top 5% of what is left over.
    """
    side = min(flow.shape[:2])
    step = max(1, side // _SAMPLES_PER_SIDE)
    lattice = np.s_[step // 2 :: step, step // 2 :: step]
    start = pixel_grid(*flow.shape[:2])[lattice].reshape(-1, 2)
    end = start + flow[lattice].reshape(-1, 2)
    # Points that leave the frame have no match, so their flow is a guess.
    stays = np.all((end >= 0) & (end < flow.shape[1::-1]), axis=1)
    if stays.sum() >= len(stays) / 4:
        start, end = start[stays], end[stays]
    homography, inliers = cv2.findHomography(start, end, cv2.RANSAC, _NOISE * side)
    explained = start if homography is None else cv2.perspectiveTransform(start[None], homography)[0]
    left_over = np.linalg.norm(end - explained, axis=1)
    travel = np.linalg.norm(end - start, axis=1)
    if np.median(travel) > _NOISE * side and inliers.mean() < _PLANAR_SHARE:
        fundamental, _ = cv2.findFundamentalMat(start, end, cv2.FM_RANSAC, _NOISE * side / 2)
        if fundamental is not None:
            lines = cv2.computeCorrespondEpilines(start, 1, fundamental[:3]).reshape(-1, 3)
            left_over = np.minimum(left_over, np.abs((lines[:, :2] * end).sum(axis=1) + lines[:, 2]))
    static = left_over <= max(_NOISE * side, np.median(left_over))
    return float(travel[static].mean() / side), top_mean(left_over) / side
