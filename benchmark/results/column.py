"""One metric on one split: each method's estimate, and the paired differences."""

from dataclasses import dataclass, field

import numpy as np

from worldreel.benchmark.results.statistics import (
    Estimate,
    Jackknife,
    independent,
    mean_estimate,
    share_difference,
    share_estimate,
)
from worldreel.metrics.flags import Flag
from worldreel.metrics.metric import Metric


@dataclass(frozen=True)
class Column:
    """A method's estimate rests on its own clips alone, so no other row can change it."""

    split: str
    metric: Metric
    clips: list[str]
    methods: dict[str, np.ndarray | Jackknife]  # A value for each clip, NaN where it does not count.
    originals: dict[str, np.ndarray]  # For each clip, the number of the first one with the same pixels.
    lacking: dict[str, np.ndarray] = field(default_factory=dict)  # Where it has no value, and no excuse.
    missing: dict[str, int] = field(default_factory=dict)  # Clips without a value.
    partial: dict[str, int] = field(default_factory=dict)  # Clips on which only some samples have one.
    flagged: dict[str, int] = field(default_factory=dict)  # Clips with a value and a flag.
    flags: dict[Flag, dict[str, int]] = field(default_factory=dict)  # Clips, by flag and method.
    trivial: frozenset[str] = frozenset()  # Methods whose reference mostly stands still, which any path fits.

    def has_value(self, method: str) -> np.ndarray:
        values = self.methods[method]
        return np.ones(len(self.clips), bool) if isinstance(values, Jackknife) else ~np.isnan(values)

    def count(self, method: str, against: str | None = None) -> int:
        """Return the number of different clips behind an estimate, or behind a difference."""
        return len(np.unique(self._originals(method, against or method)))

    def estimate(self, method: str) -> Estimate:
        values = self.methods[method]
        if isinstance(values, Jackknife):
            estimate = values.estimate(self.count(method) / len(self.clips))
        else:
            values = independent(values[self.has_value(method)], self._originals(method, method))
            estimate = (share_estimate if self.metric.kind == "share" else mean_estimate)(values)
        return estimate.within(*self.metric.bounds)

    def difference(self, method: str, against: str) -> Estimate:
        """Return `method - against`, on the clips on which both have a value."""
        difference = self.methods[method] - self.methods[against]
        if isinstance(difference, Jackknife):
            return difference.estimate(self.count(method, against) / len(self.clips))
        values = independent(difference[~np.isnan(difference)], self._originals(method, against))
        return (share_difference if self.metric.kind == "share" else mean_estimate)(values)

    def _originals(self, method: str, against: str) -> np.ndarray:
        pairs = self.originals[method] * len(self.clips) + self.originals[against]
        return pairs[self.has_value(method) & self.has_value(against)]
