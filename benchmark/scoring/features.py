"""The store of per-clip features, and the work that fills it."""

import uuid
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.workers.local import Workers, finished, resident
from worldreel.errors import Faults, InputError
from worldreel.media.clip import READER_VERSION, Clip
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.recipe import Feature, SceneSource
from worldreel.plumbing.files import Arrays, cache_path, digest, write_arrays
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.parallel import SCORING_THREADS
from worldreel.plumbing.progress import progress_note
from worldreel.weights.file import LocalWeights, WeightFile
from worldreel.weights.store import locate

_Needs = dict[str, tuple[Feature, Case]]  # Of one clip, by key.


def metric_weights(files: Iterable[WeightFile], options: ScoreOptions) -> dict[WeightFile, LocalWeights]:
    try:
        return locate(files, options.weights)
    except InputError as error:
        hint = "`worldreel weights fetch --weights DIR` completes a folder for use offline"
        if options.protocol.name == "paper":
            hint += "; --protocol lite needs only one small file, from Hugging Face"
        raise InputError(*error.faults, hint) from error


class FeatureStore:
    """Keeps features in the cache on disk. Networks are loaded for one run, where the workers are."""

    on_disk = True

    def __init__(self, options: ScoreOptions) -> None:
        self.options = options
        self.weights: dict[WeightFile, LocalWeights] = {}
        self._read = lru_cache(maxsize=16)(read_arrays)  # A clip's metrics share most of its features.

    def find_weights(self, files: Iterable[WeightFile]) -> None:
        self.weights |= metric_weights([file for file in files if file not in self.weights], self.options)

    def key(self, feature: Feature, case: Case) -> str:
        """Digest the content and the settings. Names, paths, devices and other features play no part."""
        clip = case.clips[feature.of]
        checksums = [self.weights[file].sha256 for file in feature.weights]
        return digest(
            READER_VERSION,
            feature.identity,
            checksums and [self.options.protocol.precision, *checksums],
            clip.pixel_key,
            clip.format.fps if feature.needs_rate else None,
            [_input_key(case.inputs[name]) for name in feature.also],
        )

    def read(self, feature: Feature, case: Case) -> Arrays:
        return self._read(_path(self.key(feature, case)))

    def fill(self, needs: Iterable[tuple[Feature, Case]], workers: Workers) -> None:
        """Extract what the store lacks. Each clip is stored as soon as it is done."""
        passes: dict[str, _Needs] = defaultdict(dict)
        for feature, case in needs:
            passes[case.clips[feature.of].pixel_key][self.key(feature, case)] = feature, case
        held = self._held({key for needed in passes.values() for key in needed})
        missing = [
            lacking
            for needed in passes.values()
            if (lacking := {key: needed[key] for key in needed if key not in held})
        ]
        progress_note(
            f"Clips and images: {len(passes) - len(missing)} in the cache, {len(missing)} to score."
        )
        # A network uses every core for one clip. The rest mostly uses one, so those clips go side by side.
        with_networks, without = _divide(missing)
        faults = Faults()
        for title, work, threads in (
            ("Scoring", with_networks, 1),
            ("Scoring without networks", without, SCORING_THREADS),
        ):
            features = {feature.backbone: feature for needed in work for feature, _ in needed.values()}
            job = partial(_extract, self._loader(list(features.values())), self.on_disk)
            with faults.collect():  # Damage inside a file shows only now. The other clips go on.
                for _, arrays in finished(title, workers.map(job, work, threads), len(work)):
                    self._keep(arrays)
        faults.raise_if_any()

    def _held(self, keys: set[str]) -> set[str]:
        return {key for key in keys if zipfile.is_zipfile(_path(key))}

    def _keep(self, arrays: Mapping[str, Arrays]) -> None:
        """The workers have written them to the cache already."""

    def _loader(self, features: list[Feature]) -> Callable[[], Extraction]:
        load = partial(
            _fresh_extraction, features, self.weights, self.options.device, self.options.protocol.precision
        )
        return (
            partial(resident, uuid.uuid4().hex, load)
            if any(feature.weights for feature in features)
            else load
        )


class MemoryStore(FeatureStore):
    """Keeps its networks loaded, and of the features only those that the latest run used."""

    on_disk = False

    def __init__(self, options: ScoreOptions) -> None:
        super().__init__(options)
        self.extraction = Extraction(options.device, options.protocol.precision)
        self.arrays: dict[str, Arrays] = {}

    def read(self, feature: Feature, case: Case) -> Arrays:
        return self.arrays[self.key(feature, case)]

    def _held(self, keys: set[str]) -> set[str]:
        self.arrays = {key: self.arrays[key] for key in keys & self.arrays.keys()}
        return set(self.arrays)

    def _keep(self, arrays: Mapping[str, Arrays]) -> None:
        self.arrays |= arrays

    def _loader(self, features: list[Feature]) -> Callable[[], Extraction]:
        extraction = self.extraction.load(features, self.weights)
        return lambda: extraction


def _path(key: str) -> Path:
    return cache_path("features", key, ".npz")


def _input_key(input: Clip | SceneSource | str) -> str:
    return (
        input.pixel_key if isinstance(input, Clip) else input.key if isinstance(input, SceneSource) else input
    )


def _fresh_extraction(
    features: list[Feature], weights: Mapping[WeightFile, LocalWeights], device: str, precision: str
) -> Extraction:
    return Extraction(device, precision).load(features, weights)


def _divide(passes: list[_Needs]) -> tuple[list[_Needs], list[_Needs]]:
    """Return the work with networks, and the rest. All that reads a clip's pixels stays together."""
    with_networks, without = [], []
    for needs in passes:
        if any(feature.weights for feature, _ in needs.values()):
            with_networks.append({key: need for key, need in needs.items() if need[0].needs_pixels})
            needs = {key: need for key, need in needs.items() if not need[0].needs_pixels}
        if needs:
            without.append(needs)
    return with_networks, without


def _extract(load: Callable[[], Extraction], on_disk: bool, needs: _Needs) -> dict[str, Arrays]:
    """Write one clip's features to the cache, or else return them."""
    extract, extracted = load(), {}
    # The same pixels at another rate are another clip to the motion metrics.
    by_rate = defaultdict(list)
    for key, (feature, case) in needs.items():
        by_rate[case.clips[feature.of].format.fps].append((key, feature, case))
    for group in by_rate.values():
        _, first, case = group[0]
        wanted = [(feature, {name: case.inputs[name] for name in feature.also}) for _, feature, case in group]
        for (key, _, _), arrays in zip(group, extract(case.clips[first.of], wanted), strict=True):
            if on_disk:
                write_arrays(_path(key), arrays)
            else:
                extracted[key] = arrays
    return extracted
