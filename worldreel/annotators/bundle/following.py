"""One step of the tracks: dense flow finds each patch in the next frame, and its template places it."""

from collections.abc import Iterator

import cv2
import numpy as np

from worldreel.annotators.bundle.matching import (
    FlowMatches,
    follow_flow,
)
from worldreel.annotators.bundle.patches import align_patches, cut_patches, patch_centres
from worldreel.flow.alignment import fit_homography, matched_homography
from worldreel.scene.cameras import is_inside

_MARGIN = 4  # Pixels. Nearer to the edge of the frame, too little of a patch is left.
_ROUND_TRIP = 1.0  # Pixels by which following a corner forwards and back may miss.
_MAX_CORRECTION = 2.0  # Pixels by which a patch may correct the flow.
_MAX_DEFORMATION = 0.5
_SAME_PATCH = 0.9  # Correlation. Below it, a track takes a new template from the frame before.
_MIN_CORRELATION = 0.6
_SAME_ALIGNMENT = 0.03  # Of the short side. Flow gives the same answer from two starts this close.
# Shares of the tracks. With fewer survivors, other alignments are tried, and then half the resolution.
_GOOD_SURVIVORS = 0.7
_FAIR_SURVIVORS = 0.5
_MIN_COARSE_SIDE = 100  # Pixels.


def follow(
    first: np.ndarray, second: np.ndarray, patches: np.ndarray, last_step: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The patches in the second float32 frame, and which of them were found there.

    `last_step` is the homography that led into the first frame, if one is known.
    """
    followed, found = _search(first, second, patches, last_step)
    if found.mean() < _FAIR_SURVIVORS and min(first.shape) >= 2 * _MIN_COARSE_SIDE:
        # A generator may redraw all detail from one frame to the next, and keep only the larger shapes.
        small_first, small_second = cv2.pyrDown(first), cv2.pyrDown(second)
        coarse = cut_patches(small_first, patch_centres(patches) / 2)
        halving = np.diag([0.5, 0.5, 1])
        step = None if last_step is None else halving @ last_step @ np.linalg.inv(halving)
        coarse, found_coarse = _search(small_first, small_second, coarse, step)
        rescued = found_coarse & ~found
        followed[rescued] = cut_patches(second, 2 * patch_centres(coarse)[rescued])
        found |= rescued
    return followed, found


def _search(
    first: np.ndarray, second: np.ndarray, patches: np.ndarray, last_step: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Try alignments until enough patches are found. With parallax, each suits a part of the scene."""
    grey = cv2.convertScaleAbs(first), cv2.convertScaleAbs(second)
    pixels, followed, quality = patch_centres(patches), patches.copy(), np.zeros(len(patches))

    def alignments() -> Iterator[np.ndarray | None]:
        yield last_step
        yield matched_homography(*grey)
        yield np.eye(3)
        yield fit_homography(pixels[quality > 0], patch_centres(followed)[quality > 0], first.shape)

    tried: list[np.ndarray] = []
    for homography in alignments():
        if homography is None:
            continue
        expected = cv2.perspectiveTransform(pixels[None], homography)[0]
        distances = (np.linalg.norm(expected - earlier, axis=1).mean() for earlier in tried)
        if any(distance < _SAME_ALIGNMENT * min(first.shape) for distance in distances):
            continue
        tried.append(expected)
        flow = follow_flow(*grey, pixels, homography)
        rows = np.flatnonzero((flow.round_trips < _ROUND_TRIP) & (quality < _SAME_PATCH))
        if len(rows):
            placed, correlation = _place(first, second, patches, flow, rows)
            better = correlation > np.maximum(quality[rows], _MIN_CORRELATION)
            followed[rows[better]], quality[rows[better]] = placed[better], correlation[better]
        if np.mean(quality > 0) > _GOOD_SURVIVORS:
            break
    return followed, quality > 0


def _place(
    first: np.ndarray, second: np.ndarray, patches: np.ndarray, flow: FlowMatches, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some `rows` of the patches in the second frame, with new templates where the old ones no longer fit."""
    placed, correlation = _aligned(patches[rows], second, flow, rows)
    if (changed := correlation < _SAME_PATCH).any():
        renewed = cut_patches(first, patch_centres(patches)[rows[changed]])
        placed[changed], correlation[changed] = _aligned(renewed, second, flow, rows[changed])
    return placed, correlation


def _aligned(
    patches: np.ndarray, image: np.ndarray, flow: FlowMatches, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The patches near where these rows of the flow expect them, and their correlations: 0 for a failure."""
    start = np.dstack([flow.deformations[rows] @ patches["warp"][:, :, :2], flow.pixels[rows]])
    patches["warp"], correlation = align_patches(patches, image, start)
    pixels = patch_centres(patches)
    sound = np.linalg.norm(pixels - flow.pixels[rows], axis=1) < _MAX_CORRECTION
    sound &= np.abs(patches["warp"][:, :, :2] - np.eye(2)).max(axis=(1, 2)) < _MAX_DEFORMATION
    sound &= is_inside(pixels - _MARGIN, tuple(side - 2 * _MARGIN for side in image.shape))
    return patches, correlation * sound
