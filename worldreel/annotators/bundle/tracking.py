"""Corners followed through every frame: dense flow finds each one, and its patch places it exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.continuity import MIN_TRACKS, OrderCheck, continues
from worldreel.annotators.bundle.following import follow
from worldreel.annotators.bundle.patches import PATCH_RADIUS, cut_patches, patch_centres
from worldreel.flow.alignment import fit_homography

_CORNERS = 600
_CORNER_QUALITY = 0.001
_DITHER = 0.7  # Pixels of blur, which remove the pattern of a GIF.
_DARK = 16  # Grey levels. Keeps the noise in black areas from being amplified.
_KEYFRAME_SURVIVORS = 0.75  # From one keyframe to the next. Fewer calls for one, as does this much motion:
_KEYFRAME_MOTION = 0.04  # Of the short side.
_KEYFRAME_GAP = 4  # Frames, at most.


@dataclass(frozen=True)
class TrackedFrame:
    frame: int
    image: np.ndarray  # Grey.
    tracks: np.ndarray  # (P,) rising ids
    pixels: np.ndarray  # (P, 2)
    is_keyframe: bool  # New tracks start here.


def track(video: Iterable[np.ndarray], first: int = 0) -> Iterator[TrackedFrame]:
    """The tracks in each frame of grey video, whose frames count from `first`."""
    images = iter(video)
    image = next(images)
    previous = _evenly_lit(image)
    pixels = _new_corners(previous, np.empty((0, 2), np.float32), first)
    patches, tracks, issued = cut_patches(previous, pixels), np.arange(len(pixels)), len(pixels)
    tracked = keyframe = TrackedFrame(first, image, tracks, pixels, True)
    yield keyframe
    homography, velocity, order = None, np.zeros((0, 2)), OrderCheck(min(image.shape))
    for frame, image in enumerate(images, first + 1):
        current = _evenly_lit(image)
        patches, kept = follow(previous, current, patches, homography)
        moved = patch_centres(patches)
        if not continues((tracked.image, image), (pixels[kept], moved[kept]), kept.mean()):
            raise Unsolved(f"frame {frame} does not continue frame {frame - 1}")
        if len(twice := np.flatnonzero(kept[: len(velocity)])) >= MIN_TRACKS:
            order.add(pixels[twice], velocity[twice], (moved - pixels)[twice])
        homography = fit_homography(pixels[kept], moved[kept], image.shape)
        velocity, pixels, patches, tracks = (moved - pixels)[kept], moved[kept], patches[kept], tracks[kept]
        if is_keyframe := _needs_keyframe(keyframe, frame, tracks, pixels):
            fresh = _new_corners(current, pixels, frame)
            pixels = np.concatenate([pixels, fresh])
            patches = np.concatenate([patches, cut_patches(current, fresh)])
            tracks, issued = np.concatenate([tracks, issued + np.arange(len(fresh))]), issued + len(fresh)
        tracked, previous = TrackedFrame(frame, image, tracks, pixels, is_keyframe), current
        keyframe = tracked if is_keyframe else keyframe
        yield tracked
    order.finish()


def _needs_keyframe(last: TrackedFrame, frame: int, tracks: np.ndarray, pixels: np.ndarray) -> bool:
    motion = np.linalg.norm(pixels - last.pixels[np.searchsorted(last.tracks, tracks)], axis=1)
    return bool(
        frame - last.frame >= _KEYFRAME_GAP
        or len(tracks) < _KEYFRAME_SURVIVORS * len(last.tracks)
        or np.median(motion) > _KEYFRAME_MOTION * min(last.image.shape)
    )


def _evenly_lit(image: np.ndarray) -> np.ndarray:
    """As float32, divided by the local brightness, because flow takes flicker for motion."""
    side = min(image.shape) // 8 * 2 + 1
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), _DITHER)
    return cv2.divide(smooth + _DARK, cv2.blur(smooth, (side, side)) + _DARK, scale=110)


def _new_corners(image: np.ndarray, existing: np.ndarray, frame: int) -> np.ndarray:
    """Evenly spread, so that an object's share of the tracks is about its share of the picture."""
    spacing = max(6, round(0.75 * np.sqrt(image.size / _CORNERS)))
    free = np.zeros(image.shape, np.uint8)
    free[PATCH_RADIUS:-PATCH_RADIUS, PATCH_RADIUS:-PATCH_RADIUS] = 1
    for x, y in np.rint(existing).astype(int).tolist():
        cv2.circle(free, (x, y), spacing, 0, cv2.FILLED)
    found = cv2.goodFeaturesToTrack(image, _CORNERS, _CORNER_QUALITY, spacing, mask=free, blockSize=5)
    corners = np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)
    if len(corners) + len(existing) < MIN_TRACKS:
        raise Unsolved(f"frame {frame} has too little texture")
    return corners[: _CORNERS - len(existing)]
