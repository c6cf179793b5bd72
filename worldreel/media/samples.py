"""Which file in a method's folder is which sample of which clip."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

_NUMBERED = re.compile(r"(.+)-(\d+)")  # VBench's `<image stem>-<n>`.
_FILLED = 0.5  # More than this share of all clips' samples must be there for the numbers to count samples.


def clips_named_by(names: Collection[str]) -> set[str]:
    """Return the clip ids, where nothing but the file names tells them.

    `a-0, a-1, b-0, b-1` are two samples of two clips, also if one of these files is lost.
    """
    numbered = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    stems, numbers = ({match[part] for match in numbered} for part in (1, 2))
    clips = stems | (set(names) - {match[0] for match in numbered})
    counts_from_0 = numbers == {str(number) for number in range(len(numbers))}
    is_filled = len(numbered) > _FILLED * len(clips) * len(numbers)
    return clips if len(stems) > 1 and counts_from_0 and is_filled else set(names)


def match_samples[Video](
    videos: Mapping[str, Video], clips: Collection[str]
) -> tuple[dict[str, dict[int, Video]], list[str]]:
    """Return each clip's videos by sample number, and the names that fit no clip or repeat a sample."""
    samples: dict[str, dict[int, Video]] = defaultdict(dict)
    strays = []
    for name, video in videos.items():
        match = None if name in clips else _NUMBERED.fullmatch(name)
        clip, number = (match[1], int(match[2])) if match else (name, 0)
        if clip in clips and number not in samples[clip]:
            samples[clip][number] = video
        else:
            strays.append(name)
    return dict(samples), strays


def lost_samples(samples: Mapping[str, Collection[int]]) -> dict[str, list[str]]:
    """Return, by clip, the names of the samples that it lacks although other clips have as many."""
    fullest = max(map(set, samples.values()), key=len, default=set())
    return {
        clip: [f"{clip}-{number}" for number in sorted(fullest - set(numbers))]
        for clip, numbers in samples.items()
        if len(numbers) < len(fullest)
    }
