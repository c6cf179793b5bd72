"""The weights, data and programs that a suite needs."""

import shutil

from worldreel.baselines.method import Need
from worldreel.benchmark.scoring.features import metric_weights
from worldreel.benchmark.scoring.plan import chosen_recipes
from worldreel.benchmark.splits.manifest import read_manifest
from worldreel.benchmark.suites.suite import Suite
from worldreel.errors import Faults, InputError
from worldreel.metrics.recipe import Recipe
from worldreel.weights.store import default_folder


def _recipes(suite: Suite) -> list[Recipe]:
    return list(chosen_recipes(suite.score_options, Faults()).values())


def _annotator(suite: Suite) -> list[Need]:
    """An outside model may or may not write scenes. Its need of an annotator shows when it is scored."""
    makes_scenes = any(method.makes_scenes for method in suite.methods.values())
    inputs = {name for recipe in _recipes(suite) for name in recipe.inputs}
    has_cameras = any(
        entry.cameras
        for path in suite.settings.splits.manifests
        if path.exists()
        for entry in read_manifest(path).clips.values()
    )
    if not ((makes_scenes and "annotation" in inputs) or (has_cameras and "solution" in inputs)):
        return []
    name = suite.settings.annotator or suite.score_options.protocol.default_annotator
    try:
        return [
            Need(
                f"{suite.plugins.annotator_named(name).identity}: the annotator",
                True,
            )
        ]
    except InputError as error:
        return [Need(str(error), False)]


def suite_needs(suite: Suite) -> list[Need]:
    folder, launcher = suite.settings.weights, suite.settings.launcher
    weights = [
        Need(
            f"{file.name}: metric weights, from {file.source}",
            bool(file.find_in(folder or default_folder())),
            not folder,
        )
        for recipe in _recipes(suite)
        for file in recipe.weights
    ]
    methods = [need for method in suite.methods.values() for need in method.needs()]
    programs = [Need(f"{name}: the launcher", bool(shutil.which(name))) for name in launcher[:1]]
    return list(
        dict.fromkeys([*suite.settings.splits.needs(), *methods, *programs, *weights, *_annotator(suite)])
    )


def check_needs(suite: Suite) -> None:
    """Check weights, data and tools before any clip is generated."""
    missing = [need for need in suite_needs(suite) if not (need.present or need.downloads)]
    Faults(f"missing: {need.what}" for need in missing).raise_if_any()
    suite.check_methods(online=True)
    metric_weights([file for recipe in _recipes(suite) for file in recipe.weights], suite.score_options)
