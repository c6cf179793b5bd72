"""`worldreel score` as a function."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS, Results
from worldreel.benchmark.results.storage import FEATURES, check_destination, save_results
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.distances import as_real, distance, evenly_sampled
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.benchmark.scoring.media import save_media
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.preflight import Plan, preflight
from worldreel.benchmark.scoring.provenance import describe_run
from worldreel.benchmark.workers.local import InProcess, Workers
from worldreel.errors import InputError
from worldreel.metrics.recipe import Feature, Recipe
from worldreel.plumbing.progress import note, progress_bar
from worldreel.weights.file import LocalWeights, WeightFile
from worldreel.weights.store import locate


def score(
    methods: Sequence[Path], out: Path, options: ScoreOptions, workers: Workers | None = None
) -> Results:
    """Score each method's folder, and store the results in `out`."""
    check_destination(out)
    results = measure(methods, out, options, workers or InProcess())
    save_results(results, out)
    return results


def measure(methods: Sequence[Path], out: Path, options: ScoreOptions, workers: Workers) -> Results:
    """The results, for the caller to save. Their features and the list of their videos are left in `out`."""
    plan = preflight(methods, options)
    for text in plan.notes:
        note(text)
    weights = metric_weights(plan.recipes, options)
    store = FeatureStore(weights, options)
    store.fill(_needs(plan), workers)

    clips = pd.DataFrame(list(_clip_rows(plan, store)), columns=list(CLIP_COLUMNS)).astype(CLIP_COLUMNS)
    rows = defaultdict(list)
    for case in evenly_sampled(plan.cases):
        rows[case.split, case.method].append(case)
    cells = [
        (recipe, cases)
        for recipe in plan.recipes
        if recipe.metric.kind == "frechet"
        for (split, method), cases in rows.items()
        if set(plan.clips[split]).isdisjoint(options.failed.get(method, ()))
    ]
    distances = []
    if cells:
        with progress_bar("Fréchet distances", len(cells)) as advance:
            for recipe, cases in cells:
                distances.append(distance(recipe, cases, store, out / FEATURES))
                advance()
    save_media(plan.cases, out)
    return Results(describe_run(plan, options.protocol, weights, len(clips), distances), clips)


def metric_weights(recipes: Sequence[Recipe], options: ScoreOptions) -> dict[WeightFile, LocalWeights]:
    try:
        return locate([file for recipe in recipes for file in recipe.weights], options.weights)
    except InputError as error:
        hint = "`worldreel weights fetch --weights DIR` completes a folder for use offline"
        if options.protocol.name == "paper":
            hint += "; --protocol lite needs only one small file, from Hugging Face"
        raise InputError(*error.faults, hint) from error


def _applicable(plan: Plan) -> Iterator[tuple[Recipe, Case]]:
    reads = [(recipe, recipe.inputs) for recipe in plan.recipes]
    for case in plan.cases:
        supplied = case.inputs.keys()
        yield from ((recipe, case) for recipe, inputs in reads if inputs <= supplied)


def _needs(plan: Plan) -> Iterator[tuple[Feature, Case]]:
    for recipe, case in _applicable(plan):
        for side in (case, as_real(case)) if recipe.metric.kind == "frechet" else (case,):
            yield from ((feature, side) for feature in recipe.features)


def _clip_rows(plan: Plan, store: FeatureStore) -> Iterator[tuple[object, ...]]:
    for recipe, case in _applicable(plan):
        if recipe.metric.kind != "frechet":
            outcome = recipe.formula(
                case.video.format, *(store.read(feature, case) for feature in recipe.features)
            )
            if outcome is not None:
                value, flag = outcome if isinstance(outcome, tuple) else (outcome, "")
                yield case.method, case.split, case.clip, recipe.name, float(value), case.sample, flag
