"""Depth errors under one scale a clip."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.metrics.geometry.worst import FAR, WORST_ABS_REL
from worldreel.scene.cameras import is_valid_depth

_WIDEST_RIM = 4  # Pixels of the reference.


@dataclass(frozen=True)
class DepthErrors:
    log_rmse: float
    delta1: float  # Percent.
    abs_rel: float
    predicted_median: float  # Infinite if most of the depth is unknown.
    reference_median: float


def median(values: np.ndarray) -> float:
    """NumPy's median, by its vectorised selection, which serves only one rank at a time. NaN if empty."""
    if not values.size:
        return np.nan
    middle = values.size // 2
    parted = np.partition(values.ravel(), middle)
    return float(parted[middle] if values.size % 2 else (float(parted[:middle].max()) + parted[middle]) / 2)


def median_depth(depth: np.ndarray) -> float:
    valid = is_valid_depth(depth)
    return median(depth if valid.all() else depth[valid])


def resize_maps(maps: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """By nearest pixel, which blends neither across depth edges nor with invalid values."""
    if maps.shape[1:3] == size:
        return maps
    as_numbers = maps.view(np.uint8) if maps.dtype == bool else maps
    resized = [cv2.resize(item, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for item in as_numbers]
    return np.stack(resized).view(maps.dtype)


def _on_reference_grid(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Resizing moves the rim of a hole by a pixel. Where both have the hole, that is no missing depth."""
    resized = resize_maps(predicted, reference.shape[1:])
    if resized is predicted or is_valid_depth(predicted).all():
        return resized
    reach = min(math.ceil(reference.shape[2] / predicted.shape[2]), _WIDEST_RIM)
    around = np.ones((2 * reach + 1,) * 2, np.uint8)
    for ours, theirs in zip(resized, reference, strict=True):
        known = is_valid_depth(ours)
        rim = ~known & cv2.dilate((~is_valid_depth(theirs)).view(np.uint8), around).view(bool)
        ours[rim] = cv2.dilate(np.where(known, ours, 0), around)[rim]
    return resized


def _with_unknown_far(depth: np.ndarray) -> np.ndarray:
    valid = is_valid_depth(depth)
    return depth if valid.all() else np.where(valid, depth, np.float32(np.inf))


def _scaled_ratio(predicted: np.ndarray, reference: np.ndarray, medians: tuple[float, float]) -> np.ndarray:
    with np.errstate(all="ignore"):
        ratio = _with_unknown_far(predicted) / np.float32(medians[0])
        ratio *= np.float32(medians[1])
        ratio /= reference
    return np.fmax(np.fmin(ratio, np.float32(FAR), out=ratio), np.float32(1 / FAR), out=ratio)


def log_error_maps(predicted: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """What `depth_errors` sums up, by pixel. NaN where the reference is not valid."""
    predicted, valid = _on_reference_grid(predicted, reference), is_valid_depth(reference)
    medians = median(_with_unknown_far(predicted[valid])), median(reference[valid])
    return np.where(valid, np.log(_scaled_ratio(predicted, reference, medians)), np.nan)


def depth_errors(predicted: np.ndarray, reference: np.ndarray) -> DepthErrors | None:
    """Of (N, H, W) maps, on the reference's valid pixels; None if it has none.

    Both medians are taken over those pixels, so that holes in the reference do not shift the scale.
    """
    predicted = _on_reference_grid(predicted, reference)
    if not (valid := is_valid_depth(reference)).all():
        predicted, reference = predicted[valid], reference[valid]
    if not reference.size:
        return None
    medians = median(_with_unknown_far(predicted)), median(reference)
    ratio = _scaled_ratio(predicted, reference, medians)
    close = np.count_nonzero((ratio < 1.25) & (ratio > 0.8))
    abs_rel = (
        np.fmin(np.abs(ratio - 1), WORST_ABS_REL).mean(dtype=np.float64)
        if medians[0] < np.inf
        else WORST_ABS_REL
    )
    squares = cv2.norm(np.log(ratio, out=ratio).reshape(1, -1), cv2.NORM_L2SQR)
    return DepthErrors(
        float(np.sqrt(squares / ratio.size)), 100 * close / ratio.size, float(abs_rel), *medians
    )
