"""The Fréchet distance between Gaussians fitted to two sets of features, in float64."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

# Up to this rank singular values are cheap, and unlike squared ones they stay exact near zero.
_SVD_RANK = 256


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    factor: np.ndarray  # (rank, D); the covariance is factor.T @ factor.

    @classmethod
    def from_moments(cls, mean: np.ndarray, covariance: np.ndarray) -> Gaussian:
        # Cholesky with pivoting also factors a singular covariance.
        upper, pivots, rank, _ = linalg.lapack.dpstrf(covariance.T)
        return cls(mean, np.triu(upper[:rank]).take(np.argsort(pivots), axis=1))

    def distance(self, other: Gaussian) -> float:
        spread = np.vdot(self.factor, self.factor) + np.vdot(other.factor, other.factor)
        shift = np.sum((self.mean - other.mean) ** 2)
        return max(float(shift + spread - 2 * _nuclear_norm(self.factor @ other.factor.T)), 0.0)


def _nuclear_norm(cross: np.ndarray) -> float:
    if min(cross.shape) <= _SVD_RANK:
        return np.linalg.svd(cross, compute_uv=False).sum()
    gram = cross @ cross.T if cross.shape[0] <= cross.shape[1] else cross.T @ cross
    return np.sqrt(np.linalg.eigvalsh(gram).clip(min=0)).sum()


class FeatureSet:
    """Groups of (N, D) feature rows, which can be fitted with some groups left out."""

    def __init__(self, groups: Sequence[np.ndarray], ddof: int = 1) -> None:
        self.groups, self.ddof = groups, ddof
        self.sums = np.array([group.sum(axis=0, dtype=np.float64) for group in groups])
        self.counts = np.array([len(group) for group in groups])
        self.mean = self.sums.sum(axis=0) / self.counts.sum()

    def fit(self, without: Collection[int] = ()) -> Gaussian:
        kept = [index for index in range(len(self.groups)) if index not in without]
        count = self.counts[kept].sum()
        mean = self.sums[kept].sum(axis=0) / count
        if count <= len(mean):
            rows = np.concatenate([self.groups[index] for index in kept])
            return Gaussian(mean, (rows - mean) / np.sqrt(count - self.ddof))
        scatter = self._scatter
        if without:
            moved = np.sqrt(count) * (mean - self.mean)
            removed = np.vstack([*(self.groups[index] - self.mean for index in without), moved])
            scatter = scatter - removed.T @ removed
        return Gaussian.from_moments(mean, scatter / (count - self.ddof))

    @cached_property
    def _scatter(self) -> np.ndarray:
        centred = (group - self.mean for group in self.groups)
        return np.asarray(sum(rows.T @ rows for rows in centred))


def frechet_distance(a: np.ndarray, b: np.ndarray, ddof: int = 1) -> float:
    """Between two (N, D) sets of at least two rows each. As FID and FVD are reported: with no square root."""
    if min(len(a), len(b)) < 2:
        raise ValueError("a Fréchet distance needs at least 2 samples on each side")
    return FeatureSet([a], ddof).fit().distance(FeatureSet([b], ddof).fit())
