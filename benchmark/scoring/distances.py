"""Fréchet distances between each method and the real clips, with what their intervals need."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from worldreel.benchmark.results.records import Distance
from worldreel.benchmark.results.statistics import Jackknife, group_count
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.benchmark.scoring.plan import Plan
from worldreel.metrics.metric import Metric
from worldreel.metrics.recipe import Recipe
from worldreel.plumbing.files import Arrays, digest, remembered
from worldreel.plumbing.progress import progress_bar


def evenly_sampled(cases: Sequence[Case]) -> list[Case]:
    """As many samples of each clip from every method. More mean less bias, which would pass for quality."""
    samples: dict[tuple[str, str], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        samples[case.split, case.clip][case.method].append(case)
    return [
        case
        for by_method in samples.values()
        for fewest in [min(map(len, by_method.values()))]
        for of_method in by_method.values()
        for case in of_method[:fewest]
    ]


def distances(plan: Plan, store: FeatureStore) -> tuple[list[Distance], dict[str, Callable[[], Arrays]]]:
    """Return each complete method's distances, and by file name the feature rows behind them."""
    by_method = defaultdict(list)
    for case in evenly_sampled(plan.cases):
        by_method[case.split, case.method].append(case)
    cells = [
        (metric, recipe, cases)
        for metric, recipe in plan.recipes.items()
        if metric.kind == "frechet"
        for (split, _), cases in by_method.items()
        if len({case.clip for case in cases}) == len(plan.clips[split])
    ]
    found: list[Distance] = []
    rows: dict[str, Callable[[], Arrays]] = {}
    with progress_bar("Fréchet distances", len(cells)) as advance:
        for metric, recipe, cases in cells:
            real = list({case.clip: case.as_real() for case in cases}.values())
            files = [_file_name(metric, recipe, side, store) for side in (cases, real)]
            sides = [partial(_rows, recipe, side, store) for side in (cases, real)]
            key = digest(files, recipe.ddof, group_count(len(real)))
            replicates = Jackknife(*remembered("distances", key, partial(_replicates, sides, recipe)))
            place = {"split": cases[0].split, "method": cases[0].method, "metric": metric.name}
            found.append(Distance(**place, jackknife=replicates, generated=files[0], real=files[1]))
            rows |= dict(zip(files, sides, strict=True))
            advance()
    return found, rows


def _file_name(metric: Metric, recipe: Recipe, cases: Sequence[Case], store: FeatureStore) -> str:
    keys = [(case.clip, [store.key(feature, case) for feature in recipe.features]) for case in cases]
    return f"{metric.name}-{digest(recipe.version, keys)[:24]}.npz"


def _rows(recipe: Recipe, cases: Sequence[Case], store: FeatureStore) -> Arrays:
    rows = [
        recipe.formula(case.video.format, *(store.read(feature, case) for feature in recipe.features))
        for case in cases
    ]
    return {
        "clip": np.repeat([case.clip for case in cases], list(map(len, rows))),
        "features": np.concatenate(rows),
    }


def _replicates(sides: Sequence[Callable[[], Arrays]], recipe: Recipe) -> tuple[Any, ...]:
    return astuple(jackknife(*(side() for side in sides), ddof=recipe.ddof or 0))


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
