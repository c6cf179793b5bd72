"""A whole clip, solved in stretches of bounded length that share a view with their neighbours."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.dense import Survey, depth_and_mask
from worldreel.annotators.bundle.poses import solve_cameras
from worldreel.annotators.bundle.tracking import View, track, track_table
from worldreel.flow.dis import to_grey, working_size
from worldreel.media.format import Crop
from worldreel.media.resize import resize_image
from worldreel.scene import Scene
from worldreel.scene.cameras import centred_pinhole, crop_intrinsics, from_first_camera

_TRACKING_SIDE = 360
_MAP_SIDE = 160
_FOCAL_GUESS = 0.9  # Of the frame's geometric mean side: 68 degrees across a 3:2 frame.
_MIN_TOLERANCE = 0.6  # Pixels of the maps.
_STRETCH_VIEWS = 40


def reconstruct(video: Iterable[np.ndarray], frames: Sequence[int]) -> Scene:
    """The scene on some rising `frames` of RGB video, in units of about the first view's median depth."""
    wanted = {int(frame) for frame in frames}
    first, last = min(wanted), max(wanted)
    if first == last:
        raise Unsolved("one frame shows no motion")
    images = (to_grey(rgb, working_size(rgb.shape, _TRACKING_SIDE)) for rgb in islice(video, first, last + 1))
    rows: dict[int, tuple[np.ndarray, ...]] = {}
    joint = np.eye(4), np.zeros(0, int), np.zeros(0)
    for views in _stretches(track(images, wanted, first)):
        survey, tracks = _survey(views)
        survey = _continuing(survey, tracks, *joint)
        joint = survey.camera_to_world[-1], tracks, _inverse_depths(survey, -1)
        for index, view in enumerate(views):
            if view.frame in wanted and view.frame not in rows:
                rows[view.frame] = (
                    survey.camera_to_world[index],
                    survey.intrinsics,
                    *depth_and_mask(survey, index),
                )
    cameras, intrinsics, depth, moving = map(np.stack, zip(*rows.values(), strict=True))
    return Scene(np.array(list(rows)), from_first_camera(cameras), depth, intrinsics, dynamic_mask=moving)


def _stretches(views: Iterator[View]) -> Iterator[list[View]]:
    """Looks half a stretch ahead, so that the last one is never too short to solve."""
    held: list[View] = []
    for view in views:
        held.append(view)
        if len(held) > 1.5 * _STRETCH_VIEWS:
            yield held[:_STRETCH_VIEWS]
            held = held[_STRETCH_VIEWS - 1 :]
    if len(held) > 1:
        yield held


def _survey(views: list[View]) -> tuple[Survey, np.ndarray]:
    """The solved views at the size of the maps, and the track ids of their static points."""
    tracked = views[0].image.shape
    size = working_size(tracked, _MAP_SIDE)
    tracks, table = track_table(views)
    solution = solve_cameras(table, _FOCAL_GUESS * np.sqrt(views[0].image.size))
    static = np.isfinite(solution.points[:, 3])
    survey = Survey(
        [resize_image(view.image, size) for view in views],
        crop_intrinsics(centred_pinhole(solution.focal, tracked), Crop(0, 0, *tracked), size),
        solution.camera_to_world,
        solution.points[static],
        np.isfinite(table[static, :, 0]),
        max(_MIN_TOLERANCE, 4 * solution.noise * size[0] / tracked[0]),
        solution.has_parallax,
    )
    return survey, tracks[static]


def _inverse_depths(survey: Survey, view: int) -> np.ndarray:
    """Of every static point; 0 where the view does not see it."""
    seen = survey.points @ survey.projection(view).T
    return np.where(survey.visible[:, view], seen[:, 3] / seen[:, 2], 0)


def _continuing(
    survey: Survey, tracks: np.ndarray, camera: np.ndarray, known_tracks: np.ndarray, known: np.ndarray
) -> Survey:
    """Moved to start at `camera`, and scaled to agree with the inverse depths `known` from there."""
    own = _inverse_depths(survey, 0)
    _, ours, theirs = np.intersect1d(tracks[own > 0], known_tracks[known > 0], return_indices=True)
    if len(ours):
        scale = np.median(own[own > 0][ours] / known[known > 0][theirs])
    else:  # Nothing links the scales at the start, or after a stretch without parallax.
        scale = np.median(own[own > 0]) if (own > 0).any() else 1
    move = camera @ np.diag([1, 1, 1, 1 / scale]) @ np.linalg.inv(survey.camera_to_world[0])
    cameras = move @ survey.camera_to_world @ np.diag([1, 1, 1, scale])
    return replace(survey, camera_to_world=cameras, points=survey.points @ move.T)
