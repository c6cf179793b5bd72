"""What a table says, whatever it is printed as."""

import math
from dataclasses import dataclass

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.column import Column
from worldreel.benchmark.results.ranking import Unranked, rank, static_methods
from worldreel.benchmark.results.records import TableView
from worldreel.benchmark.results.statistics import Estimate, corrected_level
from worldreel.metrics.metric import Metric

TITLES = {
    "video": "Video quality",
    "camera": "Camera control and rigidity",
    "geometry": "Geometry, against a reconstruction of the generated video",
    "agreement": "Agreement of each scene with itself and its video",
    "labels": "Geometry, against the real clips' labels",
}
ARROWS = {"higher": "↑", "lower": "↓", None: ""}
NOT_SIGNIFICANT = "†"
EVERYTHING = TableView()


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str = ""
    rank: int | None = None
    static: bool = False
    doubtful_lead: bool = False
    ties_with_best: bool = False
    unranked: Unranked | None = None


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


def lay_out(results: Results, view: TableView = EVERYTHING) -> list[Table]:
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
            note = (
                f"Each row minus {view.against}, clip by clip. Bold differs from 0 at the 5% level, "
                "corrected for the number of rows."
            )
            tables.append(
                _table(f"{title}, as differences from {view.against}", results, paired, cells, [note])
            )
            del tables[-1].rows[row_label(results, str(view.against))]
    return tables


def viewed(results: Results, view: TableView) -> Results:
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
        row_label(results, method): [column.get(method, Cell("n/a")) for column in cells]
        for method in results.methods
        if method not in results.run.controls or any(method in column for column in cells)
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
    level = corrected_level(len(column.methods) - 1)
    differences = {method: column.difference(method, against) for method in column.methods}
    return {
        method: Cell(
            *printed(difference, column.metric.digits, "+"), rank=1 if difference.p < level else None
        )
        for method, difference in differences.items()
    }


def column_cells(column: Column, results: Results) -> dict[str, Cell]:
    ranking, static = rank(column, results), static_methods(results, column.split)
    return {
        method: Cell(
            *printed(column.estimate(method), column.metric.digits),
            rank=ranking.ranks.get(method),
            static=method in static,
            doubtful_lead=ranking.ranks.get(method) == 1 and bool(ranking.tied),
            ties_with_best=method in ranking.tied and ranking.ranks[method] > 1,
            unranked=ranking.unranked.get(method),
        )
        for method in column.methods
    }


def printed(estimate: Estimate, digits: int, sign: str = "") -> tuple[str, str]:
    """The value, and its interval if it has one."""
    if math.isnan(estimate.value):
        return "missing", ""
    value, low, high = (f"{number:{sign}z.{digits}f}" for number in estimate[:3])
    return value, "" if math.isnan(estimate.low) else f"[{low}, {high}]"


def coverage_notes(columns: list[Column], results: Results) -> list[str]:
    """Say which clips have no value or a flag, and which methods are not ranked in a column."""
    found: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        parts = []
        if any(column.missing.values()):
            parts.append(f"of {len(column.clips)} clips, without a value: {_counts(column.missing)}")
        if any(column.partial.values()):
            parts.append(f"clips with a value for only some of their samples: {_counts(column.partial)}")
        parts += [f"clips marked '{flag}': {_counts(counts)}" for flag, counts in column.flags.items()]
        unranked = rank(column, results).unranked
        for reason in Unranked.FEW_CLIPS, Unranked.STILL_REFERENCE, Unranked.FEWER_CLIPS:
            if methods := [method for method in unranked if unranked[method] == reason]:
                parts.append(f"not ranked, as {reason}: {', '.join(methods)}")
        if parts:
            found.setdefault((column.split, "; ".join(parts)), []).append(column.metric.heading)
    return [f"{', '.join(headings)} ({split}): {remark}." for (split, remark), headings in found.items()]


def _counts(by_method: dict[str, int]) -> str:
    return ", ".join(f"{method} {count}" for method, count in by_method.items() if count)
