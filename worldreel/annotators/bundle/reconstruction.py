"""A whole clip: its solved segments, joined in one world and one scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from worldreel.annotators.bundle.dense import PosedViews, depth_and_mask
from worldreel.annotators.bundle.poses import SolvedSegment, solve_cameras
from worldreel.annotators.bundle.segments import Segment, tracked_segments
from worldreel.flow.dis import working_size
from worldreel.media.format import Crop
from worldreel.media.resize import resize_image
from worldreel.scene import Scene
from worldreel.scene.cameras import crop_intrinsics, from_first_camera, pinhole

_MAP_SIDE = 160
_MIN_TOLERANCE = 0.6  # Pixels of the maps.


@dataclass(frozen=True)
class _Joint:
    """The frame that one segment hands to the next."""

    camera_to_world: np.ndarray
    tracks: np.ndarray
    inverse_depths: np.ndarray


def reconstruct(
    video: Iterable[np.ndarray],
    frames: Sequence[int],
    focal: float | None = None,
    size: tuple[int, int] | None = None,
) -> Scene:
    """The scene on some rising `frames` of RGB video, in units of about the first view's median depth.

    `focal` is the first frame's fx in frame widths, if it is known. Given a `size`, the scene has no maps,
    and its intrinsics are in pixels of that size.
    """
    wanted = {int(frame) for frame in frames}
    rows: dict[int, tuple[np.ndarray, ...]] = {}
    joint = _Joint(np.eye(4), np.zeros(0, int), np.zeros(0))
    for segment in tracked_segments(islice(video, min(wanted), max(wanted) + 1), min(wanted)):
        tracked = segment.images[0].shape
        solved = _joined(segment, solve_cameras(segment, focal and focal * tracked[1]), joint)
        joint = _Joint(solved.camera_to_world[-1], segment.tracks, _inverse_depths(segment, solved, -1))
        focal = focal and solved.focals[-1, 0] / tracked[1]
        indices = [
            index for index in range(len(segment.images)) if segment.first + index in wanted - rows.keys()
        ]
        intrinsics = _intrinsics(solved, tracked, size or working_size(tracked, _MAP_SIDE))
        views = None if size else _posed_views(segment, solved, intrinsics)
        for index in indices:
            maps = depth_and_mask(views, index) if views else ()
            rows[segment.first + index] = solved.camera_to_world[index], intrinsics[index], *maps
    cameras, *parts = map(np.stack, zip(*rows.values(), strict=True))
    named = dict(zip(("intrinsics", "depth", "dynamic_mask"), parts, strict=False))
    return Scene(np.array(list(rows)), from_first_camera(cameras), **named)


def _intrinsics(solved: SolvedSegment, tracked: tuple[int, ...], size: tuple[int, int]) -> np.ndarray:
    centred = pinhole(solved.focals[:, 0], solved.focals[:, 1], (tracked[1] - 1) / 2, (tracked[0] - 1) / 2)
    return crop_intrinsics(centred, Crop(0, 0, *tracked), size)


def _posed_views(segment: Segment, solved: SolvedSegment, intrinsics: np.ndarray) -> PosedViews:
    tracked = segment.images[0].shape
    size, static = working_size(tracked, _MAP_SIDE), np.isfinite(solved.points[:, 3])
    return PosedViews(
        [resize_image(image, size) for image in segment.images],
        intrinsics,
        solved.camera_to_world,
        solved.points[static],
        np.isfinite(segment.table[static, :, 0]),
        max(_MIN_TOLERANCE, 4 * solved.noise * size[0] / tracked[0]),
        solved.travels,
    )


def _inverse_depths(segment: Segment, solved: SolvedSegment, index: int) -> np.ndarray:
    """Of every track in one frame; 0 where it moves, or the frame does not show it."""
    local = solved.points @ np.linalg.inv(solved.camera_to_world[index]).T
    return np.where(np.isfinite(local[:, 3] + segment.table[:, index, 0]), local[:, 3] / local[:, 2], 0)


def _joined(segment: Segment, solved: SolvedSegment, joint: _Joint) -> SolvedSegment:
    """Moved to start at the joint's camera, and scaled to agree with the depths that it saw."""
    new, known = _inverse_depths(segment, solved, 0), joint.inverse_depths
    _, ours, theirs = np.intersect1d(segment.tracks[new > 0], joint.tracks[known > 0], return_indices=True)
    if len(ours):
        scale = np.median(new[new > 0][ours] / known[known > 0][theirs])
    else:  # Nothing links the scales at the start, or after a segment without travel.
        scale = np.median(new[new > 0]) if (new > 0).any() else 1
    move = joint.camera_to_world @ np.diag([1, 1, 1, 1 / scale]) @ np.linalg.inv(solved.camera_to_world[0])
    cameras = move @ solved.camera_to_world @ np.diag([1, 1, 1, scale])
    return replace(solved, camera_to_world=cameras, points=solved.points @ move.T)
