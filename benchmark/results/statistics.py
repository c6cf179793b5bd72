"""95% intervals and paired tests. The clip is the unit throughout."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

ALPHA = 0.05
JACKKNIFE_GROUPS = 10
FEWEST_CLIPS = 16  # Different ones, for a Fréchet distance to be ranked and for the gate to pass a change.


class Estimate(NamedTuple):
    """`low`, `high` and `p` are NaN where there are too few clips. `p` tests for a value of 0."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    def within(self, least: float, most: float) -> Estimate:
        # With NaN first, min and max keep it.
        return self._replace(low=min(max(self.low, least), most), high=min(max(self.high, least), most))


def _student(value: float, variance: float, freedom: int) -> Estimate:
    error = math.sqrt(variance)
    margin = error * special.stdtrit(freedom, 1 - ALPHA / 2)
    p = 2 * special.stdtr(freedom, -abs(value) / error) if error else float(value == 0)
    return Estimate(value, float(value - margin), float(value + margin), float(p))


def corrected_level(comparisons: int) -> float:
    """Return the level for each of several tests at which any of them errs in at most 5% (Bonferroni)."""
    return ALPHA / max(comparisons, 1)


def independent(values: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Return one value for each set of copies, where `originals` names each clip's set.

    They have the mean of `values`, and their standard error is the cluster-robust one.
    """
    _, sets = np.unique(originals, return_inverse=True)
    if not len(values) or (count := sets.max() + 1) == len(values):
        return values
    return values.mean() + np.bincount(sets, values - values.mean()) * count / len(values)


def mean_estimate(values: np.ndarray) -> Estimate:
    """Student's interval. On differences between two methods, this is the paired t-test."""
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    return _student(float(values.mean()), float(values.var(ddof=1)) / len(values), len(values) - 1)


def share_estimate(values: np.ndarray) -> Estimate:
    """Wilson's interval."""
    if not len(values):
        return Estimate(math.nan)
    count, share, z = len(values), float(values.mean()), float(special.ndtri(1 - ALPHA / 2))
    centre = (count * share + z**2 / 2) / (count + z**2)
    margin = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return Estimate(share, min(centre - margin, share), max(centre + margin, share))


def share_difference(differences: np.ndarray) -> Estimate:
    """Bonett and Price's adjusted interval, and the exact sign test (McNemar's, for one sample a clip)."""
    if not len(differences):
        return Estimate(math.nan)
    padded = np.append(differences, (-1, 1))
    margin = special.ndtri(1 - ALPHA / 2) * padded.std() / math.sqrt(len(padded))
    wins, losses = np.count_nonzero(differences > 0), np.count_nonzero(differences < 0)
    p = min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))
    return Estimate(float(differences.mean()), padded.mean() - margin, padded.mean() + margin, p).within(
        -1, 1
    )


def _replicates(groups: int) -> tuple[int, int]:
    return groups * (groups >= 3), groups * (groups >= 5)


@dataclass(frozen=True)
class Jackknife:
    """A statistic on all groups of clips, without each group, and without each two neighbouring groups."""

    whole: float
    one_out: list[float]
    two_out: list[float]

    @classmethod
    def of(cls, statistic: Callable[[tuple[int, ...]], float], groups: int) -> Self:
        """`statistic` takes the groups to leave out, and is always left with two or more."""
        singles, pairs = map(range, _replicates(groups))
        return cls(
            statistic(()),
            [statistic((group,)) for group in singles],
            [statistic((group, (group + 1) % groups)) for group in pairs],
        )

    def has_groups(self, groups: int) -> bool:
        return (len(self.one_out), len(self.two_out)) == _replicates(groups)

    def __sub__(self, other: Jackknife) -> Jackknife:
        """For the same groups of clips on both sides, which makes the test a paired one."""
        one_out, two_out = np.subtract(self.one_out, other.one_out), np.subtract(self.two_out, other.two_out)
        return Jackknife(self.whole - other.whole, one_out.tolist(), two_out.tolist())

    def estimate(self, distinct_share: float = 1) -> Estimate:
        """`distinct_share` is the share of the clips that are no copies. The others narrow nothing."""
        groups, one_out = len(self.one_out), np.array(self.one_out)
        if not groups:
            return Estimate(self.whole)
        variance = (groups - 1) * one_out.var()
        if self.two_out:
            # The jackknife counts twice the variance that pairs of groups add (Efron and Stein, 1981).
            # Between two similar sets that is all the variance there is, so it is measured and taken off.
            pair_effects = (groups - 2) * np.array(self.two_out) - (groups - 1) * (
                one_out + np.roll(one_out, -1)
            )
            variance = max(variance - pair_effects.var(ddof=1) * (groups - 1) / (2 * groups), variance / 2)
        return _student(self.whole, float(variance) / distinct_share, groups - 1)


def group_count(clips: int) -> int:
    return min(clips, JACKKNIFE_GROUPS)
