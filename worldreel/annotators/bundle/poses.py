"""From tracks to cameras: a camera that only turns, or else one that travels."""

from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle.adjustment import (
    Model,
    Sightings,
    adjust,
    noise_level,
    pixel_rays,
    robust_cost,
    track_errors,
    triangulated,
    world_points,
)
from worldreel.annotators.bundle.tracking import MIN_TRACKS
from worldreel.scene.cameras import pinhole, pose_matrix

_STARTS = 3
_START_TRACKS = 200  # A view. Starts are compared on these few, and the best is refined on all.
_INLIER = 4  # Times the noise level.
_NO_PARALLAX = 0.1  # Pixels.
_PARALLAX_GAIN = 2.5  # A track shows parallax if depth cuts its error by this factor.
_MIN_PARALLAX_SHARE = 0.3  # Below this, what seems parallax is as likely one moving object.
_MAX_NOISE = 1.5  # Pixels.


@dataclass(frozen=True)
class Solution:
    camera_to_world: np.ndarray  # (N, 4, 4)
    focal: float
    points: np.ndarray  # (P, 4) homogeneous; NaN for tracks that move or are seen once
    noise: float  # Pixels.
    has_parallax: bool


def solve_cameras(table: np.ndarray, focal_guess: float) -> Solution:
    """Cameras for (P, N, 2) track pixels, which count from the image's centre and are NaN where unseen."""
    seen = Sightings.of(table, focal_guess)
    few = _thinned(table)
    turning = adjust(Sightings.of(few, focal_guess), _chained_turns(few, focal_guess), 12, turning_only=True)
    model = Model(turning.camera_to_world, turning.focal, np.zeros(len(table)))
    errors, has_parallax = track_errors(seen, model), False
    if _share(seen, errors > _NO_PARALLAX) > _MIN_PARALLAX_SHARE:
        start = _best_start(few, focal_guess)
        travelling = adjust(seen, triangulated(seen, start.camera_to_world, start.focal), 15)
        lower = track_errors(seen, travelling)
        needs_depth = errors > _PARALLAX_GAIN * np.maximum(lower, noise_level(seen, lower))
        if _share(seen, needs_depth & _static(seen, lower)) > _MIN_PARALLAX_SHARE:
            model, errors, has_parallax = travelling, lower, True
    if not has_parallax:
        model = adjust(seen, model, 8, turning_only=True)
        errors = track_errors(seen, model)
    noise, static = noise_level(seen, errors), _static(seen, errors)
    in_view = np.isfinite(table[static, :, 0])
    if noise > _MAX_NOISE or (in_view[:, 1:] & in_view[:, :-1]).sum(axis=0).min() < MIN_TRACKS:
        raise Unsolved("no rigid scene explains the motion")
    points = np.where(static[:, None], world_points(seen, model), np.nan)
    return Solution(model.camera_to_world, model.focal, points, noise, has_parallax)


def _share(seen: Sightings, chosen: np.ndarray) -> float:
    return seen.counts[chosen].sum() / seen.counts.sum()


def _static(seen: Sightings, errors: np.ndarray) -> np.ndarray:
    return (seen.counts > 0) & (errors < _INLIER * noise_level(seen, errors))


def _thinned(table: np.ndarray) -> np.ndarray:
    """A fair draw of the tracks, which leaves enough between any two neighbouring views."""
    visible = np.isfinite(table[..., 0])
    order = np.random.default_rng(0).permutation(len(table))
    spans = (visible[:, 1:] & visible[:, :-1])[order]
    return table[order[(spans & (spans.cumsum(axis=0) <= _START_TRACKS)).any(axis=1)]]


