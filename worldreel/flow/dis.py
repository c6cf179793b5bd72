"""OpenCV's DIS optical flow: no weights, and milliseconds a pair."""

from functools import lru_cache
from threading import get_ident

import cv2
import numpy as np

from worldreel.media.resize import resize_image, with_short_side

_MIN_SIDE = 128  # Below this the pyramid has too few levels to follow fast motion.


def working_size(size: tuple[int, ...], max_side: int = 256) -> tuple[int, int]:
    """The (height, width) at which to measure flow on frames of `size`."""
    return with_short_side(size, min(max(min(size[:2]), _MIN_SIDE), max_side))


def to_grey(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return resize_image(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size)


def dis_flow(first: np.ndarray, second: np.ndarray, *, fine: bool = False) -> np.ndarray:
    """(H, W, 2) flow between grey frames, solved at half their size, or at their full size if `fine`."""
    return _solver(get_ident(), first.shape, fine).calc(first, second, None)


@lru_cache(maxsize=16)
def _solver(thread: int, size: tuple[int, ...], fine: bool) -> cv2.DISOpticalFlow:
    """Each keeps its buffers from pair to pair, so it serves one thread and one size."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0 if fine else 1)
    return solver
