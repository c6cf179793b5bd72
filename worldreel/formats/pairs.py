"""A prediction and its reference, each in any accepted format, brought onto the same frames and pixels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.errors import Faults, InputError
from worldreel.formats.conventions import UNDECLARED, Conventions, parse_size
from worldreel.formats.conversion import convert_rows
from worldreel.formats.reading import note_remarks, open_geometry
from worldreel.formats.stored import Size, StoredGeometry
from worldreel.formats.timing import declared_positions, rows_and_frames
from worldreel.formats.vipe import vipe_files, vipe_names
from worldreel.plumbing.progress import note
from worldreel.scene import Scene
from worldreel.scene.cutting import on_common_part

_MAX_STAMP_GAP = 0.01  # Seconds; evo's default.
_MIN_MATCHED_SHARE = 0.5
_FIRST_ROW = np.array([0])


@dataclass(frozen=True)
class _Side:
    path: Path
    stored: StoredGeometry
    conventions: Conventions
    rows: np.ndarray
    frames: np.ndarray
    is_numbered: bool  # Whether the file or the user says which frames these are.

    def scene(self, chosen: np.ndarray, frames: np.ndarray, frame_size: Size | None) -> Scene:
        rows = self.rows[np.unique(chosen)]  # Two stamps can share their nearest one.
        scene = convert_rows(self.stored, rows, rows, frame_size, self.conventions)
        return replace(scene.on_frames(self.rows[chosen]), frames=frames)


def read_pair(
    predicted: Path,
    reference: Path,
    predicted_conventions: Conventions = UNDECLARED,
    reference_conventions: Conventions = UNDECLARED,
) -> tuple[Scene, Scene]:
    """Return both scenes, matched by frame number, by time or by row, and cut to the part that both cover."""
    faults, sides = Faults(), []
    for path, other, conventions in (
        (predicted, reference, predicted_conventions),
        (reference, predicted, reference_conventions),
    ):
        with faults.collect():
            sides.append(_open(path, other.stem, conventions))
    faults.raise_if_any()
    ours, theirs = sides
    our_rows, their_rows = _match(ours, theirs)
    frames = np.arange(len(our_rows))
    if ours.is_numbered or theirs.is_numbered:
        frames = ours.frames[our_rows] if ours.is_numbered else theirs.frames[their_rows]
    frame_size = _frame_size(ours, theirs)
    return on_common_part(
        ours.scene(our_rows, frames, frame_size), theirs.scene(their_rows, frames, frame_size)
    )


def _open(path: Path, other_name: str, conventions: Conventions) -> _Side:
    source = path
    if path.is_dir() and len(names := vipe_names(path)) > 1:
        if other_name not in names:
            raise InputError(
                f"{path}: holds {len(names)} clips, and none is named {other_name!r}; "
                f"choose one, as {vipe_files(path, names[0]).pose}"
            )
        source = vipe_files(path, other_name).pose
    stored = open_geometry(source, conventions)
    note_remarks(stored)
    is_numbered = stored.frames is not None or declared_positions(stored, conventions) is not None
    return _Side(path, stored, conventions, *rows_and_frames(stored, None, conventions), is_numbered)


def _match(ours: _Side, theirs: _Side) -> tuple[np.ndarray, np.ndarray]:
    """Return the entries of each side that belong together."""
    if ours.is_numbered or theirs.is_numbered:
        numbered, other = (ours, theirs) if ours.is_numbered else (theirs, ours)
        # A side with a row for every frame ends within one step of the other side's last frame.
        beyond = len(other.frames) - 1 - numbered.frames[-1]
        if other.is_numbered or 0 <= beyond < np.diff(numbered.frames).max(initial=1):
            return _by_number(ours, ours.frames, theirs, theirs.frames)
    elif ours.stored.format.startswith("TUM") and theirs.stored.format.startswith("TUM"):
        return _by_time(ours, theirs)
    if len(ours.rows) != len(theirs.rows):
        if ours.stored.numbers is not None and theirs.stored.numbers is not None:
            return _by_number(ours, ours.stored.numbers, theirs, theirs.stored.numbers)
        raise InputError(
            f"{ours.path}: has {len(ours.rows)} poses, but {theirs.path} has {len(theirs.rows)}; without "
            "time stamps or frame numbers they must match row for row, or add --conventions frame-step=N"
        )
    return np.arange(len(ours.rows)), np.arange(len(ours.rows))


def _by_number(
    ours: _Side, our_numbers: np.ndarray, theirs: _Side, their_numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if len(missing := np.setdiff1d(our_numbers, their_numbers)):
        raise InputError(
            f"{theirs.path}: lacks {len(missing)} of the frames in {ours.path}, the first being "
            f"{missing[0]}; the reference must cover every predicted frame"
        )
    return np.arange(len(our_numbers)), np.searchsorted(their_numbers, our_numbers)


def _by_time(ours: _Side, theirs: _Side) -> tuple[np.ndarray, np.ndarray]:
    """Associate as evo does: each stamp of the shorter side takes its nearest on the other."""
    from evo.core.sync import matching_time_indices

    first, second = ours.stored.stamps, theirs.stored.stamps
    assert first is not None and second is not None
    if len(second) > len(first):
        our_rows, their_rows = matching_time_indices(first, second, _MAX_STAMP_GAP)
    else:
        their_rows, our_rows = matching_time_indices(second, first, _MAX_STAMP_GAP)
    shorter, longer = sorted((theirs, ours), key=lambda side: len(side.rows))
    matched = (
        f"{shorter.path}: {len(our_rows)} of {len(shorter.rows)} poses match a time stamp in {longer.path} "
        f"within {_MAX_STAMP_GAP} s"
    )
    if len(our_rows) < _MIN_MATCHED_SHARE * len(shorter.rows):
        raise InputError(f"{matched}, and half must; both files must count seconds on the same clock")
    if len(our_rows) < len(shorter.rows):
        note(f"{matched}. The others are not scored.")
    return np.array(our_rows), np.array(their_rows)


def _frame_size(*sides: _Side) -> Size | None:
    """Return the video's declared size, or else its shape as the maps of an uncropped side show it."""
    if declared := next(filter(None, (side.conventions.frame_size for side in sides)), None):
        return parse_size(declared)
    cropped = [
        side for side in sides if side.stored.preprocessing or side.conventions.covers == "centre-crop"
    ]
    if not cropped:
        return None
    samples = [side.scene(_FIRST_ROW, _FIRST_ROW, None) for side in sides]
    for side, sample in zip(sides, samples, strict=True):
        if sample.size and sample.coverage is None and not any(side is other for other in cropped):
            return sample.size
    if len(sizes := {sample.size for sample in samples}) > 1 and None not in sizes:
        raise InputError(
            f"{cropped[0].path}: {cropped[0].stored.format} may crop the frames, and the other side does "
            "not show their shape; add --conventions frame-size=HEIGHTxWIDTH with the size of the video"
        )
    return None
