"""Reading CSV tables as their authors wrote them, or as a spreadsheet saved them again."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from worldreel.errors import InputError

_SEPARATORS = ",;\t"
_HEADER_WITHIN_LINES = 20
_LONGEST_HEADER = 100_000  # Characters. Some other large file may have no line break.
_ROWS_AT_A_TIME = 100_000
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_WHOLE = re.compile(r"(\d{1,15})([.,]00?)?")  # "1.000" may be one or a thousand.


@dataclass(frozen=True)
class Row:
    place: str  # The file and row, for messages.
    cells: dict[str, str]

    def text(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str) -> float:
        if not _DECIMAL.fullmatch(self.text(column)):
            raise self.fault(column, "a plain number, such as 29.97")
        return float(self.text(column).replace(",", "."))

    def positive(self, column: str) -> float:
        if (value := self.number(column)) <= 0:
            raise self.fault(column, "a number above 0")
        return value

    def whole(self, column: str, minimum: int = 0) -> int:
        match = _WHOLE.fullmatch(self.text(column))
        if not match or int(match[1]) < minimum:
            raise self.fault(column, f"a whole number from {minimum} up, in plain digits")
        return int(match[1])

    def inner_path(self, column: str) -> str:
        """A path that stays inside the folder that it is relative to."""
        path = self.text(column).replace("\\", "/")
        if not path or re.match(r"/|[A-Za-z]:/", path) or ".." in path.split("/"):
            raise self.fault(column, "a path inside the data set's root")
        return path

    def fault(self, column: str, expected: str) -> InputError:
        return InputError(f"{self.place}: `{column}` is {self.text(column)!r}; expected {expected}")


def read_chunks(path: Path, required: Sequence[str], *, others: bool = True) -> Iterator[pd.DataFrame]:
    """The cells as text, indexed by row number, under lower-case column names."""
    try:
        above, separator, names = _find_header(path, required)
        kept = [at for at, name in enumerate(names) if name in required or (others and name)]
        if len({names[at] for at in kept}) < len(kept):
            raise InputError(f"{path}: two columns have the same name; keep one")
        # Read as a row of data, the header fixes the width, so that a longer row is an error.
        with pd.read_csv(
            path,
            sep=separator,
            header=None,
            skiprows=above,
            usecols=None if others else kept,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding="utf-8-sig",
            chunksize=_ROWS_AT_A_TIME,
        ) as chunks:
            for chunk in chunks:
                body = chunk.loc[1:, kept]
                yield body.set_axis([names[at] for at in kept], axis=1).set_axis(body.index + above + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (UnicodeDecodeError, pd.errors.ParserError, csv.Error) as error:
        raise InputError(
            f"{path}: not a readable table ({str(error).strip()}); save it as CSV UTF-8"
        ) from error


def rows_of(path: Path, chunk: pd.DataFrame) -> Iterator[Row]:
    """The rows that are not blank."""
    names = list(chunk.columns)
    for number, *cells in chunk.itertuples(name=None):
        if any(cell.strip() for cell in cells):
            yield Row(f"{path}: row {number}", dict(zip(names, cells, strict=True)))


def read_rows(path: Path, required: Sequence[str]) -> list[Row]:
    return [row for chunk in read_chunks(path, required) for row in rows_of(path, chunk)]


def _find_header(path: Path, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, its separator and its names."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        for above in range(_HEADER_WITHIN_LINES):
            line = file.readline(_LONGEST_HEADER)
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                names = [cell.strip().lower() for cell in cells]
                if set(required) <= set(names):
                    return above, separator, names
    raise InputError(f"{path}: expected a header with the columns {', '.join(required)}")
