"""One pass over a clip: decoded once, in chunks, which all of its extractors share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pkgutil import resolve_name
from typing import Any

import numpy as np

from worldreel.errors import Faults, RunError
from worldreel.media.clip import Clip
from worldreel.metrics.extractors.base import Extractor
from worldreel.metrics.recipe import Backbone, Feature
from worldreel.plumbing.files import Arrays
from worldreel.plumbing.parallel import stop_if_abandoned
from worldreel.weights.file import LocalWeights, WeightFile

CHUNK_BYTES, CHUNK_FRAMES = 2**24, 64


class Extraction:
    """Loads the networks of `features` at once, so that a bad file stops a run before any work."""

    def __init__(
        self,
        features: Sequence[Feature],
        weights: Mapping[WeightFile, LocalWeights],
        device: str = "auto",
        precision: str = "fp32",
    ) -> None:
        self.backbones: dict[Backbone, Any] = {}
        self.inference: Any = nullcontext
        runtime: list[object] = []
        if any(feature.weights for feature in features):
            from worldreel.networks.runtime import Runtime, exact_inference

            runtime, self.inference = [Runtime.choose(device, precision)], exact_inference
        faults = Faults()
        for backbone in dict.fromkeys(feature.backbone for feature in features if feature.backbone):
            arguments = [*runtime, *(weights[file] for file in backbone.weights)] if backbone.weights else []
            with faults.collect():
                self.backbones[backbone] = resolve_name(f"worldreel.metrics.backbones.{backbone.loader}")(
                    *arguments
                )
        faults.raise_if_any()

    def __call__(self, clip: Clip, wanted: Sequence[tuple[Feature, Mapping[Any, object]]]) -> list[Arrays]:
        """The arrays of each feature, which comes with the other inputs that it reads."""
        context: AbstractContextManager[None] = self.inference()
        try:
            with context:
                extractors = [self._start(feature, clip, inputs) for feature, inputs in wanted]
                if any(feature.needs_pixels for feature, _ in wanted):
                    for chunk in _chunks(clip):
                        stop_if_abandoned()
                        for extractor in extractors:
                            extractor.feed(chunk)
                return [extractor.finish() for extractor in extractors]
        except RunError as error:
            raise RunError(f"{clip.path}: {error}") from error

    def _start(self, feature: Feature, clip: Clip, inputs: Mapping[str, object]) -> Extractor:
        backbone = {"backbone": self.backbones[feature.backbone]} if feature.backbone else {}
        extractor = resolve_name(f"worldreel.metrics.extractors.{feature.extractor}")
        return extractor(clip, **backbone, **inputs, **feature.settings)


def _chunks(clip: Clip) -> Iterator[np.ndarray]:
    """The next chunk is decoded while this one is in use."""
    frames = clip.frames()
    most = min(max(CHUNK_BYTES // (3 * clip.format.height * clip.format.width), 1), CHUNK_FRAMES)
    chunks = math.ceil(clip.format.frames / most)
    length = math.ceil(clip.format.frames / chunks)  # Evenly, since a small last batch is slow.
    with ThreadPoolExecutor(1) as decoder:
        upcoming = decoder.submit(lambda: np.array(list(islice(frames, length))))
        while len(chunk := upcoming.result()):
            upcoming = decoder.submit(lambda: np.array(list(islice(frames, length))))
            yield chunk
