"""Clips that were generated elsewhere, in the layout that `score` reads."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PositiveFloat

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.method import Need
from worldreel.baselines.outside.declared import OutsideMethod
from worldreel.errors import Faults, InputError
from worldreel.formats.reading import geometry_digest
from worldreel.formats.videos import find_videos, geometry_beside
from worldreel.media.clip import READER_VERSION
from worldreel.media.samples import match_samples
from worldreel.plumbing.files import content_digest
from worldreel.plumbing.progress import note
from worldreel.plumbing.settings import LocalPath
from worldreel.plumbing.text import some


class Folder(OutsideMethod, Generator):
    folder: LocalPath
    fps: PositiveFloat | None = None

    is_timed: ClassVar[bool] = False

    @cached_property
    def _clips(self) -> dict[str, Path]:
        faults = Faults()
        found = find_videos(self.folder, faults)
        faults.raise_if_any()
        return found

    def _video(self, clip: str, sample: int) -> Path:
        names = [clip] * (sample == 0) + [f"{clip}-{sample}"]
        if found := [self._clips[name] for name in names if name in self._clips]:
            return found[0]
        raise InputError(f"{self.folder}: no video named {names[0]!r}")

    def samples(self, clips: Collection[str]) -> dict[str, dict[int, int]]:
        """Every sample in the folder counts, and there must be one for each seed."""
        found, strays = match_samples(self._clips, clips)
        if strays:
            note(f"{self.folder}: left out, as no split lists them: {some(strays)}")
        numbers = set(max(found.values(), key=len, default={0: 0}))
        numbers |= set(range(len(self.seeds))) if len(numbers) < len(self.seeds) else set()
        return {clip: {number: number for number in sorted(numbers)} for clip in clips}

    def needs(self) -> list[Need]:
        return [Need.at(self.folder, "finished clips")]

    def choices(self) -> dict[str, Any]:
        return super().choices() | ({"fps": self.fps} if self.fps else {})

    def clip_content(self, clip: str, sample: int) -> object:
        video = self._video(clip, sample)
        geometry = geometry_beside(video)
        return READER_VERSION, content_digest(video), geometry and geometry_digest(geometry, self.declared)

    def load(self) -> Generator:
        return self

    def generate(self, request: Request) -> Generation:
        video = self._video(request.clip, request.sample)
        frames_rate = request.format.fps if request.format and video.is_dir() else None
        return Generation.read(video, self.fps or frames_rate, self.declared)
