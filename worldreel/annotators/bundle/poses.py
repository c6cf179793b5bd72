"""From the tracks of a segment to a camera for each of its frames."""

from dataclasses import dataclass

import numpy as np

from worldreel.annotators.bundle.adjustment import CameraModel, adjust
from worldreel.annotators.bundle.projection import (
    Observations,
    Residuals,
    RigidFit,
    pixel_rays,
    triangulated,
    world_points,
)
from worldreel.annotators.bundle.resection import fit_rotation, resect
from worldreel.annotators.bundle.segments import Segment
from worldreel.annotators.bundle.selection import select_model
from worldreel.scene.cameras import pose_matrix

_FOCAL_GUESS = 0.85  # Of the frame's geometric mean side: 72 degrees across a 3:2 frame.
_MIN_POINTS = 6


@dataclass(frozen=True)
class SolvedSegment:
    camera_to_world: np.ndarray  # (N, 4, 4)
    focals: np.ndarray  # (N, 2) as fx, fy
    points: np.ndarray  # (P, 4) homogeneous; NaN for tracks that move
    noise: float  # Pixels.
    travels: bool  # Otherwise all centres coincide, and all points are at infinity.


def solve_cameras(segment: Segment, focal: float | None = None) -> SolvedSegment:
    """A camera for each frame. `focal`, if it is known, is the first frame's fx in pixels."""
    guess = focal or _FOCAL_GUESS * np.sqrt(segment.images[0].size)
    table = segment.table[:, segment.keyframes]
    motion = np.sqrt(np.nanmedian((np.diff(table, axis=1) ** 2).sum(axis=2), axis=0).sum()) + 1
    chosen = select_model(table, CameraModel(guess, motion, free_focal=focal is None))
    seen, model = Observations.of(table), chosen.model
    fit = adjust(seen, triangulated(seen, chosen.fit.camera_to_world, chosen.fit.focals), model, 25)
    residuals = Residuals.of(seen, fit)
    points = np.where(residuals.is_static[:, None], world_points(seen, fit), np.nan)
    cameras, focals = _on_all_frames(segment, fit, points, model.travels)
    return SolvedSegment(cameras, focals, points, residuals.noise, model.travels)


def _on_all_frames(
    segment: Segment, fit: RigidFit, points: np.ndarray, travels: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Cameras and focal lengths, with the frames between keyframes placed among the static points."""
    frames = np.arange(len(segment.images))
    focals = np.column_stack([np.interp(frames, segment.keyframes, axis) for axis in fit.focals.T])
    cameras = fit.camera_to_world[np.searchsorted(segment.keyframes, frames, "right") - 1]
    for frame in np.setdiff1d(frames, segment.keyframes):
        usable = np.isfinite(points[:, 3] + segment.table[:, frame, 0])
        pixels = segment.table[usable, frame]
        if len(pixels) < _MIN_POINTS:
            continue
        if travels:
            cameras[frame] = resect(points[usable], pixels, focals[frame], cameras[frame])
        else:
            rotation = fit_rotation(points[usable, :3], pixel_rays(pixels, focals[frame]))[0]
            cameras[frame] = pose_matrix(rotation, np.zeros(3))
    return cameras, focals
