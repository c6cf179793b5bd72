"""Text files of numbers, a row on each line."""

import math
import re
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.plumbing.text import numbered_lines


def split_row(line: str) -> list[str]:
    """Return the fields between semicolons, commas or white space. A decimal comma stays in its field."""
    if ";" in line:
        fields = line.rstrip("; \t").split(";")
    elif re.search(r"[^,\s]\s+[^,\s]", line):
        fields = line.split()
    else:
        fields = line.rstrip(", \t").split(",")
    return [field.strip().strip('"') for field in fields]


def parse_numbers(source: str, fields: list[str]) -> list[float]:
    try:
        values = [float(field) for field in fields]
    except ValueError as error:
        raise InputError(f"{source}: {error}; write numbers as 1.5, and start comments with #") from error
    if not all(map(math.isfinite, values)):
        raise InputError(f"{source}: holds NaN or infinity; leave out the poses that are unknown")
    return values


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """Return the number and the fields of each line that has any."""
    rows = ((number, split_row(line)) for number, line in numbered_lines(path))
    return [(number, fields) for number, fields in rows if any(fields)]


def to_table(path: Path, rows: list[tuple[int, list[str]]]) -> np.ndarray:
    """Return (N, C) numbers from rows that must all be as long as the first."""
    if not rows:
        raise InputError(f"{path}: holds no numbers")
    table = []
    for number, fields in rows:
        table.append(parse_numbers(f"{path}: line {number}", fields))
        if len(fields) != len(table[0]):
            raise InputError(
                f"{path}: line {number}: has {len(fields)} columns, but line {rows[0][0]} has {len(table[0])}"
            )
    return np.array(table)


def read_table(path: Path) -> np.ndarray:
    return to_table(path, read_rows(path))
