"""`rigidity_error`: how far the static tracks of a video are from those of one rigid scene."""

from collections.abc import Iterable, Iterator

import numpy as np

from worldreel.annotators.bundle.continuity import MIN_TRACKS
from worldreel.annotators.bundle.poses import solve_cameras
from worldreel.annotators.bundle.projection import Observations, Residuals, triangulated
from worldreel.annotators.bundle.segments import Segment, tracked_segments
from worldreel.metrics.geometry.worst import MAX_RIGIDITY_ERROR

# Tracks are judged a few frames at a time. Over their whole lives, their own drift would count as melting.
_WINDOW = 7
_MIN_VIEWS = 4
_STATIC_SHARE = 0.2  # The quantile of the errors that is reported, which what moves does not reach.
_MOVING_SHARE = 0.1  # Of the tracks. If fewer move, the picture stands still.
_FROZEN = 0.25  # Percent of the short side, over a whole segment. Grain alone moves tracks by less.
_PAUSED = 0.05  # The same, over one window.


def rigidity_error(video: Iterable[np.ndarray]) -> float:
    """The reprojection error of the static tracks in uint8 RGB frames, in percent of the short side.

    It is at most `MAX_RIGIDITY_ERROR`, and NaN for a frozen video. Raises Unsolved if the frames are no
    single shot.
    """
    errors = [error for segment in tracked_segments(video) for error in _window_errors(segment)]
    return float(np.mean(errors)) if errors else np.nan


def _window_errors(segment: Segment) -> Iterator[float]:
    """One error for each window in which the picture moves, so that repeated frames earn nothing."""
    percent = 100 / min(segment.images[0].shape)
    if percent * _movement(segment.table) < _FROZEN:
        return
    solved, length = solve_cameras(segment), min(_WINDOW, len(segment.images))
    for start in range(len(segment.images) - length + 1):
        window = slice(start, start + length)
        table = segment.table[:, window]
        table = table[np.isfinite(table[..., 0]).sum(axis=1) >= min(_MIN_VIEWS, length)]
        if len(table) < MIN_TRACKS:
            yield MAX_RIGIDITY_ERROR
        elif percent * _movement(table) >= _PAUSED:
            seen = Observations.of(table)
            fit = triangulated(seen, solved.camera_to_world[window], solved.focals[window])
            error = seen.quantile(Residuals.of(seen, fit).errors, _STATIC_SHARE)
            yield min(percent * error, MAX_RIGIDITY_ERROR)


def _movement(table: np.ndarray) -> float:
    """The RMS distance in pixels from its mean position that the more mobile tracks reach."""
    return float(np.quantile(np.sqrt(np.nanvar(table, axis=1).sum(axis=1)), 1 - _MOVING_SHARE))
