"""What a table says, whatever it is printed as."""

import math
from dataclasses import dataclass

from benchmark.results import Column, Results
from benchmark.statistics import ALPHA, Estimate
from metrics.catalog import METRICS, STATIC_BELOW, Metric

TITLES = {
    "video": "Video quality",
    "geometry": "Geometry, against a reconstruction of the generated video",
    "agreement": "Agreement of each scene with itself and its video",
    "labels": "Geometry, against the real clips' labels",
}
ARROWS = {"higher": "↑", "lower": "↓", None: ""}
NOT_SIGNIFICANT = "†"


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str = ""
    rank: int | None = None
    static: bool = False
    doubtful_lead: bool = False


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


def lay_out(results: Results) -> list[Table]:
    tables = []
    for group, title in TITLES.items():
        columns = [column for column in results.columns.values() if column.metric.group == group]
        if not columns:
            continue
        cells = [column_cells(column, results) for column in columns]
        splits: dict[str, list[Metric]] = {}
        for column in columns:
            splits.setdefault(column.split, []).append(column.metric)
        rows = {method: [own.get(method, Cell("n/a")) for own in cells] for method in results.methods}
        tables.append(Table(title, splits, rows, _coverage_notes(columns, results)))
    return tables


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
        losses = {
            method: round(sign * estimate.value, 9)  # Rounding noise must not break a tie.
            for method, estimate in estimates.items()
            if method not in static and column.count(method)
        }
        ranks = {
            method: 1 + sum(other < loss for other in losses.values()) for method, loss in losses.items()
        }

    def leads_clearly(method: str) -> bool:
        return all(
            ranks[other] > 1 and column.difference(method, other).p < ALPHA
            for other in ranks
            if other != method
        )

    return {
        method: Cell(
            *_printed(estimate, column.metric.digits),
            rank=ranks.get(method),
            static=method in static,
            doubtful_lead=ranks.get(method) == 1 and not leads_clearly(method),
        )
        for method, estimate in estimates.items()
    }


def _printed(estimate: Estimate, digits: int) -> tuple[str, str]:
    if math.isnan(estimate.value):
        return "missing", ""
    interval = "" if math.isnan(estimate.low) else f"[{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]"
    return f"{estimate.value:.{digits}f}", interval


def _coverage_notes(columns: list[Column], results: Results) -> list[str]:
    """Clips without a value, and flagged ones, are never passed over in silence."""
    remarks: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        total = len(results.run.splits[column.split].clips)
        parts = []
        if any(column.missing.values()):
            parts.append(
                f"compared on {column.n} of {total} clips; without a value: {_counts(column.missing)}"
            )
        if column.flagged:
            parts.append(f"clips with a still or straight path: {_counts(column.flagged)}")
        if parts:
            remarks.setdefault((column.split, "; ".join(parts)), []).append(column.metric.name)
    return [
        f"{', '.join(METRICS[name].heading for name in names)} ({split}): {remark}."
        for (split, remark), names in remarks.items()
    ]


def _counts(by_method: dict[str, int]) -> str:
    return ", ".join(f"{method} {count}" for method, count in by_method.items() if count)
