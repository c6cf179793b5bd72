"""Everything that can be wrong with the input is found here, before any network loads."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from worldreel.benchmark.scoring.cases import Case, cases_of
from worldreel.benchmark.scoring.inputs import find_inputs, open_all
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.scenes import FramesByClip, attach_annotations, attach_scenes
from worldreel.errors import Faults
from worldreel.media.clip import Clip
from worldreel.metrics.recipe import Input, Recipe
from worldreel.plumbing.settings import choices_hint
from worldreel.plumbing.text import some

_SUPPLIED_BY: dict[Input, str] = {
    "reference": "real clips (--reference)",
    "image": "input images (--images or --reference)",
    "scene": "a scene file <id>.npz beside each video",
    "labels": "a scene file <id>.npz beside each real clip",
}


@dataclass(frozen=True)
class Plan:
    clips: dict[str, list[str]]  # By split.
    cases: list[Case]
    recipes: list[Recipe]
    geometry_frames: FramesByClip
    annotator: str | None
    notes: list[str]


def preflight(folders: Sequence[Path], options: ScoreOptions) -> Plan:
    faults = Faults()
    notes: list[str] = []
    wanted = _named_recipes(options, faults)
    splits = find_inputs(folders, options, faults, notes)
    paths = [
        path
        for files in splits
        for samples in files.methods.values()
        for own in samples.values()
        for path in own.values()
    ]
    paths += [path for files in splits for path in (*files.reference.values(), *files.images.values())]
    opened = open_all(paths, Clip.open, faults)
    cases = [
        case
        for files in splits
        for clip in files.split.clips
        for case in cases_of(files, clip, opened, options, faults, notes)
    ]
    if several := sorted({case.method for case in cases if case.sample}):
        notes.append(f"{some(several)}: files named <clip>-<n> are scored as samples of one clip.")
    frames = attach_scenes(cases, faults, notes) if any("scene" in recipe.inputs for recipe in wanted) else {}

    recipes, skipped = [], defaultdict(list)
    for recipe in wanted:
        if not (need := _unmet_need(recipe, cases, options, complete=not faults)):
            recipes.append(recipe)
        elif options.metrics:
            faults.append(f"{recipe.name} needs {need}")
        elif "scene" not in recipe.inputs:
            skipped[need].append(recipe.name)
    reasons = [f"Not scored: {', '.join(names)}, for want of {need}." for need, names in skipped.items()]
    if cases and not recipes and not options.metrics:
        faults += reasons

    identity = None
    if any("annotation" in recipe.inputs for recipe in recipes):
        from worldreel.annotators.choose import annotator_named

        with faults.collect():
            annotator = annotator_named(options.annotator or options.protocol.default_annotator)
            attach_annotations(cases, frames, annotator, faults)
            identity = annotator.identity
    faults.raise_if_any()
    clips = {files.split.name: list(files.split.clips) for files in splits}
    return Plan(clips, cases, recipes, frames, identity, list(dict.fromkeys(notes + reasons)))


def _named_recipes(options: ScoreOptions, faults: Faults) -> list[Recipe]:
    recipes = options.protocol.recipes
    for name in options.metrics:
        if name not in recipes:
            hint = choices_hint(name, recipes)
            faults.append(f"the {options.protocol.name} protocol has no metric {name!r}; {hint}")
    return [recipe for name, recipe in recipes.items() if name in options.metrics or not options.metrics]


def _unmet_need(recipe: Recipe, cases: list[Case], options: ScoreOptions, complete: bool) -> str | None:
    """What the inputs lack for this metric. Unless `complete`, faults have cost some cases."""
    with_scene = [case for case in cases if "scene" in case.scenes]
    supplied = {
        "reference": options.reference,
        "image": options.reference or options.images,
        "scene": with_scene or not complete,
        "labels": all("labels" in case.scenes for case in with_scene) or not complete,
    }
    for name, source in _SUPPLIED_BY.items():
        if name in recipe.inputs and not supplied[name]:
            return source
    if short := [
        case.video for case in cases if case.video.format.frames < recipe.min_frames(case.video.format)
    ]:
        listed = some(f"{video.path} has {video.format.frames}" for video in short)
        return f"at least {recipe.min_frames(short[0].format)} frames ({listed})"
    if small := [case.video for case in cases if min(case.video.format.size) < recipe.min_side]:
        listed = some(f"{video.path} is {video.format}" for video in small)
        return f"frames of at least {recipe.min_side} pixels a side ({listed})"
    if large := [case.video for case in cases if math.prod(case.video.format.size) > recipe.max_pixels]:
        listed = some(f"{video.path} is {video.format}" for video in large)
        return f"frames of at most {recipe.max_pixels:,} pixels, which --fit gives ({listed})"
    if recipe.metric.kind == "frechet" and complete:
        for split in dict.fromkeys(case.split for case in cases):
            if len({case.clip for case in cases if case.split == split}) < 2:
                return f"at least 2 clips (the split {split!r} has 1)"
    return None
