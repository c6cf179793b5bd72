"""The stage that recovers geometry from each video, for all the metrics that read it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from worldreel.annotators.base import Annotator, Unsolved
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.annotators.cached import annotation, annotation_key, is_annotated
from worldreel.annotators.stored import StoredAnnotator
from worldreel.benchmark.declarations import ANNOTATOR, check_against_videos, scoped
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.scenes import SceneLayout
from worldreel.benchmark.workers.local import Workers, finished
from worldreel.errors import Faults
from worldreel.media.clip import Clip
from worldreel.metrics.recipe import Input, Recipe, SceneSource
from worldreel.plumbing.parallel import SCORING_THREADS
from worldreel.scene import GEOMETRY_STRIDE, Scene

_Outcome = Path | Scene | str  # The scene or its file, or else why the clip is unsolved.


@dataclass(frozen=True)
class AnnotationJob:
    annotator: Annotator
    clip: Clip
    frames: tuple[int, ...]
    focal: float | None = None
    maps: bool = True

    @cached_property
    def key(self) -> str:
        return annotation_key(self.annotator, self.clip, self.frames, self.focal, self.maps)


@dataclass(frozen=True)
class AnnotationPlan:
    identity: str | None  # Of the annotator, if any metric reads its scenes.
    folders: dict[str, str]  # Of finished annotations: a digest of each subfolder.
    of_cases: list[dict[Input, AnnotationJob]]
    # By split and clip, and then by whether `bundle` or the annotator solves it: the job on the real clip.
    of_real_clips: dict[tuple[str, str, bool], AnnotationJob]

    @cached_property
    def can_be_unsolved(self) -> bool:
        """Another tool's files cannot, since a clip that they lack is a fault of the input."""
        annotators = (job.annotator for jobs in self.of_cases for job in jobs.values())
        return any(not isinstance(each, StoredAnnotator) or each.index for each in annotators)


@dataclass(frozen=True)
class Annotated:
    cases: list[Case]
    unsolved_in_reality: frozenset[tuple[str, str, bool]] = frozenset()

    def excuses(self, recipe: Recipe, case: Case) -> bool:
        """Whether the real clip is unsolved too, so that this clip counts against nobody."""
        place = case.split, case.clip, recipe.solves_with_bundle
        return (recipe.is_annotated or recipe.solves_with_bundle) and place in self.unsolved_in_reality


def _few_frames(clip: Clip) -> tuple[int, ...]:
    return tuple(range(0, clip.format.frames, min(GEOMETRY_STRIDE, max(clip.format.frames - 1, 1))))


def plan_annotation(
    cases: list[Case],
    layout: SceneLayout,
    recipes: list[Recipe],
    annotator: Annotator | None,
    faults: Faults,
    notes: list[str],
) -> AnnotationPlan:
    """`annotator` is None if no metric reads its scenes."""
    reads = {name for recipe in recipes for name in recipe.inputs}
    solves_with_bundle = any(recipe.solves_with_bundle for recipe in recipes)
    of_cases = [_jobs_of(case, layout, reads, annotator) if annotator else {} for case in cases]
    of_real_clips = {}
    for case, jobs in zip(cases, of_cases, strict=True):
        if case.real:
            real = case.real.clip
            for_real = _for_real_clip(annotator, real) if jobs else None
            for is_bundle, solver in (
                (False, for_real),
                (True, BundleAnnotator() if solves_with_bundle else None),
            ):
                if solver:
                    of_real_clips[case.split, case.clip, is_bundle] = AnnotationJob(
                        solver, real, _few_frames(real), maps=False
                    )
    for job in (job for jobs in of_cases for job in jobs.values()):
        with faults.collect():
            assert job.key  # It finds a stored annotation's files, or says which are missing.
    folders = {}
    if isinstance(annotator, StoredAnnotator) and not faults:
        folders = annotator.digests()
        notes += _check_stored(cases, of_cases)
    return AnnotationPlan(annotator.identity if annotator else None, folders, of_cases, of_real_clips)


