"""Optical flow that is measured in a video, with the pixels on which it can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.flow.alignment import matched_homography
from worldreel.flow.dis import dis_flow
from worldreel.media.resize import resize_flow
from worldreel.scene.cameras import is_inside, pixel_grid, sample

_PATCH = (9, 9)
_GRAIN = 4.0  # The variance, in grey levels squared, that a patch can have without showing anything.
_MIN_CORRELATION = 0.7
_NEIGHBOURHOOD = 0.2  # Of the short side.
_MIN_SUPPORT = 0.5  # The share of a neighbourhood's texture that must be matched.
_MIN_TEXTURE = 0.01  # The share of a neighbourhood that must be matched texture on top of that.
_WELL_MATCHED = 0.8  # With this share of the frame's texture matched, alignment has little to add.
_MIN_MATCHED = 0.04  # A smaller share of the frame's texture may match by chance.


@dataclass(frozen=True)
class MeasuredFlow:
    flow: np.ndarray  # (H, W, 2)
    trusted: np.ndarray  # (H, W) bool


def measure_flow(first: np.ndarray, second: np.ndarray, size: tuple[int, int]) -> MeasuredFlow:
    """Return the flow between grey frames, on a grid of `size`.

    Where much of DIS's flow fails `verified_pixels`, it is measured again between aligned frames.
    """
    textured, flow = is_textured(first), dis_flow(first, second)
    trusted = verified_pixels(first, second, flow, dis_flow(second, first))
    if _share(trusted, textured) < _WELL_MATCHED and (warp := matched_homography(first, second)) is not None:
        other_flow = _aligned_flow(first, second, warp)
        backward = _aligned_flow(second, first, np.linalg.inv(warp))
        other_trusted = verified_pixels(first, second, other_flow, backward)
        if _share(other_trusted, textured) > _share(trusted, textured):
            flow, trusted, other_flow, other_trusted = other_flow, other_trusted, flow, trusted
        flow = np.where((other_trusted & ~trusted)[..., None], other_flow, flow)
        trusted |= other_trusted
    on_grid = cv2.resize(trusted.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return MeasuredFlow(resize_flow(flow, size), on_grid.view(bool))


def verified_pixels(
    first: np.ndarray, second: np.ndarray, forward: np.ndarray, backward: np.ndarray
) -> np.ndarray:
    """Return the (H, W) mask of the pixels on which the `forward` flow is right.

    The backward flow brings such a pixel home, its patch looks the same at both ends, and the same holds for
    most of the texture around it. A blank patch matches any other, so it rests on its surroundings.
    """
    target, textured = pixel_grid(*first.shape) + forward, is_textured(first)
    inside = is_inside(target, first.shape)
    matched = inside & (_length(forward + sample(backward, target)) < 0.5 + 0.05 * _length(forward))
    matched &= _correlation(first, sample(second, target)) > _MIN_CORRELATION
    window = (round(_NEIGHBOURHOOD * min(first.shape)) | 1,) * 2
    support, texture = (cv2.blur((mask & textured).astype(np.float32), window) for mask in (matched, inside))
    matched &= support > _MIN_SUPPORT * texture + _MIN_TEXTURE
    return matched & (_share(matched, textured) >= _MIN_MATCHED)


def is_textured(grey: np.ndarray) -> np.ndarray:
    """Return the (H, W) mask of the pixels whose patch shows more than grain."""
    return _moments(grey.astype(np.float32))[1] > 4 * _GRAIN


def _share(chosen: np.ndarray, among: np.ndarray) -> float:
    return int(np.count_nonzero(chosen & among)) / max(int(np.count_nonzero(among)), 1)


def _aligned_flow(first: np.ndarray, second: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Return the flow that DIS finds once `homography` has undone most of the motion."""
    grid = pixel_grid(*first.shape)
    expected = cv2.perspectiveTransform(grid, homography)
    warped = np.where(is_inside(expected, first.shape), sample(second, expected), first)
    return cv2.perspectiveTransform(grid + dis_flow(first, warped), homography) - grid


def _length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))


def _moments(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = cv2.blur(image, _PATCH)
    return mean, np.maximum(cv2.blur(image * image, _PATCH) - mean * mean, 0)


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the normalised correlation of each pixel's patches. It is 1 where both are blank."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    (first_mean, first_variance), (second_mean, second_variance) = _moments(first), _moments(second)
    covariance = cv2.blur(first * second, _PATCH) - first_mean * second_mean
    return (covariance + _GRAIN) / np.sqrt((first_variance + _GRAIN) * (second_variance + _GRAIN))
