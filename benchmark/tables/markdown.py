"""Tables as GitHub Markdown, which has no grey: static methods are in italics."""

import html
import re

from worldreel.benchmark.results.records import Run
from worldreel.benchmark.tables.layout import NOT_SIGNIFICANT, Cell, Table
from worldreel.benchmark.tables.paragraph import protocol_paragraph

_RANK_MARKUP: dict[int | None, str] = {1: "**{}**", 2: "<ins>{}</ins>"}


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def pipe_table(rows: list[list[str]], alignment: list[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], alignment, *rows[1:]))


def markdown(tables: list[Table], run: Run) -> str:
    blocks = [block for table in tables for block in _blocks(table)]
    return "\n\n".join([*blocks, escape(protocol_paragraph(run, "Italic"))]) + "\n"


def _blocks(table: Table) -> list[str]:
    headings = [
        escape(f"{split}: {label}" if len(table.splits) > 1 else label) for split, label in table.headings
    ]
    rows = [[escape(method), *map(_cell, cells)] for method, cells in table.rows.items()]
    return [
        f"### {escape(table.title)}",
        pipe_table([["method", *headings], *rows], [":--", *["--:"] * len(headings)]),
        *map(escape, table.notes),
    ]


def _cell(cell: Cell) -> str:
    value = ("*{}*" if cell.static else _RANK_MARKUP.get(cell.rank, "{}")).format(cell.value)
    return (
        value
        + NOT_SIGNIFICANT * cell.doubtful_lead
        + (f" <sub>{cell.interval}</sub>" if cell.interval else "")
    )
