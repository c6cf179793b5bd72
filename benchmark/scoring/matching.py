"""Which file in a method's folder is which sample of which clip."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

_NUMBERED = re.compile(r"(.+)-(\d+)")  # VBench's `<image stem>-<n>`.
Samples = dict[str, dict[int, Path]]


def clips_named_by(names: Collection[str]) -> set[str]:
    """The clip ids, where nothing but the file names tells them.

    `a-0, a-1, b-0, b-1` are two samples of two clips. Anything less regular is one clip a file.
    """
    numbers = defaultdict(set)
    for name in names:
        if not (match := _NUMBERED.fullmatch(name)):
            return set(names)
        numbers[match[1]].add(match[2])
    counted = {str(number) for number in range(len(names) // max(len(numbers), 1))}
    regular = len(numbers) > 1 and all(found == counted for found in numbers.values())
    return set(numbers if regular else names)


def match_samples(files: dict[str, Path], clips: Collection[str]) -> tuple[Samples, list[Path]]:
    """Each clip's files by sample number, and the files that belong to no clip or repeat a sample."""
    samples: Samples = defaultdict(dict)
    strays = []
    for name, path in files.items():
        match = None if name in clips else _NUMBERED.fullmatch(name)
        clip, number = (match[1], int(match[2])) if match else (name, 0)
        if clip in clips and number not in samples[clip]:
            samples[clip][number] = path
        else:
            strays.append(path)
    return dict(samples), strays


def some(names: Iterable[object], limit: int = 3) -> str:
    listed = [str(name) for name in names]
    return ", ".join(listed[:limit]) + (f" and {len(listed) - limit} more" if len(listed) > limit else "")
