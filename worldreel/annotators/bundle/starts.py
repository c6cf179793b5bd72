"""First guesses at the cameras, for the adjustment to refine. Each takes (P, N, 2) track pixels."""

from collections.abc import Iterator

import cv2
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
from worldreel.scene.cameras import pose_matrix

_PAIRS = 3
_MIN_POINTS = 8
_GROUP_TOLERANCE = 2.0  # Pixels.


def turning_start(table: np.ndarray, focals: np.ndarray) -> RigidFit:
    """A camera that stays in place, with the turns between neighbouring views chained."""
    rotations = [np.eye(3)]
    for view in range(1, table.shape[1]):
        rotations.append(rotations[-1] @ _turn(table, view - 1, view, focals)[0])
    cameras = pose_matrix(np.array(rotations), np.zeros((len(rotations), 3)))
    return RigidFit(cameras, np.tile(focals, (len(cameras), 1)), np.zeros(len(table)))


def travelling_starts(table: np.ndarray, model: CameraModel) -> Iterator[RigidFit]:
    """Several, because two views can be misled by a plane or by a moving object."""
    yield _before_a_wall(table, model.guess)
    for pair in _start_pairs(table, model.guess):
        if grown := _grow(table, *pair, model):
            yield grown


def without_main_motion(table: np.ndarray) -> np.ndarray | None:
    """The tracks outside the largest group that moves as one, such as a person; None if too few."""
    both = np.isfinite(table[:, 1:, 0] + table[:, :-1, 0])
    votes = np.zeros(len(table))
    for view, shared in enumerate(both.T):
        inliers = cv2.estimateAffine2D(
            *_shared(table, view, view + 1), ransacReprojThreshold=_GROUP_TOLERANCE
        )[1]
        votes[shared] += 2.0 * inliers.ravel() - 1
    others = votes < 0
    return table[others] if both[others].sum(axis=0).min() >= 2 * _MIN_POINTS else None


def _shared(table: np.ndarray, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    both = np.isfinite(table[:, first, 0] + table[:, second, 0])
    return table[both, first], table[both, second]


def _turn(table: np.ndarray, first: int, second: int, focals: np.ndarray) -> tuple[np.ndarray, float]:
    return fit_rotation(*(pixel_rays(pixels, focals) for pixels in _shared(table, first, second)))


def _before_a_wall(table: np.ndarray, focals: np.ndarray) -> RigidFit:
    """The cameras if all were equally far: a start for flat scenes, which two views leave ambiguous."""
    cameras = [np.eye(4)]
    for view in range(1, table.shape[1]):
        before, after = _shared(table, view - 1, view)
        points = np.column_stack([pixel_rays(before, focals), np.ones(len(before))])
        cameras.append(cameras[-1] @ resect(points, after, focals, np.eye(4)))
    return triangulated(Observations.of(table), np.array(cameras), np.tile(focals, (len(cameras), 1)))


def _start_pairs(table: np.ndarray, focals: np.ndarray) -> list[tuple[int, int]]:
    """In each part of the clip, the pair with the most parallax among those that share many tracks."""
    visible = np.isfinite(table[..., 0]).astype(float)
    shared, views = visible.T @ visible, table.shape[1]
    pairs = []
    for part in np.array_split(np.arange(views), min(_PAIRS, views)):
        candidates = []
        for first in part[:: max(1, len(part) // 3)].tolist():
            enough = max(0.45 * shared[first, first], _MIN_POINTS)
            linked = np.flatnonzero(shared[first] >= enough).tolist()
            candidates += [(min(first, end), max(first, end)) for end in linked[:1] + linked[-1:]]
        fresh = [pair for pair in candidates if pair[0] < pair[1] and pair not in pairs]
        if fresh:
            pairs.append(max(fresh, key=lambda pair: _turn(table, pair[0], pair[1], focals)[1]))
    return pairs


def _grow(table: np.ndarray, first: int, second: int, model: CameraModel) -> RigidFit | None:
    """Solve two views, then add the others: those between them first, and then outwards."""
    guess = model.guess
    before, after = _shared(table, first, second)
    relative = _two_view_pose(before / guess, after / guess, 1 / guess[0])
    if relative is None:
        return None
    views = table.shape[1]
    cameras, focals = np.tile(np.eye(4), (views, 1, 1)), np.tile(guess, (views, 1))
    cameras[second] = relative
    known, adjusted = [first, second], 2
    waiting = sorted({*range(views)} - {*known}, key=lambda view: (max(first - view, view - second, 0), view))
    for view in waiting:
        seen = Observations.of(table[:, known])
        fit = triangulated(seen, cameras[known], focals[known])
        if not first < view < second and len(known) >= 1.3 * adjusted:
            fit, adjusted = adjust(seen, fit, model, 4), len(known)
            cameras[known], focals[:] = fit.camera_to_world, fit.focals[0]
        usable = Residuals.of(seen, fit).is_static & np.isfinite(table[:, view, 0])
        if usable.sum() < _MIN_POINTS:
            return None
        neighbour = cameras[view + 1 if view < first else view - 1]
        cameras[view] = resect(world_points(seen, fit)[usable], table[usable, view], focals[view], neighbour)
        known = sorted([*known, view])
    return triangulated(Observations.of(table), cameras, focals)


def _two_view_pose(first: np.ndarray, second: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The second camera in the first one's world, from points on the two planes z = 1."""
    essential, inliers = cv2.findEssentialMat(
        first, second, np.eye(3), cv2.USAC_ACCURATE, 0.999, tolerance, 300
    )
    if essential is None:
        return None
    _, rotation, translation, *_ = cv2.recoverPose(
        essential[:3], first, second, np.eye(3), distanceThresh=1e6, mask=inliers
    )
    return np.linalg.inv(pose_matrix(rotation, translation.ravel()))
