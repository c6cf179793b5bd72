"""Resizing with half-pixel centres. Sizes are (height, width)."""

import cv2
import numpy as np

from worldreel.media.format import Crop


def resize_image(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Area averaging to shrink, bicubic to enlarge."""
    if image.shape[:2] == size:
        return image
    shrinks = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def cover(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The centre of the image, cropped to the aspect of `size` and resized to it."""
    return resize_image(image[Crop.centred((image.shape[0], image.shape[1]), size).slices], size)


def resize_flow(flow: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Flow on another grid, in that grid's pixels."""
    if flow.shape[:2] == size:
        return flow
    scale = (size[1] / flow.shape[1], size[0] / flow.shape[0], 0, 0)
    return cv2.resize(cv2.multiply(flow, np.array(scale)), size[::-1], interpolation=cv2.INTER_LINEAR)


def with_short_side(size: tuple[int, ...], side: int) -> tuple[int, int]:
    scale = side / min(size[:2])
    return round(size[0] * scale), round(size[1] * scale)
