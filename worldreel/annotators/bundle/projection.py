"""Tracks, the cameras and depths that explain them, and the reprojection errors between the two.

A track's point lies on its ray in one anchor view, so its one unknown is an inverse depth. Inverse depth 0 is
infinity, which covers a camera that only turns. Pixels count from the image's centre.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

_MIN_NOISE = 0.03  # Pixels.
_CELLS = 6  # Along each side of the picture.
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
    areas: np.ndarray  # (P,) as from `track_areas`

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
        anchor_pixel, counts = np.nan_to_num(table[rows, anchor]), seen.sum(axis=1)
        return cls(anchor, anchor_pixel, track, view, table[track, view], counts, track_areas(table))

    @cached_property
    def weights(self) -> np.ndarray:
        """(P,) with sum 1. A track counts by its length and by the part of the picture that it stands for."""
        return self.counts * self.areas / (self.counts @ self.areas)

    def per_track(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.track, values, len(self.anchor))

    def share(self, tracks: np.ndarray) -> float:
        """The weight of the tracks marked true."""
        return self.weights[tracks].sum()

    def quantile(self, values: np.ndarray, share: float) -> float:
        """A weighted quantile of one value for each track."""
        return float(np.quantile(values, share, weights=self.weights, method="inverted_cdf"))


@dataclass(frozen=True)
class RigidFit:
    camera_to_world: np.ndarray  # (N, 4, 4)
    focals: np.ndarray  # (N, 2) as fx, fy
    inverse_depth: np.ndarray  # (P,) in each track's anchor view; never negative


def track_areas(table: np.ndarray) -> np.ndarray:
    """(P,) how sparse each track's surroundings are, so that a textured person cannot outvote a room."""
    track, view = np.nonzero(np.isfinite(table[..., 0]))
    pixels = table[track, view]
    column, row = np.floor(_CELLS * (0.5 + pixels / (2 * np.abs(pixels).max(axis=0) + 1))).astype(int).T
    cell = (view * _CELLS + row) * _CELLS + column
    crowds = np.bincount(cell)[cell]
    sparseness = np.bincount(track, 1 / (crowds + 0.05 * crowds.mean()), len(table))
    return sparseness / np.maximum(np.bincount(track, minlength=len(table)), 1)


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
    """The reprojection errors of a fit, in pixels. Tracks are judged whole: what moves is all wrong."""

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
        """The error of a typical static track, even if most tracks move."""
        return max(1.5 * self.seen.quantile(self.errors, 0.2), _MIN_NOISE)

    @property
    def is_static(self) -> np.ndarray:
        return (self.seen.counts > 0) & (self.errors < _INLIER * self.noise)

    def loss(self, scale: float, limit: float = np.inf) -> float:
        """The mean of Cauchy's loss in two dimensions, with errors beyond `limit` truncated.

        A track that slides along an edge still counts across it.
        """
        (xx, xy), (_, yy) = (np.eye(2) + self.scatter / scale**2).transpose(1, 2, 0)
        return float(
            self.seen.weights @ np.log(np.minimum(xx * yy - xy**2, (1 + (limit / scale) ** 2 / 2) ** 2))
        )

    def whitening(self, scale: float) -> np.ndarray:
        """(P, 2, 2) factors of each track's errors, under which least squares descends on the loss."""
        factors = np.linalg.inv(np.linalg.cholesky(scale**2 * np.eye(2) + self.scatter))
        return factors * np.sqrt(self.seen.weights / np.maximum(self.seen.counts, 1))[:, None, None]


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
