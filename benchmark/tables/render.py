"""`worldreel table` as functions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import Run, TableView
from worldreel.benchmark.results.storage import TABLES
from worldreel.benchmark.tables.latex import latex
from worldreel.benchmark.tables.layout import EVERYTHING, column_cells, lay_out, viewed
from worldreel.benchmark.tables.markdown import markdown
from worldreel.benchmark.tables.terminal import terminal
from worldreel.plumbing.csv_files import to_csv
from worldreel.plumbing.ledger import LEDGER, Ledger
from worldreel.plumbing.progress import note
from worldreel.plumbing.text import some

_SUFFIXES = {"markdown": ".md", "latex": ".tex", "csv": ".csv"}


def _marked_summary(results: Results, view: TableView) -> pd.DataFrame:
    """The summary, with the marks of the other formats as columns."""
    results = viewed(results, view)
    cells = {key: column_cells(column, results) for key, column in results.columns.items()}
    summary = results.summary
    summary = summary[
        [not view.groups or results.metric(name).group in view.groups for name in summary["metric"]]
    ]
    places = [
        (method, (split, metric)) for method, split, metric in summary[["method", "split", "metric"]].values
    ]
    marks = [cells[key][method] for method, key in places]
    summary = summary.assign(
        rank=pd.array([cell.rank for cell in marks], dtype="Int64"),
        static=[cell.static for cell in marks],
        unranked=[str(cell.unranked or "") for cell in marks],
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


def as_shown(run: Run, views: Sequence[TableView]) -> Run:
    """Without the metrics that these views leave out, for the paragraph below them."""
    if not all(view.groups for view in views):
        return run
    groups = {group for view in views for group in view.groups}
    shown = [name for name, metric in run.known_metrics.items() if metric.group in groups]
    return run.but(protocol=run.protocol.only(shown))


def render(results: Results, format: str = "terminal", views: Sequence[TableView] = ()) -> str:
    views = views or [EVERYTHING]
    if format == "csv":
        return to_csv(pd.concat([_marked_summary(results, view) for view in views]))
    tables = [table for view in views for table in lay_out(results, view)]
    return {"terminal": terminal, "markdown": markdown, "latex": latex}[format](
        tables, as_shown(results.run, views)
    )


def table_files(results: Results) -> dict[str, str]:
    """Return, by file name, each of the run's named tables in every format; or else one of everything."""
    return {
        Path(name + suffix).name: render(results, format, [view])
        for name, view in (results.run.tables or {"all": EVERYTHING}).items()
        for format, suffix in _SUFFIXES.items()
    }


def save_tables(results: Results, out: Path, skip_edited: bool = False) -> list[Path]:
    """Write the tables to `out/tables`. One that the user has edited is refused, or else left as it is."""
    ledger, files = Ledger(out / TABLES), table_files(results)
    if skip_edited and (edited := ledger.in_the_way(files)):
        note(f"Not updated, since they were edited or are not worldreel's: {some(edited)}.")
        files = {name: text for name, text in files.items() if not ledger.in_the_way([name])}
    ledger.write(files)
    ledger.remove_all_but(files, [f"*{suffix}" for suffix in _SUFFIXES.values()])
    return [ledger.folder / name for name in files]


def refresh_tables(results: Results, out: Path) -> None:
    """Bring the tables that were saved earlier, if any were, up to date."""
    if (out / TABLES / LEDGER).exists():
        save_tables(results, out, skip_edited=True)
