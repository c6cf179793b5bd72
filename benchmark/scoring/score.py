"""`worldreel score` as a function: inputs, cases, annotations, features, results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.destination import Measured, destination, store
from worldreel.benchmark.results.media import load_media
from worldreel.benchmark.results.records import Run
from worldreel.benchmark.scoring.annotation import annotate
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.distances import distances
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.benchmark.scoring.inputs import Inputs, find_inputs, named_folders
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.plan import Plan, plan_scoring
from worldreel.benchmark.scoring.provenance import describe_run, media_of
from worldreel.benchmark.scoring.values import blank_samples, clip_values, copied_clips
from worldreel.benchmark.scoring.videos import Videos
from worldreel.benchmark.tables.render import refresh_tables
from worldreel.benchmark.workers.local import InProcess, Workers
from worldreel.errors import InputError
from worldreel.metrics.features import CONTENT
from worldreel.metrics.flags import Flag
from worldreel.metrics.recipe import Feature
from worldreel.plumbing.progress import note
from worldreel.plumbing.text import some

_NO_VALUES = (
    "no clip has what it reads: the reference lacks arrays, scenes have one frame, or no path returns"
)


def score(
    methods: Sequence[Path] | Mapping[str, Videos],
    out: Path | None,
    options: ScoreOptions,
    workers: Workers | None = None,
    features: FeatureStore | None = None,
) -> Results:
    """Score each method's videos. With `out`, store the results there, and return all that it then holds."""
    named = methods if isinstance(methods, Mapping) else named_folders(methods)

    def run() -> Measured:
        return measure(find_inputs(named, options), options, workers or InProcess(), features)

    if out is None:
        return run().results
    with destination(out, named, partial(_have_changed, out, set(named))):
        results = store(run(), out)
        refresh_tables(results, out)
    return results


def _have_changed(out: Path, methods: set[str]) -> bool:
    return any(video.open() is None for video in load_media(out) if video.method in methods)


def measure(
    inputs: Inputs, options: ScoreOptions, workers: Workers, features: FeatureStore | None = None
) -> Measured:
    plan, features = plan_scoring(inputs, options), features or FeatureStore(options)
    for text in plan.notes:
        note(text)
    features.find_weights(file for recipe in plan.recipes.values() for file in recipe.weights)
    annotated = annotate(plan.cases, plan.annotation, workers, features.on_disk)
    plan = replace(plan, cases=annotated.cases)
    features.fill(_needs(plan), workers)

    blank = blank_samples(plan, features)
    clips, (cells, rows) = clip_values(plan, features, blank, annotated), distances(plan, features)
    run = describe_run(plan, features.weights, cells, blank, copied_clips(plan, features))
    if not options.metrics:  # Most paths do not return, and then that column would be empty.
        clips = clips[(clips["flag"] != Flag.NO_REVISIT).groupby(clips["metric"]).transform("any")]
    unscored = [
        metric.name
        for metric in plan.recipes
        if metric.kind != "frechet" and metric.name not in set(clips["metric"].unique())
    ]
    if unscored and options.metrics:
        raise InputError(f"{', '.join(unscored)}: {_NO_VALUES}")
    findings = [
        *_findings(run, blank),
        *[f"Not scored: {', '.join(unscored)}: {_NO_VALUES}."] * bool(unscored),
    ]
    for text in findings:
        note(text)
    results = Results.of(run.but(notes=[*run.notes, *findings]), clips).without(unscored)
    return Measured(results, rows, list(media_of(plan, features)))


def _needs(plan: Plan) -> Iterator[tuple[Feature, Case]]:
    yield from ((CONTENT, case) for case in plan.cases)
    for metric, recipe, case in plan.applicable():
        for side in (case, case.as_real()) if metric.kind == "frechet" else (case,):
            yield from ((feature, side) for feature in recipe.features)


def _findings(run: Run, blank: set[tuple[str, str, str, int]]) -> Iterator[str]:
    for method in sorted({method for method, *_ in blank}):
        clips = sorted({clip for other, _, clip, _ in blank if other == method})
        yield f"{method}: these clips are blank, and count as failed generations: {some(clips)}."
    for split in run.splits.values():
        for method, copies in split.copies.items():
            listed = some(f"{clip} = {original}" for clip, original in copies.items())
            yield f"{method}: {len(copies)} clips are copies of others, and narrow no interval: {listed}."
