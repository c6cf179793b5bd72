"""`worldreel table` as functions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import Run, View
from worldreel.benchmark.results.storage import TABLES, claim_folders
from worldreel.benchmark.tables.latex import latex
from worldreel.benchmark.tables.layout import EVERYTHING, column_cells, lay_out, viewed
from worldreel.benchmark.tables.markdown import markdown
from worldreel.benchmark.tables.terminal import terminal
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.csv_files import to_csv
from worldreel.plumbing.files import write_text

_SUFFIXES = {"markdown": ".md", "latex": ".tex", "csv": ".csv"}


def _marked_summary(results: Results, view: View) -> pd.DataFrame:
    """The summary, with the marks of the other formats as columns."""
    results = viewed(results, view)
    cells = {key: column_cells(column, results) for key, column in results.columns.items()}
    summary = results.summary
    summary = summary[[not view.groups or METRICS[name].group in view.groups for name in summary["metric"]]]
    places = [
        (method, (split, metric)) for method, split, metric in summary[["method", "split", "metric"]].values
    ]
    marks = [cells[key][method] for method, key in places]
    summary = summary.assign(
        rank=pd.array([cell.rank for cell in marks], dtype="Int64"),
        static=[cell.static for cell in marks],
        doubtful_lead=[cell.doubtful_lead for cell in marks],
    )
    if view.against:
        paired = [
            column.difference(method, view.against) if view.against in column.methods else (None,) * 4
            for method, key in places
            for column in [results.columns[key]]
        ]
        summary[["difference", "difference_low", "difference_high", "p"]] = pd.DataFrame(
            paired, dtype=float
        ).values
    return summary


def as_shown(run: Run, views: Sequence[View]) -> Run:
    """Without the metrics that these views leave out, for the paragraph below them."""
    if not all(view.groups for view in views):
        return run
    groups = {group for view in views for group in view.groups}
    metrics = {name: own for name, own in run.protocol.metrics.items() if METRICS[name].group in groups}
    annotator = run.protocol.annotator if "geometry" in groups else None
    protocol = run.protocol.model_copy(update={"metrics": metrics, "annotator": annotator})
    return run.model_copy(update={"protocol": protocol})


def render(results: Results, format: str = "terminal", views: Sequence[View] = ()) -> str:
    views = views or [EVERYTHING]
    if format == "csv":
        return to_csv(pd.concat([_marked_summary(results, view) for view in views]))
    tables = [table for view in views for table in lay_out(results, view)]
    return {"terminal": terminal, "markdown": markdown, "latex": latex}[format](
        tables, as_shown(results.run, views)
    )


def table_files(results: Results) -> dict[str, str]:
    """By file name: each of the run's named tables, or else one of everything, in every format."""
    return {
        name + suffix: render(results, format, [view])
        for name, view in (results.run.tables or {"all": EVERYTHING}).items()
        for format, suffix in _SUFFIXES.items()
    }


def save_tables(results: Results, out: Path) -> list[Path]:
    claim_folders(out, [TABLES])
    files = {out / TABLES / Path(name).name: text for name, text in table_files(results).items()}
    for path in (out / TABLES).iterdir():
        if path.suffix in _SUFFIXES.values() and path not in files:
            path.unlink()
    for path, text in files.items():
        write_text(path, text)
    return list(files)