def _shared(table: np.ndarray, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    both = np.isfinite(table[:, first, 0] + table[:, second, 0])
    return table[both, first], table[both, second]


def _turn(first: np.ndarray, second: np.ndarray, focal: float) -> tuple[np.ndarray, float]:
    """The rotation that takes the second view's rays to the first's, and the median angle it leaves."""
    rays = [pixel_rays(pixels, focal) for pixels in (first, second)]
    target, source = (ray / np.linalg.norm(ray, axis=1, keepdims=True) for ray in rays)
    weights = np.ones(len(first))
    for _ in range(6):
        left, _, right = np.linalg.svd((target.T * weights) @ source)
        rotation = left * (1, 1, np.linalg.det(left @ right)) @ right
        misses = np.linalg.norm(target - source @ rotation.T, axis=1)
        weights = 1 / (misses**2 + np.median(misses) ** 2 + 1e-12)
    return rotation, float(np.median(misses))


def _chained_turns(table: np.ndarray, focal: float) -> Model:
    rotations = [np.eye(3)]
    for view in range(1, table.shape[1]):
        rotations.append(rotations[-1] @ _turn(*_shared(table, view - 1, view), focal)[0])
    return Model(pose_matrix(np.array(rotations), np.zeros((len(rotations), 3))), focal, np.zeros(len(table)))


def _best_start(table: np.ndarray, focal: float) -> Model:
    """Two views can be misled by a plane or a moving object, so several pairs are tried against all views."""
    seen = Sightings.of(table, focal)
    grown = [_grow(table, *pair, focal) for pair in _start_pairs(table, focal)]
    models = [adjust(seen, model, 8) for model in (*grown, _before_a_wall(table, focal)) if model]
    errors = [track_errors(seen, model) for model in models]
    noise = min(noise_level(seen, each) for each in errors)
    return models[int(np.argmin([robust_cost(seen, each, noise) for each in errors]))]


def _before_a_wall(table: np.ndarray, focal: float) -> Model:
    """The cameras if all were equally far: a start for flat scenes, which two views leave ambiguous."""
    cameras = [np.eye(4)]
    for view in range(1, table.shape[1]):
        before, after = _shared(table, view - 1, view)
        points = np.column_stack([pixel_rays(before, focal), np.ones(len(before))])
        cameras.append(cameras[-1] @ _resect(points, after, focal, np.eye(4)))
    return triangulated(Sightings.of(table, focal), np.array(cameras), focal)


def _start_pairs(table: np.ndarray, focal: float) -> list[tuple[int, int]]:
    """In each part of the clip, the pair with the most parallax among those that share many tracks."""
    visible = np.isfinite(table[..., 0]).astype(float)
    shared, views = visible.T @ visible, table.shape[1]
    pairs = []
    for part in np.array_split(np.arange(views), min(_STARTS, views)):
        candidates = []
        for first in part[:: max(1, len(part) // 3)].tolist():
            enough = max(0.45 * shared[first, first], MIN_TRACKS)
            linked = np.flatnonzero(shared[first] >= enough).tolist()
            candidates += [(min(first, end), max(first, end)) for end in linked[:1] + linked[-1:]]
        fresh = [pair for pair in candidates if pair[0] < pair[1] and pair not in pairs]
        if fresh:
            pairs.append(max(fresh, key=lambda pair: _turn(*_shared(table, *pair), focal)[1]))
    return pairs


def _grow(table: np.ndarray, first: int, second: int, focal_guess: float) -> Model | None:
    """Solve two views, then add the others: those between them first, and then outwards."""
    relative = _two_view_pose(*_shared(table, first, second), focal_guess)
    if relative is None:
        return None
    views = table.shape[1]
    cameras, focal = np.tile(np.eye(4), (views, 1, 1)), focal_guess
    cameras[second] = relative
    known, adjusted = [first, second], 2
    waiting = sorted({*range(views)} - {*known}, key=lambda view: (max(first - view, view - second, 0), view))
    for view in waiting:
        seen = Sightings.of(table[:, known], focal_guess)
        model = triangulated(seen, cameras[known], focal)
        if not first < view < second and len(known) >= 1.3 * adjusted:
            model, adjusted = adjust(seen, model, 4), len(known)
            cameras[known], focal = model.camera_to_world, model.focal
        usable = _static(seen, track_errors(seen, model)) & np.isfinite(table[:, view, 0])
        if usable.sum() < MIN_TRACKS:
            return None
        neighbour = cameras[view + 1 if view < first else view - 1]
        cameras[view] = _resect(world_points(seen, model)[usable], table[usable, view], focal, neighbour)
        known = sorted([*known, view])
    return triangulated(Sightings.of(table, focal_guess), cameras, focal)


def _two_view_pose(first: np.ndarray, second: np.ndarray, focal: float) -> np.ndarray | None:
    """The second camera in the first one's world."""
    intrinsics = pinhole(focal, focal, 0, 0)
    essential, inliers = cv2.findEssentialMat(first, second, intrinsics, cv2.USAC_ACCURATE, 0.999, 0.7, 300)
    if essential is None:
        return None
    _, rotation, translation, *_ = cv2.recoverPose(
        essential[:3], first, second, intrinsics, distanceThresh=1e6, mask=inliers
    )
    return np.linalg.inv(pose_matrix(rotation, translation.ravel()))


def _resect(points: np.ndarray, pixels: np.ndarray, focal: float, start: np.ndarray) -> np.ndarray:
    """The camera near `start` that sees homogeneous points at these pixels."""
    floor = 1e-3 * np.median(points[:, 3]) + 1e-9  # OpenCV takes no points at infinity.
    local = points @ np.linalg.inv(start).T
    finite = local[:, :3] / np.maximum(local[:, 3:], floor)
    intrinsics, undistorted = pinhole(focal, focal, 0, 0), np.zeros(4)
    turn: np.ndarray = np.zeros((3, 1))
    shift: np.ndarray = np.zeros((3, 1))
    kept = np.ones(len(points), bool)
    for _ in range(3):
        turn, shift = cv2.solvePnPRefineLM(finite[kept], pixels[kept], intrinsics, undistorted, turn, shift)
        projected = cv2.projectPoints(finite, turn, shift, intrinsics, undistorted)[0].reshape(-1, 2)
        misses = np.linalg.norm(projected - pixels, axis=1)
        kept = misses <= 2 * np.median(misses)
    return start @ np.linalg.inv(pose_matrix(cv2.Rodrigues(turn)[0], shift.ravel()))
