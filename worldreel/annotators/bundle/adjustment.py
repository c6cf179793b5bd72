"""Robust bundle adjustment: Levenberg-Marquardt on cameras, one focal length and inverse depths.

A track's point lies on its ray in one anchor view, so it has a single unknown, and the Schur complement
that removes the points is a division. Inverse depth 0 is infinity, which covers a camera that only turns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.scene.cameras import pose_matrix

_MIN_NOISE = 0.03  # Pixels.
_FOCAL_PRIOR = 5.0  # Weight of the log focal length's distance from its guess, against one track.
_FOCAL_RANGE = 4.0  # As a factor either side of the guess.
_CONVERGED = 1e-3


@dataclass(frozen=True)
class Sightings:
    """Each track's pixel in its anchor view, and in M other views. Pixels count from the image's centre."""

    anchor: np.ndarray  # (P,) view
    anchor_pixel: np.ndarray  # (P, 2)
    track: np.ndarray  # (M,) sorted by anchor view, then by view
    view: np.ndarray  # (M,)
    pixel: np.ndarray  # (M, 2)
    counts: np.ndarray  # (P,) sightings beside the anchor
    focal_guess: float

    @classmethod
    def of(cls, table: np.ndarray, focal_guess: float) -> Self:
        """From (P, N, 2) pixels, NaN where unseen. Tracks drift, so each is anchored at its middle."""
        seen = np.isfinite(table[..., 0])
        rows, running = np.arange(len(table)), seen.cumsum(axis=1)
        anchor = (2 * running >= running[:, -1:]).argmax(axis=1)
        seen[rows, anchor] = False
        track, view = np.nonzero(seen)
        order = np.lexsort((view, anchor[track]))
        track, view = track[order], view[order]
        anchor_pixel = np.nan_to_num(table[rows, anchor])
        return cls(anchor, anchor_pixel, track, view, table[track, view], seen.sum(axis=1), focal_guess)

    def per_track(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.track, values, len(self.anchor))


@dataclass(frozen=True)
class Model:
    camera_to_world: np.ndarray  # (N, 4, 4)
    focal: float
    inverse_depth: np.ndarray  # (P,) in each track's anchor view; never negative


def triangulated(seen: Sightings, camera_to_world: np.ndarray, focal: float) -> Model:
    """These cameras, with the inverse depths that fit them best."""
    rays, offsets = _in_views(seen, Model(camera_to_world, focal, np.zeros(0)))
    observed = seen.pixel / focal
    miss, gain = (vector[:, :2] - observed * vector[:, 2:] for vector in (rays, offsets))
    inverse_depth = -seen.per_track(_dot(miss, gain)) / (seen.per_track(_dot(gain, gain)) + 1e-12)
    return Model(camera_to_world, focal, np.maximum(inverse_depth, 0))


def world_points(seen: Sightings, model: Model) -> np.ndarray:
    """(P, 4) homogeneous points, whose last entry is the inverse depth."""
    local = np.column_stack([pixel_rays(seen.anchor_pixel, model.focal), model.inverse_depth])
    return np.einsum("pij,pj->pi", model.camera_to_world[seen.anchor], local)


def track_errors(seen: Sightings, model: Model) -> np.ndarray:
    """(P,) RMS reprojection errors in pixels; 0 for a track seen once."""
    points = _points_in_views(seen, model)[0]
    residual = model.focal * points[:, :2] / points[:, 2:] - seen.pixel
    return np.sqrt(seen.per_track(_dot(residual, residual)) / np.maximum(seen.counts, 1))


def noise_level(seen: Sightings, errors: np.ndarray) -> float:
    """The error of a typical static track, even if half of them move."""
    share = np.quantile(errors, 0.35, weights=seen.counts, method="inverted_cdf")
    return max(float(share), _MIN_NOISE)


def robust_cost(seen: Sightings, errors: np.ndarray, noise: float) -> float:
    """Cauchy's loss on whole tracks, since what moves is wrong in all of its sightings."""
    return float(seen.counts @ np.log1p((errors / noise) ** 2))


def adjust(seen: Sightings, model: Model, steps: int, *, turning_only: bool = False) -> Model:
    """The first camera stays, and so do all centres and depths if `turning_only`."""
    free = np.ones((len(model.camera_to_world), 6), bool)
    free[:, 3:] = not turning_only
    free[0] = False
    unknowns = np.flatnonzero(np.append(free, True))
    errors, damping = track_errors(seen, model), 1e-4
    for _ in range(steps):
        noise = noise_level(seen, errors)
        cost = _total_cost(seen, model, errors, noise)
        system = _linearise(seen, model, 1 / (noise**2 + errors**2), turning_only)
        while True:
            trial = _stepped(seen, model, *system.solve(unknowns, damping))
            trial_errors = track_errors(seen, trial)
            gain = cost - _total_cost(seen, trial, trial_errors, noise)
            if gain > 0:
                break
            damping *= 30
            if damping > 100:
                return model
        model, errors, damping = trial, trial_errors, max(damping / 10, 1e-8)
        if gain < _CONVERGED * cost and damping < 1e-5:
            break
    return model


@dataclass(frozen=True)
class _NormalEquations:
    """In two blocks: six unknowns a camera and then the log focal length; and the inverse depths."""

    cameras: np.ndarray
    camera_gradient: np.ndarray
    coupling: np.ndarray
    depths: np.ndarray
    depth_gradient: np.ndarray

    def solve(self, unknowns: np.ndarray, damping: float) -> tuple[np.ndarray, np.ndarray]:
        depths = self.depths * (1 + damping) + 1e-9
        scaled = self.coupling / depths[:, None]
        reduced = self.cameras + np.diag(damping * self.cameras.diagonal() + 1e-6) - self.coupling.T @ scaled
        gradient = self.camera_gradient - self.depth_gradient @ scaled
        step = np.zeros_like(gradient)
        step[unknowns] = -np.linalg.solve(reduced[np.ix_(unknowns, unknowns)], gradient[unknowns])
        return step, -(self.depth_gradient + self.coupling @ step) / depths


