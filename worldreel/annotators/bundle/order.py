"""Telling frames that are out of order from a camera that shakes."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from worldreel.annotators.base import Unsolved

_MIN_MOTION = 0.3  # Pixels.
_MIN_VOTES = 12
_MAJORITY = 0.8  # Water and leaves also turn back, but not all at once.
_MAX_REVERSED_SHARE = 0.3  # A random order turns back at two frames in three.
_MIN_REVERSALS = 3


@dataclass
class OrderCheck:
    """Counts the frames at which parallax and moving objects all turn back."""

    short_side: int
    frames: int = 0
    reversals: int = 0

    def add(self, pixels: np.ndarray, arriving: np.ndarray, leaving: np.ndarray) -> None:
        """The (P, 2) tracks in one frame, and their steps into and out of it."""
        before, after = (_without_shake(pixels, step) for step in (-arriving, leaving))
        # A track's own noise always turns back, so each is compared with its neighbour.
        after = after[KDTree(pixels).query(pixels, k=[2])[1].ravel()]
        moves = np.minimum(np.linalg.norm(before, axis=1), np.linalg.norm(after, axis=1)) > _MIN_MOTION
        returns = (before * after).sum(axis=1)[moves] > 0
        self.frames += 1
        self.reversals += len(returns) >= _MIN_VOTES and returns.mean() > _MAJORITY

    def finish(self) -> None:
        if self.reversals >= max(_MIN_REVERSALS, _MAX_REVERSED_SHARE * self.frames):
            raise Unsolved("the frames jump back and forth in time")


def _without_shake(pixels: np.ndarray, step: np.ndarray) -> np.ndarray:
    """What is left of the step when all that a turn of the camera could cause is taken out."""
    homography = cv2.findHomography(pixels, pixels + step)[0]
    if homography is None:
        return np.zeros_like(step)
    return pixels + step - cv2.perspectiveTransform(pixels[None], homography)[0]
