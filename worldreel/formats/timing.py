"""Which row of a geometry file describes which frame of its video."""

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.formats.stored import StoredGeometry
from worldreel.media.format import Format

# Numbers that stop before this share of the clip more likely count a sample of its frames.
_MIN_REACH = 0.6
_STAMP_TOLERANCE = 0.1  # Frames.


def declared_positions(stored: StoredGeometry, conventions: Conventions) -> np.ndarray | None:
    """Return each row's place in the clip, in frames, if a step or a first number is declared."""
    rows = np.arange(stored.count)
    if conventions.frame_step:
        return rows * conventions.frame_step
    if conventions.row_step:
        return rows / conventions.row_step
    if conventions.first_number is None:
        return None
    if stored.numbers is None:
        raise InputError(f"{stored.source}: has no numbered images, so `first-number` cannot apply to it")
    return stored.numbers - conventions.first_number


def rows_and_frames(
    stored: StoredGeometry, clip: Format | None, conventions: Conventions
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that describe frames of the clip, and those frames. Refuses what is ambiguous."""
    rows = np.arange(stored.count)
    if stored.frames is not None:
        return rows, stored.frames
    if (positions := declared_positions(stored, conventions)) is not None:
        if clip and conventions.frame_step and positions[-1] >= clip.frames:
            raise InputError(
                f"{stored.source}: with frame-step={conventions.frame_step} its last row is frame "
                f"{positions[-1]}, but the video has {clip.frames} frames"
            )
        kept = (positions % 1 == 0) & (positions >= 0) & (positions < (clip.frames if clip else np.inf))
        if not kept.any():
            raise InputError(f"{stored.source}: with {conventions}, none of its rows is a frame of the video")
        return rows[kept], positions[kept].astype(np.int64)
    if clip is None or stored.count == clip.frames:
        return rows, rows
    if conventions.spread:
        shares = np.linspace(0, 1, min(stored.count, clip.frames))
        return (shares * rows[-1]).round().astype(int), (shares * (clip.frames - 1)).round().astype(int)
    if len(readings := _numberings(stored, clip)) == 1:
        return rows, readings[0]
    raise ambiguous_rows(stored, clip.frames)


def ambiguous_rows(stored: StoredGeometry, frame_count: int) -> InputError:
    """Return the error that lists the ways in which these rows could meet the frames."""
    options = []
    if stored.numbers is not None:
        first = stored.numbers[0]
        options.append(f"first-number={first} if its image number {first} is frame 0")
    if stored.count < frame_count:
        step = (frame_count - 1) // max(stored.count - 1, 1)
        options.append(f"frame-step={step} if its rows are frames 0, {step}, {2 * step}, ...")
    else:
        options.append(
            f"row-step=1 if the frames are its first {frame_count} rows (row-step=N for every Nth)"
        )
    options.append("spread if its first and last rows are the first and last frames")
    return InputError(
        f"{stored.source}: has {stored.count} rows for a video of {frame_count} frames, and does not say "
        f"which belong together; add --conventions {', or '.join(options)}"
    )


def _numberings(stored: StoredGeometry, clip: Format) -> list[np.ndarray]:
    """Return each reading of the image numbers or time stamps under which they run through the clip."""
    readings = []
    if stored.numbers is not None:
        firsts = (0, 1) if stored.usual.first_number is None else (stored.usual.first_number,)
        readings = [stored.numbers - first for first in firsts]
    elif stored.stamps is not None and stored.stamps[-1] < clip.frames:
        readings = [stored.stamps, stored.stamps * clip.fps]
    fitting = {
        tuple(frames.round())
        for frames in readings
        if np.abs(frames - frames.round()).max() < _STAMP_TOLERANCE
        and (np.diff(frames.round(), prepend=-1) > 0).all()
        and _MIN_REACH * (clip.frames - 1) <= frames[-1].round() < clip.frames
    }
    return [np.array(frames, np.int64) for frames in fitting]
