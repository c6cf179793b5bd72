"""Fréchet distances between each method and the real clips, with what their intervals need."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from worldreel.benchmark.results.records import Distance
from worldreel.benchmark.results.statistics import Jackknife, group_count
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.metrics.recipe import Recipe
from worldreel.plumbing.files import Arrays, digest, remembered, write_arrays
from worldreel.plumbing.npz import read_arrays


def as_real(case: Case) -> Case:
    """The case's real clip, in the place of a generated one."""
    return replace(case, clips={"video": case.clips["reference"]}, scenes={})


def evenly_sampled(cases: Sequence[Case]) -> list[Case]:
    """As many samples of each clip from every method. More mean less bias, which would pass for quality."""
    samples: dict[tuple[str, str], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        samples[case.split, case.clip][case.method].append(case)
    return [
        case
        for by_method in samples.values()
        for fewest in [min(map(len, by_method.values()))]
        for own in by_method.values()
        for case in own[:fewest]
    ]


def distance(recipe: Recipe, cases: Sequence[Case], store: FeatureStore, folder: Path) -> Distance:
    """For one method on one split. The rows of both sides are left in `folder`."""
    real = list({case.clip: as_real(case) for case in cases}.values())
    files = [_save_rows(recipe, side, store, folder) for side in (cases, real)]
    key = digest(files, recipe.ddof, group_count(len(real)))
    replicates = remembered(
        "distances",
        key,
        lambda: astuple(jackknife(*(read_arrays(folder / file) for file in files), ddof=recipe.ddof)),
    )
    return Distance(
        split=cases[0].split,
        method=cases[0].method,
        metric=recipe.name,
        jackknife=Jackknife(*replicates),
        generated=files[0],
        real=files[1],
    )


def _save_rows(recipe: Recipe, cases: Sequence[Case], store: FeatureStore, folder: Path) -> str:
    keys = [(case.clip, [store.key(feature, case) for feature in recipe.features]) for case in cases]
    name = f"{recipe.name}-{digest(recipe.version, keys)[:24]}.npz"
    if not (folder / name).exists():
        rows = [
            recipe.formula(case.video.format, *(store.read(feature, case) for feature in recipe.features))
            for case in cases
        ]
        clips = np.repeat([case.clip for case in cases], [len(own) for own in rows])
        write_arrays(folder / name, {"clip": clips, "features": np.concatenate(rows)})
    return name


def jackknife(*sides: Arrays, ddof: int) -> Jackknife:
    from worldreel.metrics.frechet import FeatureSet

    generated, real = (FeatureSet(_grouped(rows), ddof) for rows in sides)
    # A clip leaves both sides together: the generated one started from the real one's first frame.
    return Jackknife.of(lambda without: generated.fit(without).distance(real.fit(without)), len(real.groups))


def _grouped(rows: Arrays) -> list[np.ndarray]:
    """Clips are dealt to the groups in the order of their ids, so every method has the same groups."""
    clips, rank = np.unique(rows["clip"], return_inverse=True)
    groups = group_count(len(clips))
    return [rows["features"][rank % groups == group] for group in range(groups)]
