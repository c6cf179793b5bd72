"""Corners followed through every frame, and recorded on the frames that will get a camera."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.order import OrderCheck
from worldreel.scene.cameras import is_inside, pixel_grid, sample

MIN_TRACKS = 12
_CORNERS = 600
_WINDOW = 11
_DARK = 8  # Grey levels. Keeps the noise in black areas from being amplified.
_ROUND_TRIP = 0.4  # Pixels by which following a corner forwards and back may miss.
_MIN_CORRELATION = 0.75
_MIN_SURVIVORS = 0.2  # From one frame to the next. Fewer is a cut.
_VIEW_SURVIVORS = 0.7  # From one view to the next. Fewer calls for a view, as does this much motion:
_VIEW_MOTION = 0.08  # Of the short side.


@dataclass(frozen=True)
class View:
    frame: int
    image: np.ndarray  # Grey.
    tracks: np.ndarray  # (P,) rising ids
    pixels: np.ndarray  # (P, 2)


def track(images: Iterable[np.ndarray], wanted: Container[int], first: int = 0) -> Iterator[View]:
    """Views of the `wanted` frames, and of enough others to connect them. Frames count from `first`."""
    remaining = iter(images)
    image = next(remaining)
    previous = _evenly_lit(image)
    pixels = _new_corners(previous, np.empty((0, 2), np.float32), first)
    tracks, issued = np.arange(len(pixels)), len(pixels)
    view = View(first, image, tracks, pixels)
    yield view
    velocity, followed, order = np.zeros_like(pixels), 0, OrderCheck()
    for frame, image in enumerate(remaining, first + 1):
        current = _evenly_lit(image)
        moved, kept = _follow(previous, current, pixels, velocity)
        if kept.mean() < _VIEW_SURVIVORS and velocity.any():  # The motion may have stopped or turned.
            retry = _follow(previous, current, pixels, np.zeros_like(velocity))
            moved, kept = max((moved, kept), retry, key=lambda result: result[1].sum())
        if kept.sum() < max(MIN_TRACKS, _MIN_SURVIVORS * len(kept)):
            raise Unsolved(f"frame {frame} does not continue frame {frame - 1}")
        if len(twice := np.flatnonzero(kept[:followed])) >= MIN_TRACKS:
            order.add(pixels[twice], velocity[twice], (moved - pixels)[twice])
        velocity, pixels, tracks = (moved - pixels)[kept], moved[kept], tracks[kept]
        previous, followed = current, len(tracks)
        motion = np.linalg.norm(pixels - view.pixels[np.searchsorted(view.tracks, tracks)], axis=1)
        is_far = np.median(motion) > _VIEW_MOTION * min(image.shape)
        if frame in wanted or is_far or len(tracks) < _VIEW_SURVIVORS * len(view.tracks):
            fresh = _new_corners(current, pixels, frame)
            nearest = np.linalg.norm(fresh[:, None] - pixels, axis=2).argmin(axis=1)
            pixels, velocity = np.concatenate([pixels, fresh]), np.concatenate([velocity, velocity[nearest]])
            tracks, issued = np.concatenate([tracks, issued + np.arange(len(fresh))]), issued + len(fresh)
            view = View(frame, image, tracks, pixels)
            yield view
    order.finish()


def track_table(views: Sequence[View]) -> tuple[np.ndarray, np.ndarray]:
    """Track ids, and their (P, N, 2) pixels from the image's centre: NaN where a track is not seen."""
    tracks = np.unique(np.concatenate([view.tracks for view in views]))
    table = np.full((len(tracks), len(views), 2), np.nan)
    centre = (np.array(views[0].image.shape[::-1]) - 1) / 2
    for column, view in enumerate(views):
        table[np.searchsorted(tracks, view.tracks), column] = view.pixels - centre
    return tracks, table


def _evenly_lit(image: np.ndarray) -> np.ndarray:
    """Divided by the local brightness, because Lucas-Kanade takes flicker for motion."""
    side = min(image.shape) // 8 * 2 + 1
    brightness = cv2.boxFilter(image, cv2.CV_32F, (side, side)) + _DARK
    return cv2.divide(image, brightness, scale=100, dtype=cv2.CV_8U)


def _new_corners(image: np.ndarray, existing: np.ndarray, frame: int) -> np.ndarray:
    """Evenly spread, so that an object's share of the tracks is about its share of the picture."""
    spacing = max(6, round(0.75 * np.sqrt(image.size / _CORNERS)))
    margin = _WINDOW // 2
    free = np.zeros_like(image)
    free[margin:-margin, margin:-margin] = 1
    for x, y in np.rint(existing).astype(int).tolist():
        cv2.circle(free, (x, y), spacing, 0, cv2.FILLED)
    found = cv2.goodFeaturesToTrack(image, _CORNERS, 0.003, spacing, mask=free, blockSize=5)
    corners = np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)
    if len(corners) + len(existing) < MIN_TRACKS:
        raise Unsolved(f"frame {frame} has too little texture")
    return corners[: _CORNERS - len(existing)]


def _follow(
    first: np.ndarray, second: np.ndarray, pixels: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the pixels went, and which of those answers can be trusted."""
    moved, found = _lucas_kanade(first, second, pixels, pixels + guess)
    returned, found_back = _lucas_kanade(second, first, moved, moved - guess)
    kept = found & found_back & (np.linalg.norm(returned - pixels, axis=1) < _ROUND_TRIP)
    margin = _WINDOW // 2 - 1
    kept &= is_inside(moved - margin, (first.shape[0] - 2 * margin, first.shape[1] - 2 * margin))
    kept &= (_patches(first, pixels) * _patches(second, moved)).sum(axis=1) > _MIN_CORRELATION
    return moved, kept


def _lucas_kanade(
    first: np.ndarray, second: np.ndarray, pixels: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        pixels,
        start,
        winSize=(_WINDOW, _WINDOW),
        maxLevel=4,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return moved.reshape(-1, 2), status.ravel() > 0


def _patches(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The window round each pixel, with zero mean and unit length."""
    offsets = pixel_grid(_WINDOW, _WINDOW).reshape(-1, 2) - _WINDOW // 2
    patches = sample(image, pixels[:, None] + offsets).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6)
