"""CSV in which users' text stays text, also in a spreadsheet."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = r"(?='*[=+\-@\t\r])"


def escape(text: str) -> str:
    return re.sub(f"^{_FORMULA}", "'", text)


def unescape(text: str) -> str:
    return re.sub(f"^'{_FORMULA}", "", text)


def to_csv(table: pd.DataFrame) -> str:
    """Numbers at full precision, and text escaped."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        escaped = {text: escape(text) for text in table[column].dropna().unique()}
        safe[column] = table[column].map(escaped)
    return safe.to_csv(index=False, lineterminator="\r\n")
