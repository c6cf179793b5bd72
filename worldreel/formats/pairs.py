"""A prediction and its reference, each in any accepted format, brought onto the same frames."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.errors import Faults, InputError
from worldreel.formats.trajectories import Trajectory, read_trajectory
from worldreel.formats.vipe import read_vipe, vipe_frames, vipe_names
from worldreel.plumbing.npz import read_arrays
from worldreel.scene import Scene

_MAX_STAMP_GAP = 0.01  # Seconds; evo's default.


@dataclass(frozen=True)
class _VipeClip:
    """Not read yet: ViPE writes every frame, and the other side may need few of them."""

    folder: Path
    name: str
    frames: np.ndarray

    def on_frames(self, frames: np.ndarray) -> Scene:
        return read_vipe(self.folder, self.name, frames.tolist())


_Side = Scene | _VipeClip | Trajectory


def read_pair(predicted: Path, reference: Path) -> tuple[Scene, Scene]:
    """Each path is a scene file, ViPE's folder or one of its `pose/NAME.npz`, or TUM or KITTI text.

    Scenes are matched by frame number, two TUM files by time, and anything else by row.
    """
    faults, sides = Faults(), []
    for path, other in (predicted, reference), (reference, predicted):
        with faults.collect():
            sides.append(_open(path, other.stem))
    faults.raise_if_any()
    ours, theirs = sides
    if not isinstance(ours, Trajectory) and not isinstance(theirs, Trajectory):
        if len(missing := np.setdiff1d(ours.frames, theirs.frames)):
            raise InputError(
                f"{reference}: lacks {len(missing)} of the frames in {predicted}, the first being "
                f"{missing[0]}; the reference must cover every predicted frame"
            )
        return ours.on_frames(ours.frames), theirs.on_frames(ours.frames)
    first, second = _whole(ours), _whole(theirs)
    stamps = [side.stamps for side in sides if isinstance(side, Trajectory) and side.stamps is not None]
    if len(stamps) == 2:
        our_rows, their_rows = _rows_by_time(*stamps)
        if not our_rows:
            raise InputError(
                f"{predicted}: no time stamp is within {_MAX_STAMP_GAP} s of one in {reference}; "
                "both must count seconds on the same clock"
            )
        frames = np.arange(len(our_rows))
        return (
            Scene(frames, first.arrays["camera_to_world"][our_rows]),
            Scene(frames, second.arrays["camera_to_world"][their_rows]),
        )
    if len(first.frames) != len(second.frames):
        raise InputError(
            f"{predicted}: has {len(first.frames)} poses, but {reference} has {len(second.frames)}; "
            "without time stamps or frame numbers on both sides, they must match row for row"
        )
    frames = second.frames if isinstance(ours, Trajectory) else first.frames
    return replace(first, frames=frames), replace(second, frames=frames)


def _open(path: Path, other_name: str) -> _Side:
    if path.is_dir():
        name = _choose_clip(path, other_name)
        return _VipeClip(path, name, vipe_frames(path, name))
    if path.suffix.lower() != ".npz":
        return read_trajectory(path)
    parent = path.absolute().parent
    if parent.name == "pose" and not read_arrays(path, {"frames"}):
        return _VipeClip(parent.parent, path.stem, vipe_frames(parent.parent, path.stem))
    return Scene.load(path)


def _choose_clip(folder: Path, other_name: str) -> str:
    names = vipe_names(folder)
    if not names:
        raise InputError(f"{folder}: not ViPE's output, as it has no pose/NAME.npz; name a file instead")
    if len(names) > 1 and other_name not in names:
        raise InputError(
            f"{folder}: holds {len(names)} clips, and none is named {other_name!r}; "
            f"choose one, as {folder / 'pose' / names[0]}.npz"
        )
    return other_name if other_name in names else names[0]


def _whole(side: _Side) -> Scene:
    if isinstance(side, Trajectory):
        return Scene(np.arange(len(side.camera_to_world)), side.camera_to_world)
    return side.on_frames(side.frames)


def _rows_by_time(first: np.ndarray, second: np.ndarray) -> tuple[list[int], list[int]]:
    """As evo associates: each stamp of the shorter side takes its nearest on the other."""
    from evo.core.sync import matching_time_indices

    if len(second) > len(first):
        return matching_time_indices(first, second, _MAX_STAMP_GAP)
    return matching_time_indices(second, first, _MAX_STAMP_GAP)[::-1]
