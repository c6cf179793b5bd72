"""The cache of per-clip features, and the work that fills it."""

import uuid
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.workers.local import Workers, resident
from worldreel.errors import Faults
from worldreel.media.clip import Clip
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.recipe import Feature
from worldreel.plumbing.files import Arrays, cache_path, digest, write_arrays
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.parallel import SCORING_THREADS
from worldreel.plumbing.progress import note, progress_bar
from worldreel.weights.file import LocalWeights, WeightFile

_Needs = dict[Path, tuple[Feature, Case]]  # Of one clip, by their place in the cache.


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
        """Extract what the cache lacks. Each clip is stored as soon as it is done."""
        passes: dict[str, _Needs] = defaultdict(dict)
        for feature, case in needs:
            passes[case.clips[feature.of].pixel_key][self.path(feature, case)] = feature, case
        missing = [
            {path: need for path, need in own.items() if not zipfile.is_zipfile(path)}
            for own in passes.values()
        ]
        missing = [own for own in missing if own]
        note(f"Clips and images: {len(passes) - len(missing)} in the cache, {len(missing)} to score.")
        # A network uses every core for one clip. The rest mostly uses one, so those clips go side by side.
        with_networks, without = _divide(missing)
        faults = Faults()
        if with_networks:
            job = partial(_extract, partial(resident, uuid.uuid4().hex, self._loader(with_networks)))
            _follow("Scoring", workers.map(job, with_networks), len(with_networks), faults)
        if without:
            job = partial(_extract, self._loader(without))
            outcomes = workers.map(job, without, SCORING_THREADS)
            _follow("Scoring without networks", outcomes, len(without), faults)
        faults.raise_if_any()

    def _loader(self, passes: list[_Needs]) -> Callable[[], Extraction]:
        features = {feature.backbone: feature for own in passes for feature, _ in own.values()}
        return partial(Extraction, list(features.values()), self.weights, self.device, self.precision)


def _divide(passes: list[_Needs]) -> tuple[list[_Needs], list[_Needs]]:
    """The work with networks, and the rest. All that reads a clip's pixels stays together, to decode once."""
    with_networks, without = [], []
    for needs in passes:
        if any(feature.weights for feature, _ in needs.values()):
            with_networks.append({path: need for path, need in needs.items() if need[0].needs_pixels})
            needs = {path: need for path, need in needs.items() if not need[0].needs_pixels}
        if needs:
            without.append(needs)
    return with_networks, without


def _follow(
    title: str, outcomes: Iterable[tuple[_Needs, Exception | None]], total: int, faults: Faults
) -> None:
    with progress_bar(title, total) as advance:
        for _, error in outcomes:
            with faults.collect():  # Damage inside a file shows only now. The other clips go on.
                if error:
                    raise error
            advance()


def _extract(load: Callable[[], Extraction], needs: _Needs) -> None:
    extract = load()
    # The same pixels at another rate are another clip to the motion metrics.
    by_rate = defaultdict(list)
    for path, (feature, case) in needs.items():
        by_rate[case.clips[feature.of].format.fps].append((path, feature, case))
    for group in by_rate.values():
        _, first, case = group[0]
        wanted = [(feature, {name: case.inputs[name] for name in feature.also}) for _, feature, case in group]
        for (path, _, _), arrays in zip(group, extract(case.clips[first.of], wanted), strict=True):
            write_arrays(path, arrays)