def _linearise(seen: Sightings, model: Model, weights: np.ndarray, turning_only: bool) -> _NormalEquations:
    views, tracks = len(model.camera_to_world), len(seen.anchor)
    rows = _jacobian(seen, model) * np.sqrt(weights)[seen.track, None, None]
    by_depth = np.einsum("mk,mki->mi", rows[..., 8], rows)
    depths, depth_gradient = seen.per_track(by_depth[:, 8]), seen.per_track(by_depth[:, 7])
    # A point that would pass beyond infinity is held there.
    movable = ((model.inverse_depth > 0) | (depth_gradient < 0)) & (not turning_only)

    # Cameras move in the world, so moving a sighting's view undoes the same move of its anchor.
    coupling = np.zeros((tracks, views, 6))
    coupling[seen.track, seen.view] = -by_depth[:, :6]
    coupling[np.arange(tracks), seen.anchor] = -coupling.sum(axis=1)
    coupling = np.column_stack([coupling.reshape(tracks, -1), seen.per_track(by_depth[:, 6])])

    pairs, starts = np.unique(seen.anchor[seen.track] * views + seen.view, return_index=True)
    blocks = np.zeros((views, views, 8, 8))
    blocks[np.divmod(pairs, views)] = [
        group.T @ group for group in np.split(rows.reshape(-1, 9)[:, :8], 2 * starts[1:])
    ]
    links = (blocks + blocks.swapaxes(0, 1))[..., :6, :6]
    links[np.diag_indices(views)] = -links.sum(axis=1)
    border = (blocks.sum(axis=1) - blocks.sum(axis=0))[:, :6, 6:].reshape(-1, 2)
    corner = blocks.sum(axis=(0, 1))[6, 6:] + _FOCAL_PRIOR * np.array([1, _focal_offset(seen, model)])
    cameras = np.block(
        [[-links.swapaxes(1, 2).reshape(6 * views, -1), border[:, :1]], [border[:, 0], corner[0]]]
    )
    gradient = np.append(border[:, 1], corner[1])
    return _NormalEquations(cameras, gradient, coupling * movable[:, None], depths, depth_gradient * movable)


def _jacobian(seen: Sightings, model: Model) -> np.ndarray:
    """(M, 2, 9): by the anchor's turn and shift, by log focal length, the residual, by inverse depth."""
    points, offsets = _points_in_views(seen, model)
    image, zoom = points[:, :2] / points[:, 2:], (model.focal / points[:, 2])[:, None, None]
    to_view = model.camera_to_world[:, :3, :3].swapaxes(1, 2)[seen.view]
    by_point = zoom * (to_view[:, :2] - image[..., None] * to_view[:, 2:])
    world = world_points(seen, model)[seen.track, None]
    sideways = np.einsum("pij,pj->pi", model.camera_to_world[seen.anchor, :3, :2], seen.anchor_pixel)
    rows = np.empty((len(points), 2, 9))
    rows[..., :3] = np.cross(world[..., :3], by_point)
    rows[..., 3:6] = by_point * world[..., 3:]
    rows[..., 6] = model.focal * image - np.einsum("mki,mi->mk", by_point, sideways[seen.track]) / model.focal
    rows[..., 7] = model.focal * image - seen.pixel
    rows[..., 8] = zoom[..., 0] * (offsets[:, :2] - image * offsets[:, 2:])
    return rows


def _stepped(seen: Sightings, model: Model, step: np.ndarray, depth_step: np.ndarray) -> Model:
    twist = step[:-1].reshape(-1, 6)
    move = pose_matrix(Rotation.from_rotvec(twist[:, :3]).as_matrix(), twist[:, 3:])
    limit = np.log(_FOCAL_RANGE)
    focal = seen.focal_guess * np.exp(np.clip(_focal_offset(seen, model) + step[-1], -limit, limit))
    return Model(move @ model.camera_to_world, focal, np.maximum(model.inverse_depth + depth_step, 0))


def _total_cost(seen: Sightings, model: Model, errors: np.ndarray, noise: float) -> float:
    return robust_cost(seen, errors, noise) + _FOCAL_PRIOR * _focal_offset(seen, model) ** 2


def _focal_offset(seen: Sightings, model: Model) -> float:
    return np.log(model.focal / seen.focal_guess)


def _in_views(seen: Sightings, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Each sighting's anchor ray and anchor centre, in the axes of its view."""
    cameras = model.camera_to_world
    relative = (np.linalg.inv(cameras)[:, None, :3] @ cameras)[seen.view, seen.anchor[seen.track]]
    rays = pixel_rays(seen.anchor_pixel, model.focal)[seen.track]
    return np.einsum("mij,mj->mi", relative[..., :3], rays), relative[..., 3]


def _points_in_views(seen: Sightings, model: Model) -> tuple[np.ndarray, np.ndarray]:
    rays, offsets = _in_views(seen, model)
    points = rays + offsets * model.inverse_depth[seen.track, None]
    points[:, 2] = np.maximum(points[:, 2], 1e-2)  # Behind the camera, a point gets a large error.
    return points, offsets


def pixel_rays(pixels: np.ndarray, focal: float) -> np.ndarray:
    return np.column_stack([pixels / focal, np.ones(len(pixels))])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("mi,mi->m", a, b)
