"""The procedural scenes as a data set. They are rendered in the format that is asked for."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from worldreel.data.holdout import is_held_out
from worldreel.data.procedural.render import procedural_sample, scene_name
from worldreel.data.sample import Sample
from worldreel.data.shot import Shot
from worldreel.errors import InputError
from worldreel.media.format import PAPER_FORMAT, Format, Window

MAX_CLIPS = 100_000  # In a split, in the pool that it is drawn from, and in a procedural training set.


def check_count(option: str, count: int) -> None:
    if count > MAX_CLIPS:
        raise InputError(f"{option} {count:,} is past the limit of {MAX_CLIPS:,} clips")


def scene_seeds(*, held_out: bool) -> Iterator[int]:
    """The endless scenes for evaluation, or those for training."""
    return (seed for seed in itertools.count() if is_held_out(scene_name(seed)) == held_out)


def scene_seed(clip: str) -> int | None:
    """The seed behind a procedural scene's name; None for any other name."""
    match = re.search(r"\d+$", clip)
    return int(match[0]) if match and scene_name(int(match[0])) == clip else None


def procedural_shots(count: int) -> list[ProceduralShot]:
    check_count("--limit", count)
    seeds = itertools.islice(scene_seeds(held_out=False), count)
    return [ProceduralShot(scene_name(seed), seed) for seed in seeds]


@dataclass
class ProceduralShot(Shot):
    name: str
    seed: int

    @property
    def stored(self) -> Format:
        return PAPER_FORMAT

    def windows(self, target: Format, limit: int) -> list[Window]:
        return [Window.fit(target, target)]

    def clip(self, window: Window) -> str:
        return self.name

    def inputs(self, window: Window) -> object:
        return self.seed

    def read(self, window: Window) -> Sample:
        return procedural_sample(self.seed, window.format)
