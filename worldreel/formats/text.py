"""Small text files, line by line."""

from pathlib import Path

from worldreel.errors import InputError


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that say something, stripped of `#` comments, each with its number from 1."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    stripped = (line.partition("#")[0].strip() for line in lines)
    return [(number, line) for number, line in enumerate(stripped, 1) if line]
