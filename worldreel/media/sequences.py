"""The order of a folder's frames, from the numbers in their names."""

import re
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from worldreel.errors import InputError
from worldreel.media.images import images_in

_COUNTER, _SECONDS = r"\d+", r"\d+(?:\.\d+)?"
_Numbers = dict[Path, list[Decimal]]


def frame_files(folder: Path) -> list[Path]:
    """Return a folder's frames in order. Raise InputError unless they are one unbroken sequence."""
    if not (images := images_in(folder)):
        raise InputError(f"{folder}: holds no frames")
    patterns = {re.sub(_SECONDS, "#", path.stem) + path.suffix.lower(): path.name for path in images}
    if len(patterns) > 1:
        examples = ", ".join(list(patterns.values())[:3])
        raise InputError(f"{folder}: its images are not one sequence ({examples}); keep only the frames")
    # In `take1.9`, `take1.10` the dot parts two counters. In `0.125`, `0.25` it is a decimal point.
    counted = _in_order(images, _COUNTER)
    if len(changing := _changing_steps(counted)) == 1 and set(changing[0]) == {1}:
        return list(counted)
    timed = _in_order(images, _SECONDS)
    files = list(timed)
    if len(changing := _changing_steps(timed)) == 1:
        # Time stamps step unevenly, but a lost frame about doubles the step.
        least, most = min(changing[0]), max(changing[0])
        if most >= Decimal("1.8") * least:
            at = changing[0].index(most if least else least)
            raise InputError(
                f"{folder}: a frame is missing or doubled between {files[at].name} and {files[at + 1].name}"
            )
    return files


def _in_order(images: list[Path], pattern: str) -> _Numbers:
    numbers = {path: list(map(Decimal, re.findall(pattern, path.stem))) for path in images}
    return dict(sorted(numbers.items(), key=lambda item: item[1]))


def _changing_steps(numbers: _Numbers) -> list[list[Decimal]]:
    """Return the steps of each number that differs between the names; none if their counts differ."""
    if len({len(found) for found in numbers.values()}) > 1:
        return []
    columns = zip(*numbers.values(), strict=True)
    return [steps for column in columns if any(steps := [b - a for a, b in pairwise(column)])]
