"""Per-clip records, and the aggregates and comparisons that follow from them."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from worldreel.benchmark.results.records import Run
from worldreel.benchmark.results.statistics import (
    Estimate,
    Jackknife,
    mean_estimate,
    share_difference,
    share_estimate,
)
from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS, STILL_REFERENCE, Metric
from worldreel.plumbing.settings import choices_hint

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
    "failed",
]
_PAIR_COLUMNS = ["method", "against", "split", "metric", "difference", "low", "high", "p", "n"]


def _known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


@dataclass(frozen=True)
class Column:
    """One metric on one split, on the clips where all ranked methods have a value. Others may have NaN."""

    split: str
    metric: Metric
    clips: list[str]
    methods: dict[str, np.ndarray | Jackknife]
    missing: dict[str, int]  # Clips on which the method itself has no value.
    partial: dict[str, int]  # Clips on which only some of its samples have one.
    flagged: dict[str, int]
    trivial: frozenset[str] = frozenset()  # Methods whose reference mostly stands still, which any path fits.

    @property
    def n(self) -> int:
        return len(self.clips)

    def count(self, method: str, against: str | None = None) -> int:
        values = self.methods[method]
        return (
            self.n if isinstance(values, Jackknife) else len(_known(values - self.methods[against or method]))
        )

    def estimate(self, method: str) -> Estimate:
        values = self.methods[method]
        if isinstance(values, Jackknife):
            estimate = values.estimate()
        else:
            estimate = (share_estimate if self.metric.kind == "share" else mean_estimate)(_known(values))
        return estimate.within(0, self.metric.most)

    def difference(self, method: str, against: str) -> Estimate:
        difference = self.methods[method] - self.methods[against]
        if isinstance(difference, Jackknife):
            return difference.estimate()
        return (share_difference if self.metric.kind == "share" else mean_estimate)(_known(difference))


@dataclass(frozen=True)
class Results:
    run: Run
    clips: pd.DataFrame
    order: tuple[str, ...] = ()  # Of the methods, if not the run's.

    @property
    def methods(self) -> list[str]:
        listed = (method for split in self.run.splits.values() for method in split.methods)
        return list(self.order or dict.fromkeys(listed))

    def only(self, methods: Collection[str]) -> Results:
        """These methods in this order, compared on the clips that they share."""
        if unknown := sorted(set(methods) - set(self.methods)):
            hint = choices_hint(unknown[0], self.methods)
            raise InputError(f"these results have no method {unknown[0]!r}; {hint}")
        splits = {
            name: split.model_copy(
                update={
                    "methods": {m: split.methods[m] for m in methods if m in split.methods},
                    "failed": {m: clips for m, clips in split.failed.items() if m in methods},
                }
            )
            for name, split in self.run.splits.items()
        }
        distances = [own for own in self.run.distances if own.method in methods]
        run = self.run.model_copy(update={"splits": splits, "distances": distances})
        return Results(run, self.clips[self.clips["method"].isin(methods)], tuple(dict.fromkeys(methods)))

    def on_split(self, name: str) -> Results:
        distances = [own for own in self.run.distances if own.split == name]
        run = self.run.model_copy(update={"splits": {name: self.run.splits[name]}, "distances": distances})
        return Results(run, self.clips[self.clips["split"] == name])

    def set_aside(self, split: str) -> set[str]:
        """Controls and incomplete methods. They are not ranked, and take no clips away from the others."""
        return {*self.run.controls, *self.run.splits[split].failed}

    @cached_property
    def by_clip(self) -> pd.DataFrame:
        """By split, metric, method and clip. Samples are averaged first, so that each clip counts once.

        `solved` is the share of samples with a value. `is_broken` marks a lack without a stated cause.
        """
        value, flag = self.clips["value"], self.clips["flag"]
        marked = self.clips.assign(
            solved=value.notna(),
            is_flagged=(flag != "") & value.notna(),
            is_still=flag.str.contains(STILL_REFERENCE, regex=False) & value.notna(),
            is_broken=np.isinf(value) | (value.isna() & (flag == "")),
        )
        marks = dict.fromkeys(("is_flagged", "is_still", "is_broken"), "any")
        grouped = marked.groupby(["split", "metric", "method", "clip"])
        return grouped.agg({"value": "mean", "solved": "mean", **marks})

    @cached_property
    def columns(self) -> dict[tuple[str, str], Column]:
        """By split and metric, in the order of the tables."""
        found = {
            (column.split, column.metric.name): column for column in (*self._means(), *self._distances())
        }
        return {key: found[key] for key in itertools.product(self.run.splits, METRICS) if key in found}

    def _metric(self, name: str) -> Metric:
        if self.run.quoted:
            return replace(METRICS[name], kind="mean", digits=self.run.quoted.digits[name])
        return METRICS[name]

    def _means(self) -> Iterator[Column]:
        for (split, metric), rows in self.by_clip.groupby(level=["split", "metric"]):
            table = rows["value"].droplevel(["split", "metric"]).unstack("method")
            ranked = table.drop(columns=list(self.set_aside(str(split))), errors="ignore")
            shared = table.loc[ranked.dropna(axis="columns", how="all").dropna().index].dropna(how="all")
            solved = rows["solved"]
            marked = rows.assign(is_missing=solved == 0, is_partial=solved.between(0, 1, "neither"))
            counts = marked.groupby(level="method").sum()
            yield Column(
                str(split),
                self._metric(str(metric)),
                list(shared.index),
                {method: shared[method].to_numpy() for method in table.columns},
                dict(counts["is_missing"]),
                dict(counts["is_partial"]),
                dict(counts["is_flagged"]),
                frozenset(counts.index[2 * counts["is_still"] > table.count()[counts.index]]),
            )

    def _distances(self) -> Iterator[Column]:
        for split, metric in {(own.split, own.metric) for own in self.run.distances}:
            cells = [own for own in self.run.distances if (own.split, own.metric) == (split, metric)]
            clips = self.run.splits[split].clips
            yield Column(
                split, METRICS[metric], clips, {own.method: own.jackknife for own in cells}, {}, {}, {}
            )

    @property
    def summary(self) -> pd.DataFrame:
        """One row a cell. A metric that does not apply to a method has none."""
        rows = [
            (
                *(
                    method,
                    *key,
                    *column.estimate(method)[:3],
                    None if self.run.quoted else column.count(method),
                ),
                *(self.run.protocol.label, column.missing.get(method, 0), column.flagged.get(method, 0)),
                len(self.run.splits[column.split].failed.get(method, ())),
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
            (*pair, *key, *column.difference(*pair), count)
            for key, column in self.columns.items()
            for pair in itertools.combinations([m for m in self.methods if m in column.methods], 2)
            if (count := column.count(*pair))
        ]
        return pd.DataFrame(rows, columns=_PAIR_COLUMNS)
