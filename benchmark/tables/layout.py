"""What a table says, whatever it is printed as."""

import math
from dataclasses import dataclass

from worldreel.benchmark.results.aggregates import Column, Results
from worldreel.benchmark.results.records import View
from worldreel.benchmark.results.statistics import ALPHA, Estimate
from worldreel.metrics.catalog import METRICS, STATIC_BELOW, Metric

TITLES = {
    "video": "Video quality",
    "geometry": "Geometry, against a reconstruction of the generated video",
    "agreement": "Agreement of each scene with itself and its video",
    "labels": "Geometry, against the real clips' labels",
}
ARROWS = {"higher": "↑", "lower": "↓", None: ""}
NOT_SIGNIFICANT = "†"
EVERYTHING = View()


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str = ""
    rank: int | None = None
    static: bool = False
    doubtful_lead: bool = False
    ties_with_best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    splits: dict[str, list[Metric]]
    rows: dict[str, list[Cell]]  # By method; the cells run through the splits in turn.
    notes: list[str]

    @property
    def headings(self) -> list[tuple[str, str]]:
        """Each column's split and label."""
        return [
            (split, f"{metric.heading} {ARROWS[metric.better]}".strip())
            for split, metrics in self.splits.items()
            for metric in metrics
        ]


def lay_out(results: Results, view: View = EVERYTHING) -> list[Table]:
    results = viewed(results, view)
    tables = []
    for group, subject in TITLES.items():
        columns = [column for column in results.columns.values() if column.metric.group == group]
        if not columns or (view.groups and group not in view.groups):
            continue
        title = f"{view.title}: {subject[0].lower()}{subject[1:]}" if view.title else subject
        cells = [column_cells(column, results) for column in columns]
        tables.append(_table(title, results, columns, cells, coverage_notes(columns, results)))
        if paired := [column for column in columns if view.against in column.methods]:
            cells = [_difference_cells(column, str(view.against)) for column in paired]
            note = f"Each row minus {view.against}, clip by clip. Bold differs from 0 at the 5% level."
            tables.append(
                _table(f"{title}, as differences from {view.against}", results, paired, cells, [note])
            )
            del tables[-1].rows[row_label(results, str(view.against))]
    return tables


def viewed(results: Results, view: View) -> Results:
    if not view.methods and view.against in (None, *results.methods):
        return results
    return results.only([*(view.methods or results.methods), *filter(None, [view.against])])


def _table(
    title: str, results: Results, columns: list[Column], cells: list[dict[str, Cell]], notes: list[str]
) -> Table:
    splits: dict[str, list[Metric]] = {}
    for column in columns:
        splits.setdefault(column.split, []).append(column.metric)
    rows = {
        row_label(results, method): [own.get(method, Cell("n/a")) for own in cells]
        for method in results.methods
        if method not in results.run.controls or any(method in own for own in cells)
    }
    return Table(title, splits, rows, notes)


def remarks(results: Results, method: str) -> list[str]:
    """What a reader must know of a row before comparing it."""
    run = results.run
    failed = {clip for split in run.splits.values() for clip in split.failed.get(method, ())}
    total = len({clip for split in run.splits.values() for clip in split.clips}) if failed else 0
    marks = {
        "control": method in run.controls,
        "submitted": method in run.submitted_by,
        f"incomplete: {total - len(failed)} of {total} clips": failed,
    }
    return [mark for mark, applies in marks.items() if applies]


def row_label(results: Results, method: str) -> str:
    return " ".join([method, *(f"({mark})" for mark in remarks(results, method))])


def _difference_cells(column: Column, against: str) -> dict[str, Cell]:
    differences = {method: column.difference(method, against) for method in column.methods}
    return {
        method: Cell(*printed(own, column.metric.digits, "+"), rank=1 if own.p < ALPHA else None)
        for method, own in differences.items()
    }


def static_methods(results: Results, split: str) -> set[str]:
    motion = results.columns.get((split, "dynamic_degree"))
    return (
        {method for method in motion.methods if motion.estimate(method).value < STATIC_BELOW}
        if motion
        else set()
    )


def column_cells(column: Column, results: Results) -> dict[str, Cell]:
    estimates = {method: column.estimate(method) for method in column.methods}
    static = static_methods(results, column.split)
    ranks = {}
    if column.metric.better and len(estimates) > 1:
        sign = -1 if column.metric.better == "higher" else 1
        unranked = static | results.set_aside(column.split) | column.trivial
        losses = {
            method: round(sign * estimate.value, 9)  # Rounding noise must not break a tie.
            for method, estimate in estimates.items()
            if method not in unranked and column.count(method)
        }
        ranks = {
            method: 1 + sum(other < loss for other in losses.values()) for method, loss in losses.items()
        }

    best = [method for method, rank in ranks.items() if rank == 1]
    # Quoted figures have no clips to test.
    rivals = [] if results.run.quoted or not best else [method for method in ranks if method != best[0]]
    tied = {method for method in rivals if method in best or not column.difference(best[0], method).p < ALPHA}
    return {
        method: Cell(
            *printed(estimate, column.metric.digits),
            rank=ranks.get(method),
            static=method in static,
            doubtful_lead=method in best and bool(tied),
            ties_with_best=method in tied and method not in best,
        )
        for method, estimate in estimates.items()
    }


def printed(estimate: Estimate, digits: int, sign: str = "") -> tuple[str, str]:
    """The value, and its interval if it has one."""
    if math.isnan(estimate.value):
        return "missing", ""
    value, low, high = (f"{number:{sign}z.{digits}f}" for number in estimate[:3])
    return value, "" if math.isnan(estimate.low) else f"[{low}, {high}]"


def coverage_notes(columns: list[Column], results: Results) -> list[str]:
    """Clips without a value, and flagged ones, are never passed over in silence."""
    found: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        total = len(results.run.splits[column.split].clips)
        parts = []
        if any(column.missing.values()):
            parts.append(
                f"compared on {column.n} of {total} clips; without a value: {_counts(column.missing)}"
            )
        if any(column.partial.values()):
            parts.append(f"clips with a value for only some of their samples: {_counts(column.partial)}")
        if any(column.flagged.values()):
            parts.append(f"clips with a still or straight path: {_counts(column.flagged)}")
        if column.trivial:
            parts.append(
                f"not ranked, as any path fits a still reference: {', '.join(sorted(column.trivial))}"
            )
        if parts:
            found.setdefault((column.split, "; ".join(parts)), []).append(column.metric.name)
    return [
        f"{', '.join(METRICS[name].heading for name in names)} ({split}): {remark}."
        for (split, remark), names in found.items()
    ]


def _counts(by_method: dict[str, int]) -> str:
    return ", ".join(f"{method} {count}" for method, count in by_method.items() if count)
