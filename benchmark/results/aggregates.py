"""Per-clip records, and the aggregates and comparisons that follow from them."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from worldreel.benchmark.results.column import Column
from worldreel.benchmark.results.records import Run
from worldreel.errors import InputError
from worldreel.metrics.flags import EXCUSES, ClipValue, Flag
from worldreel.metrics.metric import Metric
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
    *("method", "split", "metric", "value", "low", "high", "n"),
    *("protocol", "missing", "flagged", "failed"),
]
_PAIR_COLUMNS = ["method", "against", "split", "metric", "difference", "low", "high", "p", "n", "p_corrected"]


@dataclass(frozen=True, eq=False)
class Results:
    """The scores of one run, or of several that were joined. Every change gives new results."""

    run: Run
    _clips: pd.DataFrame
    order: tuple[str, ...] = ()  # Of the methods, if not the run's.

    @property
    def clips(self) -> pd.DataFrame:
        """One row for each value of each sample. Editing it leaves the results as they are."""
        return self._clips.copy(deep=False)

    @property
    def methods(self) -> list[str]:
        listed = (method for split in self.run.splits.values() for method in split.methods)
        return list(self.order or dict.fromkeys(listed))

    def only(self, methods: Collection[str]) -> Results:
        """Return the results of these methods, in this order."""
        if unknown := sorted(set(methods) - set(self.methods)):
            hint = choices_hint(unknown[0], self.methods)
            raise InputError(f"these results have no method {unknown[0]!r}; {hint}")
        return replace(
            self.renamed({method: method for method in methods}), order=tuple(dict.fromkeys(methods))
        )

    def renamed(self, names: Mapping[str, str]) -> Results:
        """Return the results of the methods in `names`, under their new names."""

        def kept[Value](by_method: Mapping[str, Value]) -> dict[str, Value]:
            return {new: by_method[old] for old, new in names.items() if old in by_method}

        run = self.run.but(
            splits={
                name: split.but(
                    methods=kept(split.methods), failed=kept(split.failed), copies=kept(split.copies)
                )
                for name, split in self.run.splits.items()
            },
            distances=[
                cell.but(method=names[cell.method]) for cell in self.run.distances if cell.method in names
            ],
            controls=[names[method] for method in self.run.controls if method in names],
            settings=kept(self.run.settings),
            readings=kept(self.run.readings),
            submitted_by=kept(self.run.submitted_by),
        )
        clips = self._clips[self._clips["method"].isin(list(names))]
        return Results.of(run, clips.assign(method=clips["method"].map(names).astype(str)))

    def without(self, metrics: Collection[str]) -> Results:
        run = self.run.but(
            protocol=self.run.protocol.only(self.run.protocol.metrics.keys() - set(metrics)),
            distances=[cell for cell in self.run.distances if cell.metric not in metrics],
        )
        return Results.of(run, self._clips[~self._clips["metric"].isin(list(metrics))])

    def on_split(self, name: str) -> Results:
        distances = [cell for cell in self.run.distances if cell.split == name]
        run = self.run.but(splits={name: self.run.splits[name]}, distances=distances)
        return Results.of(run, self._clips[self._clips["split"] == name])

    @classmethod
    def of(cls, run: Run, clips: pd.DataFrame) -> Results:
        """Return results whose record counts these rows."""
        return cls(run.but(clip_records=len(clips)), clips)

    def metric(self, name: str) -> Metric:
        metric = self.run.known_metrics[name]
        return (
            replace(metric, kind="mean", digits=self.run.quoted.digits[name]) if self.run.quoted else metric
        )

    def originals(self, split: str, method: str) -> pd.Series:
        """Return, for each clip, the number of the method's first clip that has the same pixels."""
        record = self.run.splits[split]
        copies = record.copies.get(method, {})
        return pd.Series(
            pd.factorize(pd.Series([copies.get(clip, clip) for clip in record.clips]))[0], record.clips
        )

    @cached_property
    def by_clip(self) -> pd.DataFrame:
        """By split, metric, method and clip. Samples are averaged first, so that each clip counts once.

        `solved` is the share of samples with a value, and `is_broken` marks a lack without a stated cause.
        Each flag that occurs has a column.
        """
        value, remark = self._clips["value"], self._clips["flag"]
        flags = {text: ClipValue.stored(math.nan, text).flags for text in remark.unique()}
        occurring = {*itertools.chain(*flags.values()), Flag.STILL_REFERENCE}
        marks = {
            flag: remark.isin([text for text in flags if flag in flags[text]])
            for flag in Flag
            if flag in occurring
        }
        is_excused = remark.isin([text for text in flags if EXCUSES.intersection(flags[text])])
        marked = {
            "is_flagged": (remark != "") & value.notna(),
            "is_broken": np.isinf(value) | (value.isna() & (remark == "")),
            "is_lacking": value.isna() & ~is_excused,
            **{str(flag): mark for flag, mark in marks.items()},
        }
        grouped = self._clips.assign(solved=value.notna(), **marked).groupby(
            ["split", "metric", "method", "clip"]
        )
        return grouped.agg({"value": "mean", "solved": "mean", **dict.fromkeys(marked, "any")})

    @cached_property
    def columns(self) -> dict[tuple[str, str], Column]:
        """By split and metric, in the order of the tables."""
        found = {
            (column.split, column.metric.name): column for column in (*self._means(), *self._distances())
        }
        return {
            key: found[key]
            for key in itertools.product(self.run.splits, self.run.known_metrics)
            if key in found
        }

    @cached_property
    def _originals(self) -> dict[str, dict[str, np.ndarray]]:
        return {
            name: {method: self.originals(name, method).to_numpy() for method in split.methods}
            for name, split in self.run.splits.items()
        }

    def _means(self) -> Iterator[Column]:
        for (split, metric), rows in self.by_clip.groupby(level=["split", "metric"]):
            clips, solved = self.run.splits[str(split)].clips, rows["solved"]
            table = rows.droplevel(["split", "metric"])
            values = table["value"].unstack("method").reindex(clips)
            is_still, is_lacking = (
                table[mark].unstack("method", fill_value=absent).reindex(clips, fill_value=absent)
                for mark, absent in ((str(Flag.STILL_REFERENCE), False), ("is_lacking", True))
            )
            # Any path fits a still reference, so such clips show only where a method has no others.
            telling = values.mask(is_still)
            marked = rows.assign(is_missing=solved == 0, is_partial=solved.between(0, 1, "neither"))
            counts = marked.groupby(level="method").sum()
            yield Column(
                str(split),
                self.metric(str(metric)),
                clips,
                {
                    method: (telling if telling[method].count() else values)[method].to_numpy()
                    for method in values.columns
                },
                self._originals[str(split)],
                {method: is_lacking[method].to_numpy() for method in values.columns},
                dict(counts["is_missing"]),
                dict(counts["is_partial"]),
                dict(counts["is_flagged"]),
                {flag: dict(counts[flag]) for flag in Flag if flag in counts and counts[flag].any()},
                frozenset(values.columns[2 * telling.count() < values.count()]),
            )

    def _distances(self) -> Iterator[Column]:
        for split, metric in {(cell.split, cell.metric) for cell in self.run.distances}:
            cells = [cell for cell in self.run.distances if (cell.split, cell.metric) == (split, metric)]
            clips, originals = self.run.splits[split].clips, self._originals[split]
            yield Column(
                split, self.metric(metric), clips, {cell.method: cell.jackknife for cell in cells}, originals
            )

    @property
    def summary(self) -> pd.DataFrame:
        """One row a cell. A metric that does not apply to a method has none."""
        rows = [
            (
                *(method, *key, *column.estimate(method)[:3]),
                None if self.run.quoted else column.count(method),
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
        """The paired difference `method - against` of every two methods, with p corrected for all pairs."""
        rows = [
            (*pair, *key, *difference, count, min(difference.p * math.comb(len(column.methods), 2), 1))
            for key, column in self.columns.items()
            for pair in itertools.combinations([name for name in self.methods if name in column.methods], 2)
            if (count := column.count(*pair))
            for difference in [column.difference(*pair)]
        ]
        return pd.DataFrame(rows, columns=_PAIR_COLUMNS)
