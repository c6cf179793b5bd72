"""Optical flow that is measured in a video, with the pixels on which it can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow
from worldreel.media.resize import resize_flow
from worldreel.scene.cameras import is_inside, pixel_grid, sample


@dataclass(frozen=True)
class MeasuredFlow:
    flow: np.ndarray  # (H, W, 2)
    trusted: np.ndarray  # (H, W) bool


def measure_flow(first: np.ndarray, second: np.ndarray, size: tuple[int, int]) -> MeasuredFlow:
    """Between grey frames, on a grid of `size`. A pixel is trusted if the backward flow brings it home."""
    forward, backward = dis_flow(first, second), dis_flow(second, first)
    target = pixel_grid(*first.shape) + forward
    round_trip = np.linalg.norm(forward + sample(backward, target), axis=-1)
    trusted = is_inside(target, first.shape) & (round_trip < 0.5 + 0.05 * np.linalg.norm(forward, axis=-1))
    on_grid = cv2.resize(trusted.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return MeasuredFlow(resize_flow(forward, size), on_grid.view(bool))
