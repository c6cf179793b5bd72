"""The camera path that a model was asked to follow."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.conversion import convert_rows
from worldreel.formats.reading import GeometrySource, note_remarks, open_geometry
from worldreel.formats.stored import Size, StoredGeometry
from worldreel.formats.timing import ambiguous_rows, declared_positions
from worldreel.media.format import Window
from worldreel.plumbing.files import write_text
from worldreel.scene.cameras import from_first_camera, pose_matrix

_USUAL_FOCAL = 0.5  # Frame widths; what paths that are drawn by hand give.


@dataclass(frozen=True)
class RequestedPath:
    camera_to_world: np.ndarray  # (T, 4, 4), one for each frame, relative to the first
    focal: float | None = None  # Of the first frame, in frame widths.
    vertical_focal: float | None = (
        None  # In frame heights. In stretched frames, it does not follow from `focal`.
    )

    def through(self, window: Window, frame_size: Size) -> RequestedPath:
        """Return the path of the clip that `window` cuts out of frames of `frame_size`."""
        return RequestedPath(
            from_first_camera(self.camera_to_world[window.source_frames]),
            self.focal and self.focal * frame_size[1] / window.crop.width,
            self.vertical_focal and self.vertical_focal * frame_size[0] / window.crop.height,
        )


def read_requested_path(
    source: GeometrySource, frame_count: int, frame_size: Size, conventions: Conventions = UNDECLARED
) -> RequestedPath:
    """Return the path for a clip of `frame_count` frames of (height, width) `frame_size`."""
    stored = open_geometry(source, conventions)
    if stored.poses is None:
        raise InputError(f"{stored.source}: holds no camera poses, so it cannot be a requested path")
    note_remarks(stored)
    stored, rows = replace(stored, may_be_mirrored=True), np.arange(stored.count)
    cameras = replace(stored, intrinsics=None, read_maps=lambda rows: {})
    poses = convert_rows(cameras, rows, rows, frame_size, conventions).arrays["camera_to_world"]
    positions = _positions(stored, frame_count, conventions)
    if positions[0] > 0 or positions[-1] < frame_count - 1:
        raise InputError(
            f"{stored.source}: its poses run from frame {positions[0]:g} to {positions[-1]:g}, but the "
            f"clip has frames 0 to {frame_count - 1}; give a path for all of it, or add --conventions spread"
        )
    if len(poses) > 1:
        frames = np.arange(frame_count)
        rotations = Slerp(positions, Rotation.from_matrix(poses[:, :3, :3]))(frames)
        poses = pose_matrix(
            rotations.as_matrix(), make_interp_spline(positions, poses[:, :3, 3], k=1)(frames)
        )
    first_row = np.abs(positions).argmin(keepdims=True)
    return RequestedPath(from_first_camera(poses), *_focals(stored, first_row, frame_size, conventions))


def write_requested_path(path: Path, requested: RequestedPath, frame_size: Size, fps: float) -> None:
    """Write RealEstate10K's text, with a row for each frame."""
    focal = requested.focal or _USUAL_FOCAL
    lens = focal, requested.vertical_focal or focal * frame_size[1] / frame_size[0], 0.5, 0.5, 0, 0
    lines = [
        " ".join([str(round(frame * 1e6 / fps)), *(f"{value:.9f}" for value in (*lens, *pose[:3].ravel()))])
        for frame, pose in enumerate(np.linalg.inv(requested.camera_to_world))
    ]
    write_text(path, "\n".join(["worldreel", *lines, ""]))  # Models skip the first line, a video's address.


def _positions(stored: StoredGeometry, frame_count: int, conventions: Conventions) -> np.ndarray:
    """Return each row's place in the clip, in frames."""
    if (positions := declared_positions(stored, conventions)) is not None:
        return positions
    if stored.frames is not None and not conventions.spread:
        return stored.frames
    if stored.count in (1, frame_count) or frame_count == 1:
        return np.arange(stored.count)
    # One stamp on every row marks a path that was drawn for the whole of a clip of any length.
    is_drawn = stored.stamps is not None and not np.ptp(stored.stamps)
    if stored.count > frame_count and not (is_drawn or conventions.spread):
        raise ambiguous_rows(stored, frame_count)
    clocks = stored.frames, stored.numbers, stored.stamps, np.arange(stored.count)
    times = next(clock for clock in clocks if clock is not None and (np.diff(clock) > 0).all())
    return (times - times[0]) / (times[-1] - times[0]) * (frame_count - 1)


def _focals(
    stored: StoredGeometry, row: np.ndarray, frame_size: Size, conventions: Conventions
) -> list[float]:
    """Return fx in frame widths and fy in frame heights, or nothing."""
    if stored.intrinsics is None:
        return []
    scene = convert_rows(stored, row, row, frame_size, conventions)
    covered = 1 if scene.coverage is None else scene.coverage[2:] - scene.coverage[:2]
    fx, fy = np.abs(scene.arrays["intrinsics"][0].diagonal()[:2])
    return (np.array([fy, fx]) * covered / (scene.size or frame_size))[::-1].tolist()
