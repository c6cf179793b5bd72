"""A board's tables, ready for the template."""

import math
from dataclasses import dataclass

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.results.ranking import static_methods
from worldreel.benchmark.tables.layout import (
    TITLES,
    Cell,
    column_cells,
    coverage_notes,
    remarks,
)
from worldreel.metrics.metric import Metric


@dataclass(frozen=True)
class MethodRow:
    method: str
    origin: str
    tags: list[str]
    cells: list[tuple[Cell | None, float | None]]  # With the number to sort by.


@dataclass(frozen=True)
class Section:
    title: str
    metrics: list[Metric]
    rows: list[MethodRow]
    notes: list[str]


def _origin(board: Board, method: str) -> str:
    run = board.results.run
    if run.quoted:
        return "quoted"
    return f"submitted by {run.submitted_by[method]}" if method in run.submitted_by else "measured here"


def sections(board: Board) -> list[Section]:
    results, found = board.results, []
    static = static_methods(results, board.split)
    for group, title in TITLES.items():
        if not (columns := [column for column in board.columns.values() if column.metric.group == group]):
            continue
        cells = [column_cells(column, results) for column in columns]
        rows = []
        for method in board.methods:
            values = [
                column.estimate(method).value if method in column.methods else math.nan for column in columns
            ]
            marked = [
                (cell.get(method), value if math.isfinite(value) else None)
                for cell, value in zip(cells, values, strict=True)
            ]
            tags = [tag for tag in remarks(results, method) if tag != "submitted"]
            if any(cell for cell, _ in marked):
                rows.append(
                    MethodRow(method, _origin(board, method), tags + ["static"] * (method in static), marked)
                )
        notes = coverage_notes(columns, results)
        if absent := [method for method in board.contenders if not any(method in column for column in cells)]:
            notes.append(f"Not applicable to {', '.join(absent)}.")
        found.append(Section(title, [column.metric for column in columns], rows, notes))
    return found
