"""Tracks, the cameras and depths that explain them, and the reprojection errors between the two.

A track's point lies on its ray in one anchor view, so its one unknown is an inverse depth. Inverse depth 0 is
infinity, which covers a camera that only turns. Pixels count from the image's centre.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

_MIN_NOISE = 0.03  # Pixels.
_INLIER = 4  # Times the noise level.


@dataclass(frozen=True)
class Observations:
    """The pixels of P tracks in their anchor views, and their M observations in other views."""

    anchor: np.ndarray  # (P,) view
    anchor_pixel: np.ndarray  # (P, 2)
    track: np.ndarray  # (M,) sorted by anchor view, then by view
    view: np.ndarray  # (M,)
    pixel: np.ndarray  # (M, 2)
    counts: np.ndarray  # (P,) observations beside the anchor

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        """From (P, N, 2) pixels, NaN where unseen. Tracks drift, so each is anchored at its middle."""
        seen = np.isfinite(table[..., 0])
        rows, running = np.arange(len(table)), seen.cumsum(axis=1)
        anchor = (2 * running >= running[:, -1:]).argmax(axis=1)
        seen[rows, anchor] = False
        track, view = np.nonzero(seen)
        order = np.lexsort((view, anchor[track]))
        track, view = track[order], view[order]
        return cls(
            anchor, np.nan_to_num(table[rows, anchor]), track, view, table[track, view], seen.sum(axis=1)
        )

    def per_track(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.track, values, len(self.anchor))

    def share(self, tracks: np.ndarray) -> float:
        """The share of the observations that belong to the tracks marked true."""
        return self.counts[tracks].sum() / self.counts.sum()

    def quantile(self, values: np.ndarray, share: float) -> float:
        """A quantile of one value for each track, in which a track counts once for each observation."""
        return float(np.quantile(values, share, weights=self.counts, method="inverted_cdf"))


@dataclass(frozen=True)
class RigidFit:
    camera_to_world: np.ndarray  # (N, 4, 4)
    focals: np.ndarray  # (N, 2) as fx, fy
    inverse_depth: np.ndarray  # (P,) in each track's anchor view; never negative


def triangulated(seen: Observations, camera_to_world: np.ndarray, focals: np.ndarray) -> RigidFit:
    """These cameras, with the inverse depths that fit them best."""
    rays, offsets = _in_views(seen, RigidFit(camera_to_world, focals, np.zeros(0)))
    observed = seen.pixel / focals[seen.view]
    miss, gain = (vector[:, :2] - observed * vector[:, 2:] for vector in (rays, offsets))
    inverse_depth = -seen.per_track(_dot(miss, gain)) / (seen.per_track(_dot(gain, gain)) + 1e-12)
    return RigidFit(camera_to_world, focals, np.maximum(inverse_depth, 0))


def world_points(seen: Observations, fit: RigidFit) -> np.ndarray:
    """(P, 4) homogeneous points, whose last entry is the inverse depth."""
    local = np.column_stack([pixel_rays(seen.anchor_pixel, fit.focals[seen.anchor]), fit.inverse_depth])
    return np.einsum("pij,pj->pi", fit.camera_to_world[seen.anchor], local)


def points_in_views(seen: Observations, fit: RigidFit) -> tuple[np.ndarray, np.ndarray]:
    """Each observation's point up to scale, and its anchor's centre, both in the axes of its view."""
    rays, offsets = _in_views(seen, fit)
    points = rays + offsets * fit.inverse_depth[seen.track, None]
    points[:, 2] = np.maximum(points[:, 2], 1e-2)  # Behind the camera, a point gets a large error.
    return points, offsets


@dataclass(frozen=True)
class Residuals:
    """The reprojection errors of a fit, in pixels. Whole tracks are judged: what moves is wrong throughout."""

    seen: Observations
    scatter: np.ndarray  # (P, 2, 2) mean outer product of each track's errors; 0 for a track seen once

    @classmethod
    def of(cls, seen: Observations, fit: RigidFit) -> Self:
        points = points_in_views(seen, fit)[0]
        x, y = (fit.focals[seen.view] * points[:, :2] / points[:, 2:] - seen.pixel).T
        xx, xy, yy = (
            seen.per_track(product) / np.maximum(seen.counts, 1) for product in (x * x, x * y, y * y)
        )
        return cls(seen, np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2))

    @cached_property
    def errors(self) -> np.ndarray:
        """(P,) RMS errors."""
        return np.sqrt(self.scatter[:, 0, 0] + self.scatter[:, 1, 1])

    @cached_property
    def noise(self) -> float:
        """The error of a typical static track, even if half of them move."""
        return max(self.seen.quantile(self.errors, 0.35), _MIN_NOISE)

    @property
    def is_static(self) -> np.ndarray:
        return (self.seen.counts > 0) & (self.errors < _INLIER * self.noise)

    def loss(self, noise: float) -> float:
        """The mean of Cauchy's loss in two dimensions: a track that slides along an edge still counts across it."""
        (xx, xy), (_, yy) = (np.eye(2) + self.scatter / _loss_scale(noise) ** 2).transpose(1, 2, 0)
        return float(self.seen.counts @ np.log(xx * yy - xy**2)) / len(self.seen.track)

    def whitening(self) -> np.ndarray:
        """(P, 2, 2) factors of each track's errors, under which least squares descends on the loss."""
        return np.linalg.inv(np.linalg.cholesky(_loss_scale(self.noise) ** 2 * np.eye(2) + self.scatter))


def _loss_scale(noise: float) -> float:
    """Narrow for precise tracks, to shut out what moves. Wide for a melting scene, to smooth out local minima."""
    return noise * min(max(noise, 0.5), 1.5)


def pixel_rays(pixels: np.ndarray, focals: np.ndarray) -> np.ndarray:
    return np.column_stack([pixels / focals, np.ones(len(pixels))])


def _in_views(seen: Observations, fit: RigidFit) -> tuple[np.ndarray, np.ndarray]:
    """Each observation's anchor ray and anchor centre, in the axes of its view."""
    cameras = fit.camera_to_world
    relative = (np.linalg.inv(cameras)[:, None, :3] @ cameras)[seen.view, seen.anchor[seen.track]]
    rays = pixel_rays(seen.anchor_pixel, fit.focals[seen.anchor])[seen.track]
    return np.einsum("mij,mj->mi", relative[..., :3], rays), relative[..., 3]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("mi,mi->m", a, b)
