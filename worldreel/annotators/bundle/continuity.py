"""Whether frames make one shot: cuts, and frames that are out of order."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from worldreel.annotators.base import Unsolved
from worldreel.scene.cameras import sample

MIN_TRACKS = 12
# Shares of the tracks that survive from one frame to the next. Blob-like textures reach a fifth by chance.
_SURE_SURVIVORS = 0.35
_MIN_SURVIVORS = 0.08
_SAME_SHADING = 0.85  # Correlation.
_JUMP = 0.03  # Of the short side: more than a hand-held camera shakes.
_OPPOSITE = -0.8  # Cosine.
_MIN_MOTION = 0.3  # Pixels.
_MIN_VOTES = 12
_MAJORITY = 0.8  # Water and leaves also turn back, but not all at once.
_MAX_REVERSED_SHARE = 0.3  # A random order turns back at two frames in three.
_MIN_REVERSALS = 3


def continues(images: Sequence[np.ndarray], pixels: Sequence[np.ndarray], survivors: float) -> bool:
    """Whether two grey frames show one scene, given the (P, 2) pixels in each of the tracks that survived."""
    if len(pixels[0]) < MIN_TRACKS or survivors < _MIN_SURVIVORS:
        return False
    if survivors > _SURE_SURVIVORS:
        return True
    # Patches are matched without regard to brightness, so brightness is independent evidence.
    side = min(images[0].shape) // 16 * 2 + 1
    shading = [
        sample(cv2.blur(image, (side, side)), at[None])[0] for image, at in zip(images, pixels, strict=True)
    ]
    covariance = np.cov(shading)
    return bool(covariance[0, 1] > _SAME_SHADING * np.sqrt(covariance[0, 0] * covariance[1, 1]))


@dataclass
class OrderCheck:
    """Counts the frames at which the picture jumps back, or parallax and moving objects all turn back."""

    short_side: int
    frames: int = 0
    reversals: int = 0

    def add(self, pixels: np.ndarray, arriving: np.ndarray, leaving: np.ndarray) -> None:
        """The (P, 2) tracks in one frame, and their steps into and out of it."""
        self.frames += 1
        self.reversals += self._jumps_back(arriving, leaving) or _parallax_turns_back(
            pixels, arriving, leaving
        )

    def _jumps_back(self, arriving: np.ndarray, leaving: np.ndarray) -> bool:
        lengths = np.linalg.norm([arriving, leaving], axis=2)
        cosines = (arriving * leaving).sum(axis=1) / (lengths.prod(axis=0) + 1e-9)
        return bool(np.median(cosines) < _OPPOSITE and np.median(lengths) > _JUMP * self.short_side)

    def finish(self) -> None:
        if self.reversals >= max(_MIN_REVERSALS, _MAX_REVERSED_SHARE * self.frames):
            raise Unsolved("the frames jump back and forth in time")


def _parallax_turns_back(pixels: np.ndarray, arriving: np.ndarray, leaving: np.ndarray) -> bool:
    before, after = (_without_shake(pixels, step) for step in (-arriving, leaving))
    # A track's own noise always turns back, so each is compared with its neighbour.
    after = after[KDTree(pixels).query(pixels, k=[2])[1].ravel()]
    moves = np.minimum(np.linalg.norm(before, axis=1), np.linalg.norm(after, axis=1)) > _MIN_MOTION
    returns = (before * after).sum(axis=1)[moves] > 0
    return len(returns) >= _MIN_VOTES and bool(returns.mean() > _MAJORITY)


def _without_shake(pixels: np.ndarray, step: np.ndarray) -> np.ndarray:
    """What is left of the step when all that a turn of the camera could cause is taken out."""
    homography = cv2.findHomography(pixels, pixels + step)[0]
    if homography is None:
        return np.zeros_like(step)
    return pixels + step - cv2.perspectiveTransform(pixels[None], homography)[0]
