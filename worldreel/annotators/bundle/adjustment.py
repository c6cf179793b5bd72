"""Robust bundle adjustment: Levenberg-Marquardt on cameras, focal lengths and inverse depths.

A point has one unknown, so the Schur complement that removes the points is a division. A view has eight:
a turn and a shift in the world, and the logarithms of fx and fy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.annotators.bundle.projection import (
    Observations,
    Residuals,
    RigidFit,
    points_in_views,
    world_points,
)
from worldreel.scene.cameras import pose_matrix

# Weights of squared logarithms against the mean loss. The errors of a melting scene are far from independent,
# so a prior must not fade as observations are added.
_FOCAL_PRIOR = 0.1
_ASPECT_PRIOR = 0.2
_TURN_PRIOR = 0.025
_STEADY_ZOOM = 10.0
_CONVERGED = 3e-4
# The columns of the Jacobian, and how they make up the eight unknowns of an observation's anchor and view.
_ANCHOR_FOCAL, _VIEW_FOCAL, _RESIDUAL, _DEPTH = slice(6, 8), slice(8, 10), 10, 11
_BY_ANCHOR = np.eye(10, 8)
_BY_VIEW = np.vstack([-np.eye(6, 8), np.zeros((2, 8)), np.eye(8)[6:]])


@dataclass(frozen=True)
class CameraModel:
    """What an adjustment may change beside the rotations."""

    focal_guess: float  # The geometric mean of fx and fy, in pixels.
    image_motion: float  # Pixels: the root of the summed squares of the typical steps between views.
    travels: bool = True
    free_focal: bool = True  # Otherwise the first view keeps its fx.
    free_aspect: bool = True
    zooms: bool = False
    prior_weight: float = 1.0
    loss_scale: float = 0.35  # Times the noise level.

    @property
    def guess(self) -> np.ndarray:
        """The fx and fy to start from."""
        return np.full(2, self.focal_guess)

    def basis(self, views: int) -> np.ndarray:
        """(8 N, K): the changes of all views' unknowns that are allowed. The first camera stays."""
        single = np.eye(8 * views).reshape(views, 8, -1)
        changes = [*single[1:, : 6 if self.travels else 3].reshape(-1, 8 * views)]
        if self.zooms:
            changes += [*single[1:, 6:].sum(axis=1)]
        if self.free_focal:
            changes.append(single[:, 6:].sum(axis=(0, 1)))
        if self.free_aspect:
            changes.append(single[:, 7].sum(axis=0))
        return np.array(changes).T

    def prior(self, fit: RigidFit) -> tuple[np.ndarray, np.ndarray]:
        """The residuals of the priors, and their derivatives by all views' unknowns."""
        views = len(fit.focals)
        lens = np.zeros((views, views, 8))
        lens[0, :, 6:] = self.free_focal * np.sqrt(_FOCAL_PRIOR) / (2 * views)
        lens[1, 0, 6:] = np.sqrt(_ASPECT_PRIOR) * np.array([-1, 1])
        lens[2:, :, 6] = np.sqrt(_STEADY_ZOOM / views) * np.diff(np.eye(views), 2, axis=0)
        lens_residuals = np.tensordot(lens[..., 6:], np.log(fit.focals / self.focal_guess))
        # In a flat or melting scene, a turn and a shift can cancel. The fit that turns least then wins.
        stiffness = self.travels * np.sqrt(_TURN_PRIOR) * self.focal_guess / self.image_motion
        rotations = fit.camera_to_world[:, :3, :3]
        turns = Rotation.from_matrix(
            rotations[1:] @ rotations[:-1].swapaxes(1, 2), assume_valid=True
        ).as_rotvec()
        by_turn = np.kron(np.diff(np.eye(views), axis=0), np.eye(3, 8))
        residuals = np.concatenate([lens_residuals, stiffness * turns.ravel()])
        rows = np.vstack([lens.reshape(views, -1), stiffness * by_turn])
        return np.sqrt(self.prior_weight) * residuals, np.sqrt(self.prior_weight) * rows

    def penalty(self, fit: RigidFit) -> float:
        return float((self.prior(fit)[0] ** 2).sum())


def adjust(seen: Observations, fit: RigidFit, model: CameraModel, steps: int) -> RigidFit:
    """The fit after at most `steps` iterations."""
    basis = model.basis(len(fit.focals))
    residuals, damping = Residuals.of(seen, fit), 1e-4
    for _ in range(steps):
        scale = model.loss_scale * residuals.noise
        cost = residuals.loss(scale) + model.penalty(fit)
        system = _linearise(seen, fit, model, residuals.whitening(scale))
        while True:
            trial = _stepped(fit, *system.solve(basis, damping))
            trial_residuals = Residuals.of(seen, trial)
            gain = cost - trial_residuals.loss(scale) - model.penalty(trial)
            if gain > 0:
                break
            damping *= 30
            if damping > 100:
                return fit
        fit, residuals, damping = trial, trial_residuals, max(damping / 10, 1e-8)
        if gain < _CONVERGED * cost and damping < 1e-5:
            break
    return fit


