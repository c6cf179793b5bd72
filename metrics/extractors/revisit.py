"""How much the frames differ that the requested path says show one view."""

import cv2
import numpy as np

from worldreel.flow.dis import working_size
from worldreel.media.clip import Clip
from worldreel.media.resize import resize_image
from worldreel.metrics.features import as_arrays
from worldreel.metrics.flags import ClipValue, Flag
from worldreel.metrics.geometry.revisits import revisits
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays

_FROZEN = 2  # Percent. A video that never differs more from its first frame has not left that view.


def _difference(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean absolute difference, in percent of the range."""
    return 100 * cv2.norm(first, second, cv2.NORM_L1) / (255 * first.size)


class Revisits:
    def __init__(self, clip: Clip, cameras: SceneSource) -> None:
        self.earlier = revisits(cameras.load().arrays["camera_to_world"])
        self.size, self.number, self.farthest = working_size(clip.format.size, 128), -1, 0.0
        self.kept: dict[int, np.ndarray] = {}
        self.errors: list[float] = []

    def feed(self, frames: np.ndarray) -> None:
        for frame in frames if self.earlier else ():
            self.number += 1
            small = resize_image(frame, self.size)
            if self.number == 0 or self.number in self.earlier.values():
                self.kept[self.number] = small.copy()
            self.farthest = max(self.farthest, _difference(small, self.kept[0]))
            if self.number in self.earlier:
                self.errors.append(_difference(small, self.kept[self.earlier[self.number]]))

    def finish(self) -> Arrays:
        score = ClipValue(flags=(Flag.NO_REVISIT,))
        if self.errors:
            score = ClipValue(float(np.mean(self.errors)), (Flag.NEVER_LEAVES,) * (self.farthest < _FROZEN))
        return as_arrays({"revisit_error": score})
