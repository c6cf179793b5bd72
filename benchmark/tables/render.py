"""`worldreel table` as a function."""

import pandas as pd

from benchmark.results import Results
from benchmark.tables.latex import latex
from benchmark.tables.layout import column_cells
from benchmark.tables.markdown import markdown
from benchmark.tables.terminal import terminal
from worldreel.csv_files import to_csv


def csv(results: Results) -> str:
    """The summary, with the marks of the other formats as columns."""
    cells = {key: column_cells(column, results) for key, column in results.columns.items()}
    summary = results.summary
    marks = [
        cells[split, metric][method]
        for method, split, metric in summary[["method", "split", "metric"]].values
    ]
    summary = summary.assign(
        rank=pd.array([cell.rank for cell in marks], dtype="Int64"),
        static=[cell.static for cell in marks],
        doubtful_lead=[cell.doubtful_lead for cell in marks],
    )
    return to_csv(summary)


def render(results: Results, format: str = "terminal") -> str:
    return {"terminal": terminal, "markdown": markdown, "latex": latex, "csv": csv}[format](results)
