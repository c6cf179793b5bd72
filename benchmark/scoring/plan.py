"""From inputs to cases and metrics. Every fault of the input is found here, before any network loads."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from worldreel.benchmark.declarations import ANNOTATOR, CAMERAS, declared
from worldreel.benchmark.scoring.annotation import AnnotationPlan, plan_annotation
from worldreel.benchmark.scoring.cases import Case, cases_of
from worldreel.benchmark.scoring.inputs import Inputs
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.requests import with_requests
from worldreel.benchmark.scoring.scenes import SceneLayout, with_scenes
from worldreel.errors import Faults
from worldreel.formats.conventions import Conventions
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.metric import Metric
from worldreel.metrics.recipe import Input, Recipe
from worldreel.plumbing.settings import choices_hint
from worldreel.plumbing.text import some

_SUPPLIED_BY: dict[Input, str] = {
    "reference": "real clips (--reference)",
    "image": "input images (--images or --reference)",
    "prompt": "a prompt for each clip (a manifest's `prompt` column)",
    "cameras": "requested camera paths (--cameras)",
    "scene": "a scene file <id>.npz beside each video",
    "labels": "a scene file <id>.npz beside each real clip",
}

_SCENES: set[Input] = {"scene", "labelled_scene"}


@dataclass(frozen=True)
class Plan:
    options: ScoreOptions
    clips: dict[str, list[str]]  # By split.
    cases: list[Case]
    recipes: dict[Metric, Recipe]
    layout: SceneLayout
    annotation: AnnotationPlan
    conventions: dict[str, Conventions]  # By method, and of the other inputs.
    notes: list[str]

    def applicable(self) -> Iterator[tuple[Metric, Recipe, Case]]:
        """Yield each metric with each case that has all that it reads."""
        reads = [(metric, recipe, recipe.inputs) for metric, recipe in self.recipes.items()]
        for case in self.cases:
            supplied, parts = case.inputs.keys(), self.layout.parts.get(case.method, set())
            for metric, recipe, inputs in reads:
                if inputs <= supplied and parts.issuperset(recipe.scene_parts):
                    yield metric, recipe, case


def chosen_recipes(options: ScoreOptions, faults: Faults) -> dict[Metric, Recipe]:
    """Return the metrics that were named, or else all that the protocol and the plug-ins have."""
    recipes = recipes_of(options.protocol, options.plugins.metrics_for(options.metrics))
    names = [metric.name for metric in recipes]
    faults += [
        f"the {options.protocol.name} protocol has no metric {name!r}; {choices_hint(name, names)}"
        for name in options.metrics
        if name not in names
    ]
    return {
        metric: recipe
        for metric, recipe in recipes.items()
        if metric.name in options.metrics or not options.metrics
    }


def plan_scoring(inputs: Inputs, options: ScoreOptions) -> Plan:
    faults, notes = Faults(), list(inputs.notes)
    wanted = chosen_recipes(options, faults)
    faults += inputs.faults
    cases = [
        case
        for split in inputs.splits
        for clip in split.split.clips
        for case in cases_of(split, clip, options, faults, notes)
    ]
    if several := sorted({case.method for case in cases if case.sample}):
        notes.append(f"{some(several)}: files named <clip>-<n> are scored as samples of one clip.")
    reads = {name for recipe in wanted.values() for name in recipe.inputs}
    methods = {method: None for split in inputs.splits for method in split.methods}
    has_scenes = any(
        case.generated.geometry is not None for case in cases if options.conventions and reads & _SCENES
    )
    conventions, layout = declared((), methods, has_scenes), SceneLayout({}, {}, {}, {})
    with faults.collect():
        conventions = declared(options.conventions, methods, has_scenes)
    if reads & _SCENES:
        cases, layout = with_scenes(cases, conventions, "labels" in reads, faults, notes)
    if "cameras" in reads:
        cases = with_requests(cases, options.cameras, conventions[CAMERAS], faults)
    elif options.cameras is not None:
        notes.append("The requested paths are not read, since no metric that was named needs them.")
    recipes = _allowed(wanted, cases, layout, options, faults, notes)
    name, annotator = options.annotator or options.protocol.default_annotator, None
    if not (options.metrics or name == "bundle" or any("cameras" in case.scenes for case in cases)):
        # Another annotator is slow or needs files, and is not started for this column alone.
        recipes = {metric: recipe for metric, recipe in recipes.items() if "solution" not in recipe.inputs}
    with faults.collect():
        if any(recipe.is_annotated for recipe in recipes.values()):
            annotator = options.plugins.annotator_named(name, conventions[ANNOTATOR])
        annotation = plan_annotation(cases, layout, list(recipes.values()), annotator, faults, notes)
    faults.raise_if_any()
    clips = {split.split.name: list(split.split.clips) for split in inputs.splits}
    return Plan(options, clips, cases, recipes, layout, annotation, conventions, list(dict.fromkeys(notes)))


def _allowed(
    wanted: dict[Metric, Recipe],
    cases: list[Case],
    layout: SceneLayout,
    options: ScoreOptions,
    faults: Faults,
    notes: list[str],
) -> dict[Metric, Recipe]:
    """Return the metrics that the inputs allow. Another is a fault if it was named, and else gets a note."""
    recipes, skipped, is_whole = {}, defaultdict(list), not faults
    has_scenes = any(layout.parts.values())
    for metric, recipe in wanted.items():
        need = (_lacking_input(recipe, cases, layout) if is_whole else None) or _unmet_format(recipe, cases)
        if is_whole and not need and metric.kind == "frechet":
            need = _too_few_clips(cases)
        if not need:
            recipes[metric] = recipe
            if options.metrics and recipe.inputs & _SCENES:
                lacking = [
                    method
                    for method, parts in layout.parts.items()
                    if not (parts and parts.issuperset(recipe.scene_parts))
                ]
                notes += [
                    f"{metric.name} is not scored for {some(lacking)}, for want of {_scene_with(recipe)}."
                ] * bool(lacking)
        elif options.metrics:
            faults.append(f"{metric.name} needs {need}")
        elif (has_scenes or not recipe.scene_parts) and (
            "cameras" not in recipe.inputs or options.cameras is not None
        ):
            skipped[need].append(metric.name)
    reasons = [f"Not scored: {', '.join(names)}, for want of {need}." for need, names in skipped.items()]
    (notes if recipes or not cases else faults).extend(reasons)
    return recipes


def _scene_with(recipe: Recipe) -> str:
    return f"a scene with {', '.join(recipe.scene_parts)}" if recipe.scene_parts else "a scene"


def _lacking_input(recipe: Recipe, cases: list[Case], layout: SceneLayout) -> str | None:
    for name, source in _SUPPLIED_BY.items():
        # A method without scenes is no obstacle to the others, but all clips must have what they share.
        enough = any if name in ("scene", "labels") else all
        if name in recipe.inputs and not enough(case.inputs.get(name) for case in cases):
            return source
    if recipe.scene_parts and not any(
        parts.issuperset(recipe.scene_parts) for parts in layout.parts.values()
    ):
        return _scene_with(recipe)
    return None


def _unmet_format(recipe: Recipe, cases: list[Case]) -> str | None:
    videos = [case.video for case in cases]
    if short := [video for video in videos if video.format.frames < recipe.min_frames(video.format)]:
        listed = some(f"{video.path} has {video.format.frames}" for video in short)
        return f"at least {recipe.min_frames(short[0].format)} frames ({listed})"
    if small := [video for video in videos if min(video.format.size) < recipe.min_side]:
        listed = some(f"{video.path} is {video.format}" for video in small)
        return f"frames of at least {recipe.min_side} pixels a side ({listed})"
    if large := [video for video in videos if math.prod(video.format.size) > recipe.max_pixels]:
        listed = some(f"{video.path} is {video.format}" for video in large)
        return f"frames of at most {recipe.max_pixels:,} pixels, which --fit gives ({listed})"
    return None


def _too_few_clips(cases: list[Case]) -> str | None:
    for split in dict.fromkeys(case.split for case in cases):
        if len({case.clip for case in cases if case.split == split}) < 2:
            return f"at least 2 clips (the split {split!r} has 1)"
    return None
