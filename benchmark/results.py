"""Per-clip records, and the aggregates and comparisons that follow from them."""

import itertools
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from benchmark.records import Run
from benchmark.statistics import Estimate, Jackknife, mean_estimate, share_difference, share_estimate
from metrics.catalog import METRICS, Metric

CLIP_COLUMNS = {
    "method": str,
    "split": str,
    "clip": str,
    "metric": str,
    "value": float,
    "sample": int,
    "flag": str,
}
_SUMMARY_COLUMNS = [
    "method",
    "split",
    "metric",
    "value",
    "low",
    "high",
    "n",
    "protocol",
    "missing",
    "flagged",
]
_PAIR_COLUMNS = ["method", "against", "split", "metric", "difference", "low", "high", "p", "n"]


@dataclass(frozen=True)
class Column:
    """One metric on one split. Each method has values on the same `n` clips, or none at all."""

    split: str
    metric: Metric
    n: int
    methods: dict[str, np.ndarray | Jackknife]
    missing: dict[str, int]  # Clips on which the method itself has no value.
    flagged: dict[str, int]

    def count(self, method: str) -> int:
        values = self.methods[method]
        return self.n if isinstance(values, Jackknife) else len(values)

    def estimate(self, method: str) -> Estimate:
        values = self.methods[method]
        if isinstance(values, Jackknife):
            estimate = values.estimate()
        else:
            estimate = share_estimate(values) if self.metric.kind == "share" else mean_estimate(values)
        return estimate.within(0, self.metric.most)

    def difference(self, method: str, against: str) -> Estimate:
        difference = self.methods[method] - self.methods[against]
        if isinstance(difference, Jackknife):
            return difference.estimate()
        return share_difference(difference) if self.metric.kind == "share" else mean_estimate(difference)


@dataclass(frozen=True)
class Results:
    run: Run
    clips: pd.DataFrame

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for split in self.run.splits.values() for method in split.methods))

    @cached_property
    def columns(self) -> dict[tuple[str, str], Column]:
        """By split and metric, in the order of the tables."""
        found = {
            (column.split, column.metric.name): column for column in (*self._means(), *self._distances())
        }
        return {key: found[key] for key in itertools.product(self.run.splits, METRICS) if key in found}

    def _means(self) -> Iterator[Column]:
        for (split, metric), rows in self.clips.groupby(["split", "metric"]):
            # A clip's samples are averaged first, so that each clip counts once.
            table = rows.groupby(["clip", "method"])["value"].mean().unstack()
            solved = table.dropna(axis="columns", how="all").dropna()
            yield Column(
                str(split),
                METRICS[str(metric)],
                len(solved),
                {
                    method: solved[method].to_numpy() if method in solved else np.empty(0)
                    for method in table.columns
                },
                dict(table.isna().sum()),
                dict(rows[(rows["flag"] != "") & rows["value"].notna()].groupby("method")["clip"].nunique()),
            )

    def _distances(self) -> Iterator[Column]:
        for split, metric in {(own.split, own.metric) for own in self.run.distances}:
            cells = [own for own in self.run.distances if (own.split, own.metric) == (split, metric)]
            count = len(self.run.splits[split].clips)
            yield Column(split, METRICS[metric], count, {own.method: own.jackknife for own in cells}, {}, {})

    @property
    def summary(self) -> pd.DataFrame:
        """One row a cell. A metric that does not apply to a method has none."""
        rows = [
            (
                *(method, *key, *astuple(column.estimate(method))[:3], column.count(method)),
                *(self.run.protocol.label, column.missing.get(method, 0), column.flagged.get(method, 0)),
            )
            for method in self.methods
            for key, column in self.columns.items()
            if method in column.methods
        ]
        return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS)

    @property
    def comparisons(self) -> pd.DataFrame:
        """The paired difference `method - against`, for every two methods."""
        rows = [
            (*pair, *key, *astuple(column.difference(*pair)), column.n)
            for key, column in self.columns.items()
            for pair in itertools.combinations(
                [m for m in self.methods if m in column.methods and column.count(m)], 2
            )
        ]
        return pd.DataFrame(rows, columns=_PAIR_COLUMNS)
