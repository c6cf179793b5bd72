"""The simplest camera that explains the tracks: one that turns, one that also zooms, or one that travels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.annotators.bundle.adjustment import CameraModel, adjust
from worldreel.annotators.bundle.projection import (
    Observations,
    Residuals,
    RigidFit,
    track_areas,
    triangulated,
)
from worldreel.annotators.bundle.starts import travelling_starts, turning_start, without_main_motion

_START_TRACKS = 150  # A view. Models are compared on these few.
_FINALISTS = 3
_OUTLIER = 2.5  # Times the noise level.
# Noise levels in pixels. A sharp fit is beyond doubt. An imprecise one may hide a person, or some parallax.
_SHARP, _PRECISE = 0.25, 0.6
_MAX_LOSS_SCALE = 2.2
_NO_PARALLAX = 0.1  # Pixels.
# A track shows parallax if a depth cuts its error by this factor. A depth fitted to drift gains about 1.5.
_PARALLAX_GAIN = 1.8
_PARALLAX_SHARE = 0.3  # On fewer tracks, what seems parallax is as likely one moving object.
_LONGER_LENS = 1.3
_ZOOM_HINT, _ZOOM_GAIN = 0.1, 0.5  # In the mean loss. Rolling shutter and melting gain up to 0.2.
_MIN_ZOOM = 1.02


@dataclass(frozen=True)
class Candidate:
    model: CameraModel
    fit: RigidFit
    residuals: Residuals

    @classmethod
    def fitted(cls, seen: Observations, start: RigidFit, model: CameraModel, steps: int) -> Self:
        fit = adjust(seen, start, model, steps)
        return cls(model, fit, Residuals.of(seen, fit))

    def refitted(self, model: CameraModel, steps: int) -> Self:
        return self.fitted(self.residuals.seen, self.fit, model, steps)

    def cost(self, noise: float) -> float:
        """Truncated, or a fit that half explains both a person and the room would beat the true one."""
        return self.residuals.loss(self.model.loss_scale * noise, _OUTLIER * noise) + self.model.penalty(
            self.fit
        )

    def gain_over(self, other: Self) -> float:
        return other.cost(self.residuals.noise) - self.cost(self.residuals.noise)

    @property
    def largest_turn(self) -> float:
        """Radians from the first view."""
        rotations = self.fit.camera_to_world[:, :3, :3]
        return Rotation.from_matrix(rotations[0].T @ rotations).magnitude().max()


def select_model(table: np.ndarray, model: CameraModel) -> Candidate:
    """The best fit to (P, N, 2) track pixels. `model` is a travelling camera that does not zoom."""
    few = _thinned(table)
    seen = Observations.of(few)
    turning = Candidate.fitted(seen, turning_start(few, model.guess), replace(model, travels=False), 8)
    if seen.quantile(turning.residuals.errors, 1 - _PARALLAX_SHARE) < _NO_PARALLAX:
        return turning
    starts = _travelling_candidates(seen, few, model)
    if _least_noise(starts) > _PRECISE and (others := without_main_motion(table)) is not None:
        starts += _travelling_candidates(seen, _thinned(others), model)
    noise = _least_noise(starts)
    finalists = sorted(starts, key=lambda start: start.cost(noise))[: 1 if noise < _SHARP else _FINALISTS]
    # The less rigid the scene, the more alike neighbouring errors are, and the more the priors count.
    # A wide loss smooths out the local minima of a melting scene. A narrow one shuts out what moves.
    loss_scale = float(np.clip(1.5 * (noise - _PRECISE), model.loss_scale, _MAX_LOSS_SCALE))
    model = replace(model, prior_weight=max(noise, _PRECISE) ** 2, loss_scale=loss_scale)
    travelling = min((start.refitted(model, 10) for start in finalists), key=lambda start: start.cost(noise))
    travelling = _zooming(travelling, travelling.fit) or travelling
    turning = turning.refitted(replace(model, travels=False), 6)
    if (zooming := _zooming(turning, turning_start(few, model.guess))) and zooming.residuals.noise < _PRECISE:
        turning = zooming
    if not model.free_focal and _is_travel(travelling, turning):
        # Models ignore a requested focal length. A turn through another lens must not pass for travel.
        turning = turning.refitted(replace(turning.model, free_focal=True), 14)
    return travelling if _is_travel(travelling, turning) else turning


def _is_travel(travelling: Candidate, turning: Candidate) -> bool:
    return _shows_parallax(travelling, turning) or _shifts_sideways(travelling, turning)


def _thinned(table: np.ndarray) -> np.ndarray:
    """A draw of the tracks that is even over the picture, and leaves enough between neighbouring views."""
    visible = np.isfinite(table[..., 0])
    order = np.argsort(np.random.default_rng(0).exponential(size=len(table)) / (track_areas(table) + 1e-12))
    spans = (visible[:, 1:] & visible[:, :-1])[order]
    return table[order[(spans & (spans.cumsum(axis=0) <= _START_TRACKS)).any(axis=1)]]


def _travelling_candidates(seen: Observations, table: np.ndarray, model: CameraModel) -> list[Candidate]:
    """Fits to `seen`, from the starts that the tracks in `table` suggest."""
    chosen, candidates = Observations.of(table), []
    for start in travelling_starts(table, model):
        fit = adjust(chosen, start, model, 5)
        candidates.append(
            Candidate.fitted(seen, triangulated(seen, fit.camera_to_world, fit.focals), model, 4)
        )
        if sum(candidate.residuals.noise < _SHARP for candidate in candidates) > 1:
            break
    return candidates


def _least_noise(candidates: list[Candidate]) -> float:
    return min(candidate.residuals.noise for candidate in candidates)


def _zooming(steady: Candidate, start: RigidFit) -> Candidate | None:
    """The fit with a focal length for each view, if that explains much more."""
    model = replace(steady.model, zooms=True)
    zooming = Candidate.fitted(steady.residuals.seen, start, model, 8)
    if steady.residuals.noise < _PRECISE and zooming.gain_over(steady) > _ZOOM_HINT:
        # Forward travel has absorbed most of the zoom. A wide loss hands it back much sooner.
        zooming = zooming.refitted(replace(model, loss_scale=_MAX_LOSS_SCALE), 20).refitted(model, 15)
    focals = zooming.fit.focals[:, 0]
    return (
        zooming
        if zooming.gain_over(steady) > _ZOOM_GAIN and focals.max() > _MIN_ZOOM * focals.min()
        else None
    )


def _shows_parallax(travelling: Candidate, turning: Candidate) -> bool:
    residuals = travelling.residuals
    needs_depth = turning.residuals.errors > _PARALLAX_GAIN * np.maximum(residuals.errors, residuals.noise)
    return residuals.seen.share(needs_depth & residuals.is_static) > _PARALLAX_SHARE


def _shifts_sideways(travelling: Candidate, turning: Candidate) -> bool:
    """Whether the turn only imitates a shift past a flat scene, which takes an unusually long lens."""
    return (
        turning.fit.focals[0, 0] > _LONGER_LENS * travelling.fit.focals[0, 0]
        and travelling.largest_turn < turning.largest_turn / 2
        and travelling.gain_over(turning) > 0
    )
