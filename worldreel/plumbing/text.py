"""Text that people write, such as settings and prompts, and text for them to read."""

import re
from collections.abc import Iterable
from pathlib import Path

from worldreel.errors import InputError

MAX_TEXT_BYTES = 2**26


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit >> 20} MiB for such a file")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:  # UTF-16 can pass for UTF-8.
            raise UnicodeError
        return text
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that say something, stripped of `#` comments, each with its number from 1."""
    stripped = (line.partition("#")[0].strip() for line in read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def valid_text(text: str) -> str:
    """Spell as %XX each byte of a file's name that is no UTF-8."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)


def some(names: Iterable[object], limit: int = 3) -> str:
    """List the first few names, and count the rest."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit} more" if len(listed) > limit else "")
