"""The simplest camera that explains the tracks: one that turns, one that also zooms, or one that travels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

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
_NO_PARALLAX = 0.1  # Pixels.
# A track shows parallax if a depth cuts its error by this factor. A depth fitted to drift gains about 1.5.
_PARALLAX_GAIN = 1.8
_PARALLAX_SHARE = 0.3  # On fewer tracks, what seems parallax is as likely one moving object.
_OUTLIER = 2.5  # Times the noise level.
_LONGER_LENS = 1.3  # A turn may need this much more focal length than travel does.
_ZOOM_GAIN = 0.5  # In the mean loss. Rolling shutter and melting gain up to 0.2.
_MIN_ZOOM = 1.02
_PRECISE = 0.6  # Pixels of noise. Above it, the parallax that tells a dolly from a zoom may be hidden.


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


def select_model(table: np.ndarray, model: CameraModel) -> Candidate:
    """The best fit to (P, N, 2) track pixels. `model` is a travelling camera that does not zoom."""
    few = _thinned(table)
    seen, focals = Observations.of(few), np.full(2, model.focal_guess)
    turning = Candidate.fitted(seen, turning_start(few, focals), replace(model, travels=False), 12)
    if seen.quantile(turning.residuals.errors, 1 - _PARALLAX_SHARE) < _NO_PARALLAX:
        return turning
    starts = _travelling_candidates(seen, few, model)
    is_imprecise = min(start.residuals.noise for start in starts) > _PRECISE
    if is_imprecise and (others := without_main_motion(table)) is not None:
        starts += _travelling_candidates(seen, _thinned(others), model)
    noise = min(start.residuals.noise for start in starts)
    finalists = sorted(starts, key=lambda start: start.cost(noise))[:_FINALISTS]
    # The less rigid the scene, the more alike its neighbouring errors are, and the more the priors count.
    # A wide loss smooths out the local minima of a melting scene. A narrow one shuts out what moves.
    model = replace(
        model, prior_weight=noise**2, loss_scale=float(np.clip(noise - 0.3, model.loss_scale, 1.5))
    )
    travelling = min((start.refitted(model, 10) for start in finalists), key=lambda start: start.cost(noise))
    travelling = _zooming(travelling) or travelling
    turning = turning.refitted(replace(model, travels=False), 8)
    if (zooming := _zooming(turning)) and zooming.residuals.noise < _PRECISE:
        turning = zooming
    return travelling if _shows_travel(travelling, turning) else turning


def _thinned(table: np.ndarray) -> np.ndarray:
    """A draw of the tracks that is even over the picture, and leaves enough between any two neighbouring views."""
    visible = np.isfinite(table[..., 0])
    order = np.argsort(np.random.default_rng(0).exponential(size=len(table)) / (track_areas(table) + 1e-12))
    spans = (visible[:, 1:] & visible[:, :-1])[order]
    return table[order[(spans & (spans.cumsum(axis=0) <= _START_TRACKS)).any(axis=1)]]


def _travelling_candidates(seen: Observations, table: np.ndarray, model: CameraModel) -> list[Candidate]:
    """Fits to `seen`, from the starts that the tracks in `table` suggest."""
    chosen = Observations.of(table)
    fits = (
        adjust(chosen, start, model, 5)
        for start in travelling_starts(table, np.full(2, model.focal_guess), model)
    )
    return [
        Candidate.fitted(seen, triangulated(seen, fit.camera_to_world, fit.focals), model, 4) for fit in fits
    ]


def _zooming(steady: Candidate) -> Candidate | None:
    """The fit with a focal length for each view, if that explains much more."""
    zooming = steady.refitted(replace(steady.model, zooms=True), 12)
    noise, focals = zooming.residuals.noise, zooming.fit.focals[:, 0]
    explains_more = steady.cost(noise) - zooming.cost(noise) > _ZOOM_GAIN
    return zooming if explains_more and focals.max() > _MIN_ZOOM * focals.min() else None


def _shows_travel(travelling: Candidate, turning: Candidate) -> bool:
    residuals = travelling.residuals
    # Through a long enough lens, a turn imitates any sideways shift of a flat scene.
    if turning.fit.focals[0, 0] > _LONGER_LENS * travelling.fit.focals[0, 0]:
        lens = travelling.fit.focals[0] / turning.fit.focals[0]
        start = replace(turning.fit, focals=turning.fit.focals * lens)
        held = replace(turning.model, free_focal=False, free_aspect=False)
        turning = Candidate.fitted(residuals.seen, start, held, 8)
    needs_depth = turning.residuals.errors > _PARALLAX_GAIN * np.maximum(residuals.errors, residuals.noise)
    return residuals.seen.share(needs_depth & residuals.is_static) > _PARALLAX_SHARE
