"""The stage that recovers geometry from each video, for all the metrics that read it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from worldreel.annotators.base import Annotator, Unsolved
from worldreel.annotators.cached import annotation, annotation_key, is_annotated
from worldreel.annotators.choose import annotator_named
from worldreel.annotators.stored import StoredAnnotator
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.scenes import SceneLayout
from worldreel.benchmark.workers.local import Workers, finished
from worldreel.errors import Faults
from worldreel.media.clip import Clip
from worldreel.metrics.metric import Metric
from worldreel.metrics.recipe import Input, Recipe, SceneSource
from worldreel.plumbing.parallel import SCORING_THREADS
from worldreel.scene import Scene


@dataclass(frozen=True)
class AnnotationJob:
    annotator: Annotator
    clip: Clip
    frames: list[int]

    @property
    def key(self) -> str:
        return annotation_key(self.annotator, self.clip, self.frames)


@dataclass(frozen=True)
class AnnotationPlan:
    identity: str
    folders: dict[str, str]  # Of finished annotations: a digest of each subfolder.
    jobs: dict[str, AnnotationJob]  # By key.
    keys: list[dict[Input, str]]  # For each case, the jobs that give its inputs.


def plan_annotation(
    cases: list[Case],
    layout: SceneLayout,
    recipes: Mapping[Metric, Recipe],
    options: ScoreOptions,
    faults: Faults,
) -> AnnotationPlan | None:
    if not any("annotation" in recipe.inputs for recipe in recipes.values()):
        return None
    name = options.annotator or options.protocol.default_annotator
    annotator = options.plugins.annotator_named(name) or annotator_named(name)
    jobs = {}
    keys: list[dict[Input, str]] = []
    for case in cases:
        wanted: dict[Input, AnnotationJob] = {}
        if "scene" in case.scenes:
            within = (
                annotator.within(case.method, case.split)
                if isinstance(annotator, StoredAnnotator)
                else annotator
            )
            wanted["annotation"] = AnnotationJob(within, case.video, layout.frames[case.split, case.clip])
        keys.append({})
        for input, job in wanted.items():
            with faults.collect():
                keys[-1][input] = key = job.key
                jobs[key] = job
    folders = annotator.digests() if isinstance(annotator, StoredAnnotator) else {}
    return AnnotationPlan(annotator.identity, folders, jobs, keys)


def annotate(cases: list[Case], plan: AnnotationPlan, workers: Workers, on_disk: bool) -> list[Case]:
    """Return the cases with their annotations. `on_disk` keeps each in the cache as soon as it is done."""
    solve = partial(_solve, on_disk)
    outcomes = {key: solve(job) for key, job in plan.jobs.items() if on_disk and is_annotated(key)}
    waiting = [job for key, job in plan.jobs.items() if key not in outcomes]
    done = finished("Annotating", workers.map(solve, waiting, SCORING_THREADS), len(waiting))
    outcomes |= {job.key: outcome for job, outcome in done}
    return [
        case.with_scenes(
            {input: SceneSource(key, partial(_load, outcomes[key])) for input, key in keys.items()}
        )
        for case, keys in zip(cases, plan.keys, strict=True)
    ]


def _solve(on_disk: bool, job: AnnotationJob) -> Path | Scene | str:
    """Return the scene or its file, or else the reason why the clip is unsolved."""
    try:
        return (
            annotation(job.annotator, job.clip, job.frames)
            if on_disk
            else job.annotator.annotate(job.clip, job.frames)
        )
    except Unsolved as reason:
        return str(reason)


def _load(outcome: Path | Scene | str) -> Scene:
    if isinstance(outcome, str):
        raise Unsolved(outcome)
    return Scene.load(outcome) if isinstance(outcome, Path) else outcome
