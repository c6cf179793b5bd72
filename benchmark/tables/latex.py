"""Tables as booktabs LaTeX."""

import re
import unicodedata

from worldreel.benchmark.results.records import Run
from worldreel.benchmark.tables.layout import NOT_SIGNIFICANT, Cell, Table
from worldreel.benchmark.tables.paragraph import protocol_paragraph

_RANK_MARKUP: dict[int | None, str] = {1: r"\textbf{%s}", 2: r"\underline{%s}"}
_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "δ": r"$\delta$",
    NOT_SIGNIFICANT: r"$^\dagger$",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}


def escape(text: str) -> str:
    """ASCII that pdfLaTeX sets with its default fonts. A letter that they lack appears as its code point."""

    def spelled(character: str) -> str:
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if character in _SPECIAL or " " <= character <= "~":
            return _SPECIAL.get(character, character)
        if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
            return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
        return f"[U+{ord(character):04X}]"

    return re.sub("-(?=-)", "-{}", "".join(map(spelled, text)))


def latex(tables: list[Table], run: Run) -> str:
    blocks = [r"% Needs \usepackage{booktabs,graphicx,xcolor}", *map(_table, tables)]
    return "\n\n".join([*blocks, escape(protocol_paragraph(run))]) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _table(table: Table) -> str:
    lines = [
        r"\begin{table*}[t]",
        r"\centering",
        rf"\caption{{{escape(' '.join([f'{table.title}.', *table.notes]))}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(table.headings)}}}",
        r"\toprule",
    ]
    if len(table.splits) > 1:
        spans, rules, start = [""], "", 2
        for split, metrics in table.splits.items():
            spans.append(rf"\multicolumn{{{len(metrics)}}}{{c}}{{{escape(split)}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + len(metrics) - 1}}}"
            start += len(metrics)
        lines += [_row(spans), rules]
    lines += [_row(["method", *(escape(label) for _, label in table.headings)]), r"\midrule"]
    for method, cells in table.rows.items():
        # The braces keep a name that starts with [ or * from being read as part of the line break before it.
        name = _grey(f"{{{escape(method)}}}", all(cell.static for cell in cells))
        lines.append(_row([name, *map(_value, cells)]))
        if any(cell.interval for cell in cells):
            lines.append(
                _row(["", *(_grey(rf"{{\scriptsize {cell.interval}}}", cell.static) for cell in cells)])
            )
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table*}"])


def _grey(text: str, grey: bool) -> str:
    return rf"\textcolor{{gray}}{{{text}}}" if grey else text


def _value(cell: Cell) -> str:
    value = _RANK_MARKUP.get(cell.rank, "%s") % cell.value
    return _grey(value + escape(NOT_SIGNIFICANT * cell.doubtful_lead), cell.static)
