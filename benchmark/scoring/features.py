"""The cache of per-clip features, and the work that fills it."""

import uuid
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from benchmark.scoring.cases import Case
from benchmark.scoring.options import ScoreOptions
from benchmark.workers import Workers, resident
from metrics.extraction import Extraction
from metrics.recipe import Feature
from worldreel.errors import Faults
from worldreel.files import Arrays, cache_path, digest, write_arrays
from worldreel.media.clip import Clip
from worldreel.npz import read_arrays
from worldreel.progress import note, progress_bar
from worldreel.weights.file import LocalWeights, WeightFile


class FeatureStore:
    def __init__(self, weights: Mapping[WeightFile, LocalWeights], options: ScoreOptions) -> None:
        self.weights, self.device, self.precision = weights, options.device, options.protocol.precision
        self._read = lru_cache(maxsize=16)(read_arrays)  # A clip's metrics share most of its features.

    def key(self, feature: Feature, case: Case) -> str:
        """Content and settings. Names, paths, devices and the other features play no part."""
        clip = case.clips[feature.of]
        others = [case.inputs[name] for name in feature.also]
        return digest(
            feature.identity,
            [self.precision, *(self.weights[file].sha256 for file in feature.weights)]
            if feature.weights
            else None,
            clip.pixel_key,
            clip.format.fps if feature.needs_rate else None,
            [other.pixel_key if isinstance(other, Clip) else other.key for other in others],
        )

    def path(self, feature: Feature, case: Case) -> Path:
        return cache_path("features", self.key(feature, case), ".npz")

    def read(self, feature: Feature, case: Case) -> Arrays:
        return self._read(self.path(feature, case))

    def fill(self, needs: Iterable[tuple[Feature, Case]], workers: Workers) -> None:
        """Extract what the cache lacks, in one pass a clip. Each clip is stored as soon as it is done."""
        passes: dict[str, dict[Path, tuple[Feature, Case]]] = defaultdict(dict)
        for feature, case in needs:
            passes[case.clips[feature.of].pixel_key][self.path(feature, case)] = feature, case
        missing = [
            {path: need for path, need in own.items() if not zipfile.is_zipfile(path)}
            for own in passes.values()
        ]
        missing = [own for own in missing if own]
        note(f"Clips and images: {len(passes) - len(missing)} in the cache, {len(missing)} to score.")
        if not missing:
            return
        features = list(
            {feature.backbone: feature for own in missing for feature, _ in own.values()}.values()
        )
        job = partial(_extract, (features, self.weights, self.device, self.precision), uuid.uuid4().hex)
        faults = Faults()
        with progress_bar("Scoring", len(missing)) as advance:
            for _, error in workers.map(job, missing):
                with faults.collect():  # Damage inside a file shows only now. The other clips go on.
                    if error:
                        raise error
                advance()
        faults.raise_if_any()


def _extract(networks: tuple[Any, ...], key: str, needs: dict[Path, tuple[Feature, Case]]) -> None:
    extract = resident(key, lambda: Extraction(*networks))
    # The same pixels at another rate are another clip to the motion metrics.
    by_rate = defaultdict(list)
    for path, (feature, case) in needs.items():
        by_rate[case.clips[feature.of].format.fps].append((path, feature, case))
    for group in by_rate.values():
        _, first, case = group[0]
        wanted = [(feature, {name: case.inputs[name] for name in feature.also}) for _, feature, case in group]
        for (path, _, _), arrays in zip(group, extract(case.clips[first.of], wanted), strict=True):
            write_arrays(path, arrays)