@dataclass(frozen=True)
class _NormalEquations:
    """In two blocks: the views' unknowns, and the inverse depths of the tracks that may move."""

    cameras: np.ndarray
    camera_gradient: np.ndarray
    movable: np.ndarray
    coupling: np.ndarray
    depths: np.ndarray
    depth_gradient: np.ndarray

    def solve(self, basis: np.ndarray, damping: float) -> tuple[np.ndarray, np.ndarray]:
        depths = self.depths * (1 + damping) + 1e-12
        scaled = self.coupling / np.sqrt(depths)[:, None]
        reduced = self.cameras + np.diag(damping * self.cameras.diagonal() + 1e-9) - scaled.T @ scaled
        gradient = self.camera_gradient - (self.depth_gradient / depths) @ self.coupling
        step = -basis @ np.linalg.solve(basis.T @ reduced @ basis, gradient @ basis)
        depth_step = np.zeros(len(self.movable))
        depth_step[self.movable] = -(self.depth_gradient + self.coupling @ step) / depths
        return step, depth_step


def _linearise(
    seen: Observations, fit: RigidFit, model: CameraModel, whitening: np.ndarray
) -> _NormalEquations:
    views, anchors = len(fit.focals), seen.anchor[seen.track]
    rows = whitening[seen.track] @ _jacobian(seen, fit)
    by_depth = np.einsum("mk,mki->mi", rows[..., _DEPTH], rows)
    depths, depth_gradient = seen.per_track(by_depth[:, _DEPTH]), seen.per_track(by_depth[:, _RESIDUAL])
    # A point that would pass beyond infinity is held there.
    movable = ((fit.inverse_depth > 0) | (depth_gradient < 0)) & model.travels
    coupling = np.zeros((len(depths), views, 8))
    coupling[seen.track, seen.view] = by_depth[:, :_RESIDUAL] @ _BY_VIEW
    coupling[np.arange(len(depths)), seen.anchor] = np.column_stack([*map(seen.per_track, by_depth.T[:8])])

    starts = np.unique(anchors * views + seen.view, return_index=True)[1]
    sums = np.array([pair.T @ pair for pair in np.split(rows.reshape(-1, 12), 2 * starts[1:])])
    cameras, gradient = np.zeros((views, views, 8, 8)), np.zeros((views, 8))
    ends = (anchors[starts], _BY_ANCHOR), (seen.view[starts], _BY_VIEW)
    for row, by_row in ends:
        np.add.at(gradient, row, sums[:, _RESIDUAL, :_RESIDUAL] @ by_row)
        for column, by_column in ends:
            np.add.at(cameras, (row, column), by_row.T @ sums[:, :_RESIDUAL, :_RESIDUAL] @ by_column)
    prior, prior_rows = model.prior(fit)
    return _NormalEquations(
        cameras.swapaxes(1, 2).reshape(8 * views, -1) + prior_rows.T @ prior_rows,
        gradient.ravel() + prior @ prior_rows,
        movable,
        coupling.reshape(-1, 8 * views)[movable],
        depths[movable],
        depth_gradient[movable],
    )


def _jacobian(seen: Observations, fit: RigidFit) -> np.ndarray:
    """(M, 2, 12). Cameras move in the world, so moving a view undoes the same move of the anchor."""
    points, offsets = points_in_views(seen, fit)
    image, focals = points[:, :2] / points[:, 2:], fit.focals[seen.view]
    magnification = focals / points[:, 2:]
    to_view = fit.camera_to_world[:, :3, :3].swapaxes(1, 2)[seen.view]
    by_point = magnification[..., None] * (to_view[:, :2] - image[..., None] * to_view[:, 2:])
    world = world_points(seen, fit)[seen.track, None]
    sideways = (
        fit.camera_to_world[seen.anchor, :3, :2] * (seen.anchor_pixel / fit.focals[seen.anchor])[:, None]
    )
    rows = np.empty((len(points), 2, 12))
    rows[..., :3] = np.cross(world[..., :3], by_point)
    rows[..., 3:6] = by_point * world[..., 3:]
    rows[..., _ANCHOR_FOCAL] = -by_point @ sideways[seen.track]
    rows[..., _VIEW_FOCAL] = (focals * image)[..., None] * np.eye(2)
    rows[..., _RESIDUAL] = focals * image - seen.pixel
    rows[..., _DEPTH] = magnification * (offsets[:, :2] - image * offsets[:, 2:])
    return rows


def _stepped(fit: RigidFit, step: np.ndarray, depth_step: np.ndarray) -> RigidFit:
    turn, shift, lens = np.split(step.reshape(-1, 8), [3, 6], axis=1)
    move = pose_matrix(Rotation.from_rotvec(turn).as_matrix(), shift)
    focals = fit.focals * np.exp(np.clip(lens, -0.5, 0.5))
    return RigidFit(move @ fit.camera_to_world, focals, np.maximum(fit.inverse_depth + depth_step, 0))
