"""The simplest camera that explains the tracks: one that turns, one that also zooms, or one that travels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from worldreel.annotators.bundle.adjustment import CameraModel, adjust
from worldreel.annotators.bundle.projection import Observations, Residuals, RigidFit
from worldreel.annotators.bundle.starts import travelling_starts, turning_start

_NO_PARALLAX = 0.1  # Pixels.
# A track shows parallax if a depth cuts its error by this factor. A depth fitted to drift gains about 1.5.
_PARALLAX_GAIN = 1.8
_PARALLAX_SHARE = 0.3  # On fewer tracks, what seems parallax is as likely one moving object.
_LONGER_LENS = 1.3  # A turn may need this much more focal length than travel does.
_ZOOM_GAIN = 0.5  # In the mean loss. Rolling shutter and melting gain up to 0.2.
_MIN_ZOOM = 1.02
_PRECISE = 0.6  # Pixels of noise. Above it, the parallax that tells a dolly from a zoom may be hidden.
INFO = {}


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
        return self.residuals.loss(noise) + self.model.penalty(self.fit)


def select_model(table: np.ndarray, model: CameraModel) -> Candidate:
    """The best fit to (P, N, 2) track pixels. `model` is a travelling camera that does not zoom."""
    seen, focals = Observations.of(table), np.full(2, model.focal_guess)
    turning = Candidate.fitted(seen, turning_start(table, focals), replace(model, travels=False), 12)
    if seen.quantile(turning.residuals.errors, 1 - _PARALLAX_SHARE) < _NO_PARALLAX:
        return turning
    starts = [Candidate.fitted(seen, start, model, 8) for start in travelling_starts(table, focals, model)]
    # The less rigid the scene, the more its errors agree with their neighbours', and the less they prove.
    noise = min(start.residuals.noise for start in starts)
    model = replace(model, prior_weight=noise**2)
    travelling = min((start.refitted(model, 10) for start in starts), key=lambda start: start.cost(noise))
    travelling = _zooming(travelling) or travelling
    turning = turning.refitted(replace(model, travels=False), 8)
    if (zooming := _zooming(turning)) and zooming.residuals.noise < _PRECISE:
        turning = zooming
    INFO.update(
        noise=noise,
        ft=turning.fit.focals[0, 0] / model.focal_guess,
        f=travelling.fit.focals[0, 0] / model.focal_guess,
    )
    return travelling if _shows_travel(travelling, turning) else turning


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
    INFO.update(share=residuals.seen.share(needs_depth & residuals.is_static))
    return residuals.seen.share(needs_depth & residuals.is_static) > _PARALLAX_SHARE
