"""From the times at which a file shows its pictures to frames at an even rate."""

import math
from collections.abc import Sequence

import numpy as np

from worldreel.media.format import check_limits

_GLITCHES = 0.1  # The share of steps that may be too short to set the rate.
_ONE_FRAME = 1.6  # Steps within this factor of the shortest differ by rounding and jitter alone.


def even_frames(
    source: object, starts: Sequence[float], last_duration: float, declared_fps: float
) -> tuple[float, list[int]]:
    """Return a frame rate, and the picture that is on screen in each frame at that rate.

    `starts` are rising seconds. The rate is that of the quickest pictures, so a held one is repeated.
    """
    steps = np.diff(starts)
    if not (steps > 0).any():
        return declared_fps, list(range(len(starts)))
    shortest = np.quantile(steps[steps > 0], _GLITCHES, method="lower")
    single = steps[(steps > 0) & (steps < _ONE_FRAME * shortest)]
    step = float(single.mean())
    first_frames = np.floor((np.asarray(starts) - starts[0]) / step + 0.5).astype(int)
    count = int(first_frames[-1]) + max(1, round(last_duration / step))
    check_limits(source, count, 1, 1)
    pictures = np.searchsorted(first_frames, np.arange(count), side="right") - 1
    slack = 0.5 if len(single) == len(steps) else 0  # Frames, for coarse time stamps on a short clip.
    is_as_declared = math.isclose(single.sum() * declared_fps, len(single), rel_tol=0.02, abs_tol=slack)
    return declared_fps if is_as_declared else 1 / step, pictures.tolist()
