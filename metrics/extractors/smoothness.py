"""How far each odd frame is from the midpoint that its two neighbours predict."""

from collections.abc import Callable

import numpy as np

from worldreel.media.clip import Clip
from worldreel.metrics.vbench import interpolation_error
from worldreel.plumbing.files import Arrays

Interpolator = Callable[[np.ndarray, np.ndarray], np.ndarray]


class InterpolationErrors:
    def __init__(self, clip: Clip, backbone: Interpolator) -> None:
        self.interpolate = backbone
        self.pending: list[np.ndarray] = []
        self.errors: list[float] = []

    def feed(self, frames: np.ndarray) -> None:
        for frame in frames:
            self.pending.append(frame)
            if len(self.pending) == 3:
                before, middle, after = self.pending
                self.errors.append(interpolation_error(self.interpolate(before, after), middle))
                self.pending = [after]

    def finish(self) -> Arrays:
        return {"errors": np.array(self.errors)}
