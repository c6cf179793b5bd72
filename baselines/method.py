"""A method as data: a suite checks, keys and ships it to workers without loading it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeInt, field_validator

from worldreel.baselines.generator import Generator
from worldreel.media.format import Format
from worldreel.model.locations import local_pipeline
from worldreel.plumbing.settings import Settings

_BATCH_PIXELS = 2**20  # Ten of nano's clips at once, and a full-size clip alone.


@dataclass(frozen=True)
class Need:
    """Weights, data or a program that must be on this machine."""

    what: str
    present: bool
    downloads: bool = False  # On first use, so that its absence is no fault.

    @property
    def state(self) -> str:
        return "present" if self.present else "download" if self.downloads else "missing"

    @classmethod
    def at(cls, path: Path, what: str) -> Need:
        return cls(f"{path}: {what}", path.exists())


class Method(Settings):
    kind: str
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [0]

    is_control: ClassVar[bool] = False
    is_timed: ClassVar[bool] = True

    @field_validator("seeds")
    @classmethod
    def _differ(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds

    @property
    def makes_scenes(self) -> bool:
        """Whether it is known to, before it has run."""
        return False

    def needs(self) -> list[Need]:
        """Without the network."""
        return []

    def check(self, format: Format, online: bool) -> None:
        """Raise InputError if it cannot give clips of `format`. No weights are fetched or loaded."""

    def choices(self) -> dict[str, Any]:
        """The settings that are recorded with the results. They hold no path."""
        return {}

    def content(self) -> object:
        """Digests of all else that changes its clips. This downloads what is missing."""
        return None

    @property
    def is_believed(self) -> bool:
        """Whether its scenes need no check of their conventions."""
        return True

    @property
    def reads_unseen_files(self) -> bool:
        """Whether its clips may depend on more than `content` covers."""
        return False

    @property
    def working_folder(self) -> Path | None:
        """A folder whose files count as its code."""
        return None

    def samples(self, clips: Collection[str]) -> dict[str, dict[int, int]]:
        """Return, for each clip, the seed of each of its samples."""
        return {clip: dict(enumerate(self.seeds)) for clip in clips}

    def clip_content(self, clip: str, sample: int) -> object:
        """Likewise, of what it reads for one clip alone."""
        return None

    def batch(self, format: Format) -> int:
        """How many requests it takes at once."""
        return 1

    def load(self) -> Generator:
        raise NotImplementedError


def pipeline_need(name: str) -> Need:
    return Need(f"{name}: model weights", local_pipeline(name) is not None, not Path(name).is_absolute())


def clips_at_once(format: Format) -> int:
    """Return how many clips a WorldReel model generates in one batch."""
    return max(1, _BATCH_PIXELS // (format.frames * format.height * format.width))
