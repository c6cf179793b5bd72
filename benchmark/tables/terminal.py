"""Tables for the terminal."""

import io

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from worldreel.benchmark.results.records import Run
from worldreel.benchmark.tables.layout import NOT_SIGNIFICANT, Cell, Table
from worldreel.benchmark.tables.paragraph import protocol_paragraph

_RANK_STYLES: dict[int | None, str] = {1: "bold", 2: "underline"}
_GAP = 2
_UNLIMITED = 10_000


def terminal(tables: list[Table], run: Run) -> str:
    """Styled if stdout is a terminal, where columns that do not fit continue below."""
    screen = Console()
    width = screen.width if screen.is_terminal else _UNLIMITED
    text = io.StringIO()
    console = Console(
        file=text, force_terminal=screen.is_terminal, width=width, markup=False, highlight=False, emoji=False
    )
    for table in tables:
        console.print(table.title, style="bold")
        for columns in _pages(table, width):
            console.print(_page(table, columns))
        for note in table.notes:
            console.print(note)
        console.print()
    console.print(protocol_paragraph(run, "Starred, grey"), width=min(width, 110))
    return _written(text)


def plain_table(rows: list[list[str]]) -> str:
    """The first row holds the headings. The outer columns are text, and those between are numbers."""
    table = _bare_table()
    for index, heading in enumerate(rows[0]):
        table.add_column(Text(heading), justify="right" if 0 < index < len(rows[0]) - 1 else "left")
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    Console(file=(text := io.StringIO()), width=_UNLIMITED, color_system=None).print(table)
    return _written(text)


def _written(text: io.StringIO) -> str:
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _bare_table() -> RichTable:
    return RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, _GAP - 1), pad_edge=False)


def _pages(table: Table, width: int) -> list[list[int]]:
    room = width - max(map(len, ["method", *table.rows]))
    pages: list[list[int]] = [[]]
    used = 0
    for index, heading in enumerate(table.headings):
        texts = [
            *heading,
            *(
                text
                for cells in table.rows.values()
                for text in (cells[index].interval, cells[index].value + "*")
            ),
        ]
        needed = max(map(len, texts)) + _GAP
        if pages[-1] and used + needed > room:
            pages.append([])
            used = 0
        pages[-1].append(index)
        used += needed
    return pages


def _page(table: Table, columns: list[int]) -> RichTable:
    page = _bare_table()
    page.add_column("method")
    previous = None
    for split, label in (table.headings[index] for index in columns):
        above = f"{split if split != previous else ''}\n" if len(table.splits) > 1 else ""
        page.add_column(Text(above + label), justify="right")
        previous = split
    for method, cells in table.rows.items():
        page.add_row(Text(method), *(_cell(cells[index]) for index in columns))
    return page


def _cell(cell: Cell) -> Text:
    mark = "*" if cell.static else NOT_SIGNIFICANT * cell.doubtful_lead
    value = Text(cell.value, "bright_black" if cell.static else _RANK_STYLES.get(cell.rank, ""))
    return Text.assemble(value, mark, ("\n" + cell.interval if cell.interval else "", "dim"))
