"""Tables as GitHub Markdown, which has no grey: static methods are in italics."""

import html
import re

from benchmark.results import Results
from benchmark.tables.layout import NOT_SIGNIFICANT, Cell, Table, lay_out
from benchmark.tables.paragraph import protocol_paragraph

_RANK_MARKUP: dict[int | None, str] = {1: "**{}**", 2: "<ins>{}</ins>"}


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def markdown(results: Results) -> str:
    blocks = [block for table in lay_out(results) for block in _blocks(table)]
    return "\n\n".join([*blocks, escape(protocol_paragraph(results.run, "Italic"))]) + "\n"


def _blocks(table: Table) -> list[str]:
    headings = [
        f"{escape(split)}: {label}" if len(table.splits) > 1 else label for split, label in table.headings
    ]
    rows = [["method", *headings], [":--", *["--:"] * len(headings)]]
    rows += [[escape(method), *map(_cell, cells)] for method, cells in table.rows.items()]
    return [
        f"### {table.title}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *map(escape, table.notes),
    ]


def _cell(cell: Cell) -> str:
    value = ("*{}*" if cell.static else _RANK_MARKUP.get(cell.rank, "{}")).format(cell.value)
    return (
        value
        + NOT_SIGNIFICANT * cell.doubtful_lead
        + (f" <sub>{cell.interval}</sub>" if cell.interval else "")
    )
