"""A video's tracks in segments of bounded length, each of which shares a frame with the next."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.tracking import TrackedFrame, track
from worldreel.flow.dis import to_grey, working_size

_TRACKING_SIDE = 360
_SEGMENT_KEYFRAMES = 56  # The last segment may have half as many again, so 81 frames are always one.
_SHORT_CLIP = 33  # Frames.


@dataclass(frozen=True)
class Segment:
    first: int  # The number of its first frame.
    images: Sequence[np.ndarray]  # N grey frames
    tracks: np.ndarray  # (P,) ids, which hold across segments
    table: np.ndarray  # (P, N, 2) pixels from the image's centre; NaN where a track is not seen
    keyframes: np.ndarray  # Indices of the frames to adjust, among them the first and the last.


def tracked_segments(video: Iterable[np.ndarray], first: int = 0) -> Iterator[Segment]:
    """The segments of RGB video, whose frames count from `first`. Raises Unsolved if it is no single shot."""
    images = (to_grey(rgb, working_size(rgb.shape, _TRACKING_SIDE)) for rgb in video)
    held: list[TrackedFrame] = []
    for tracked in track(images, first):
        held.append(tracked)
        keyframes = [index for index, view in enumerate(held) if view.is_keyframe]
        # Looking half a segment ahead keeps the last one from being too short to solve.
        if len(keyframes) > 1.5 * _SEGMENT_KEYFRAMES:
            joint = keyframes[_SEGMENT_KEYFRAMES - 1]
            yield _segment(held[: joint + 1])
            held = held[joint:]
    if len(held) < 2:
        raise Unsolved("one frame shows no motion")
    is_short = held[0].frame == first and len(held) <= _SHORT_CLIP
    yield _tracked_both_ways(_segment(held)) if is_short else _segment(held)


def _segment(views: Sequence[TrackedFrame]) -> Segment:
    tracks = np.unique(np.concatenate([view.tracks for view in views]))
    table = np.full((len(tracks), len(views), 2), np.nan)
    centre = (np.array(views[0].image.shape[::-1]) - 1) / 2
    for column, view in enumerate(views):
        table[np.searchsorted(tracks, view.tracks), column] = view.pixels - centre
    keyframes = np.flatnonzero([*(view.is_keyframe for view in views[:-1]), True])
    followed = np.isfinite(table[..., 0]).sum(axis=1) > 1
    return Segment(
        views[0].frame, [view.image for view in views], tracks[followed], table[followed], keyframes
    )


def _tracked_both_ways(forward: Segment) -> Segment:
    """With the tracks of the reversed clip too: a few frames give little evidence, and tracks drift."""
    tracks, table = forward.tracks, forward.table
    with suppress(Unsolved):
        backward = _segment(list(track(forward.images[::-1])))
        tracks = np.concatenate([tracks, tracks[-1] + 1 + backward.tracks])
        table = np.concatenate([table, backward.table[:, ::-1]])
    return Segment(forward.first, forward.images, tracks, table, np.arange(len(forward.images)))