def _jobs_of(
    case: Case, layout: SceneLayout, reads: set[Input], annotator: Annotator
) -> dict[Input, AnnotationJob]:
    if isinstance(annotator, StoredAnnotator):
        annotator = annotator.within(f"{case.method}/{case.split}", case.method)
    jobs: dict[Input, AnnotationJob] = {}
    if "annotation" in reads and "scene" in case.scenes:
        jobs["annotation"] = AnnotationJob(annotator, case.video, tuple(layout.frames[case.split, case.clip]))
    if "solution" in reads and "cameras" in case.scenes:
        jobs["solution"] = AnnotationJob(
            annotator, case.video, tuple(range(case.video.format.frames)), case.focal, maps=False
        )
    elif "solution" in reads:
        jobs["solution"] = jobs.get("annotation") or AnnotationJob(
            annotator, case.video, _few_frames(case.video), maps=False
        )
    return jobs


def _for_real_clip(annotator: Annotator | None, real: Clip) -> Annotator | None:
    """A folder of annotations says something of a real clip only if `annotate` found it unsolved."""
    return None if isinstance(annotator, StoredAnnotator) and not annotator.why_unsolved(real) else annotator


def _check_stored(cases: list[Case], of_cases: list[dict[Input, AnnotationJob]]) -> list[str]:
    by_method = defaultdict(list)
    with scoped(ANNOTATOR):
        for case, jobs in zip(cases, of_cases, strict=True):
            for job in list(jobs.values())[:1]:
                if (
                    isinstance(job.annotator, StoredAnnotator) and not job.annotator.index
                ):  # Else we wrote it.
                    by_method[case.method].append(job.annotator.geometry_of(job.clip).checked())
    remarks = [
        f"the annotations: {remark}."
        for scenes in by_method.values()
        for scene in scenes
        for remark in scene.remarks
    ]
    return remarks + [
        note
        for method, scenes in by_method.items()
        for note in check_against_videos(f"the annotations of {method}", scenes, ANNOTATOR)
    ]


def annotate(cases: list[Case], plan: AnnotationPlan, workers: Workers, on_disk: bool) -> Annotated:
    """Give the cases their annotations. `on_disk` keeps each in the cache as soon as it is done."""
    of_cases = (job for jobs in plan.of_cases for job in jobs.values())
    jobs = {job.key: job for job in (*of_cases, *plan.of_real_clips.values())}
    outcomes = {key: solve(True, job) for key, job in jobs.items() if on_disk and is_annotated(key)}
    waiting = [job for key, job in jobs.items() if key not in outcomes]
    done = finished(
        "Annotating", workers.map(partial(solve, on_disk), waiting, SCORING_THREADS), len(waiting)
    )
    outcomes |= {job.key: outcome for job, outcome in done}

    def sources(jobs: Mapping[Input, AnnotationJob]) -> dict[Input, SceneSource]:
        return {name: SceneSource(job.key, partial(_load, outcomes[job.key])) for name, job in jobs.items()}

    return Annotated(
        [
            case.with_scenes(sources(jobs)) if jobs else case
            for case, jobs in zip(cases, plan.of_cases, strict=True)
        ],
        frozenset(place for place, job in plan.of_real_clips.items() if isinstance(outcomes[job.key], str)),
    )


def solve(on_disk: bool, job: AnnotationJob) -> _Outcome:
    try:
        if on_disk:
            return annotation(job.annotator, job.clip, job.frames, job.focal, job.maps)
        return job.annotator.annotate(job.clip, job.frames, focal=job.focal, maps=job.maps)
    except Unsolved as reason:
        return str(reason)


def _load(outcome: _Outcome) -> Scene:
    if isinstance(outcome, str):
        raise Unsolved(outcome)
    return Scene.load(outcome) if isinstance(outcome, Path) else outcome
