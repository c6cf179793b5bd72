"""The clips that a run trains on."""

from collections.abc import Sequence
from functools import cached_property

from worldreel.data.mix import Draw, Mix
from worldreel.data.prepared import TrainingSample, exact_sample, list_prepared, load_prepared, recipe_of
from worldreel.data.procedural.render import VERSION, procedural_sample, scene_name
from worldreel.errors import Faults, InputError
from worldreel.media.format import Format
from worldreel.plumbing.files import digest, file_digest
from worldreel.training.config import DataSource


class TrainingData:
    def __init__(self, sets: Sequence[DataSource], format: Format) -> None:
        self.format = format
        self.weights = {f"data set {number}": source.weight for number, source in enumerate(sets, 1)}
        self.sources: dict[str, dict] = {}  # Each clip's file, or its seed.
        faults = Faults()
        for name, source in zip(self.weights, sets, strict=True):
            with faults.collect():
                seeds = range(source.procedural or 0)
                self.sources[name] = (
                    list_prepared(source.folder)
                    if source.folder
                    else {scene_name(seed): seed for seed in seeds}
                )
        faults.raise_if_any()

    def mix(self, seed: int) -> Mix:
        return Mix(self.sources, self.weights, seed)

    @cached_property
    def keys(self) -> dict[Draw, str]:
        """What each clip was made from. A prepared file carries a digest of that, which saves reading it."""
        return {
            Draw(name, clip): digest(VERSION, source, str(self.format))
            if isinstance(source, int)
            else recipe_of(source) or file_digest(source)
            for name, clips in self.sources.items()
            for clip, source in clips.items()
        }

    @property
    def identity(self) -> str:
        return digest(self.mix(0).identity, list(self.keys.values()), str(self.format))

    def load(self, draw: Draw) -> TrainingSample:
        source = self.sources[draw.set][draw.clip]
        if isinstance(source, int):
            return exact_sample(procedural_sample(source, self.format))
        sample = load_prepared(source)
        if sample.video.shape[:3] != (self.format.frames, *self.format.size):
            found = "x".join(map(str, sample.video.shape[:3]))
            raise InputError(f"{source}: is {found}; prepare it with --format {self.format}")
        return sample
