"""Frame interpolation along DIS flow, the `lite` stand-in for AMT."""

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.media.resize import resize_flow
from worldreel.scene.cameras import pixel_grid, sample


class DisInterpolator:
    def __call__(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        size = before.shape[0], before.shape[1]
        first, second = (to_grey(frame, working_size(size)) for frame in (before, after))
        half_step = resize_flow((dis_flow(first, second) - dis_flow(second, first)) / 4, size)
        grid = pixel_grid(*size)
        return cv2.addWeighted(sample(before, grid - half_step), 0.5, sample(after, grid + half_step), 0.5, 0)
