"""One pass over a clip: decoded once, in chunks, which all of its extractors share."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pkgutil import resolve_name
from typing import Any, Self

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
    """Holds the networks, and runs extractors on them."""

    def __init__(self, device: str = "auto", precision: str = "fp32") -> None:
        self.device, self.precision = device, precision
        self.backbones: dict[Backbone, Any] = {}

    def load(self, features: Iterable[Feature], weights: Mapping[WeightFile, LocalWeights]) -> Self:
        """Load the backbones that are not here yet, so that a bad file stops a run before any work."""
        faults = Faults()
        for backbone in dict.fromkeys(feature.backbone for feature in features):
            if backbone and backbone not in self.backbones:
                with faults.collect():
                    self.backbones[backbone] = self._build(backbone, weights)
        faults.raise_if_any()
        return self

    def _build(self, backbone: Backbone, weights: Mapping[WeightFile, LocalWeights]) -> object:
        if not backbone.weights:
            return resolve_name(backbone.loader)()
        from worldreel.networks.runtime import Runtime, unnoticed_loading

        with unnoticed_loading():
            runtime = Runtime.choose(self.device, self.precision)
            return resolve_name(backbone.loader)(runtime, *(weights[file] for file in backbone.weights))

    def __call__(self, clip: Clip, wanted: Sequence[tuple[Feature, Mapping[Any, object]]]) -> list[Arrays]:
        """Return the arrays of each feature, which comes with the other inputs that it reads."""
        context: AbstractContextManager[None] = nullcontext()
        if any(feature.weights for feature, _ in wanted):
            from worldreel.networks.runtime import exact_inference

            context = exact_inference()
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
        start = resolve_name(feature.extractor) if isinstance(feature.extractor, str) else feature.extractor
        return start(clip, **backbone, **inputs, **feature.settings)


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
