"""Recording what a run was made from."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from worldreel.benchmark.declarations import ANNOTATOR, CAMERAS, REFERENCE
from worldreel.benchmark.results.media import IMAGE, REAL, Media
from worldreel.benchmark.results.records import (
    Distance,
    MetricRecord,
    ProtocolRecord,
    Reading,
    Run,
    SplitRecord,
    WeightsRecord,
)
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.distances import evenly_sampled
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.benchmark.scoring.plan import Plan
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.media.clip import Clip
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.definitions.camera import AGAINST_REQUEST
from worldreel.metrics.recipe import Input
from worldreel.plumbing.files import digest
from worldreel.plumbing.text import valid_text
from worldreel.weights.file import LocalWeights, WeightFile

_LIBRARIES = ("worldreel", "av", "numpy", "opencv-python-headless", "torch", "torchvision")
_SIDES: dict[str, Input] = {"generated": "video", "real": "reference"}


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def describe_run(
    plan: Plan,
    weights: Mapping[WeightFile, LocalWeights],
    distances: list[Distance],
    blank: Collection[tuple[str, str, str, int]],
    copies: Mapping[str, dict[str, dict[str, str]]],
) -> Run:
    by_split, options = defaultdict(list), plan.options
    for case in plan.cases:
        by_split[case.split].append(case)
    splits = {
        name: _describe_split(cases, plan).but(
            failed=_failed(cases, plan, blank), copies=copies.get(name, {})
        )
        for name, cases in by_split.items()
    }
    reading = Reading(
        fps=options.fps,
        reference_fps=options.reference_fps,
        fit=str(options.fit) if options.fit else None,
        spread=options.spread,
        has_images=bool(options.images),
    )
    methods = dict.fromkeys(case.method for case in plan.cases)
    return Run(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_library_versions(),
        protocol=_describe_protocol(plan, weights),
        splits=splits,
        clip_records=0,
        distances=distances,
        notes=list(map(valid_text, plan.notes)),
        readings={method: reading.but(conventions=_conventions(method, plan)) for method in methods},
    )


def _conventions(method: str, plan: Plan) -> list[str]:
    """Return what was declared of the method and of the inputs that all share, as the option takes it."""
    declared = {name: str(plan.conventions[name]) for name in (method, REFERENCE, ANNOTATOR, CAMERAS)}
    return [f"{name}:{words}" for name, words in declared.items() if words]


def _describe_protocol(plan: Plan, weights: Mapping[WeightFile, LocalWeights]) -> ProtocolRecord:
    protocol, annotator = plan.options.protocol, plan.annotation.identity
    annotations = plan.annotation.folders
    used = {file: weights[file] for recipe in plan.recipes.values() for file in recipe.weights}
    definition = {metric.name: recipe.identity for metric, recipe in plan.recipes.items()}
    checksums = {file.name: local.sha256 for file, local in used.items()}
    return ProtocolRecord(
        name=protocol.name,
        fingerprint=digest(protocol.name, protocol.precision, definition, checksums, annotator, annotations),
        precision=protocol.precision,
        antialias=protocol.antialias,
        fvd=protocol.fvd,
        annotator=annotator,
        annotations=annotations,
        weights={
            file.name: WeightsRecord(sha256=local.sha256, published=local.is_published)
            for file, local in used.items()
        },
        metrics={
            metric.name: MetricRecord(
                basis=recipe.basis,
                choices=recipe.identity,
                is_annotated=recipe.is_annotated,
                plugin=None if metric.name in METRICS else metric,
            )
            for metric, recipe in plan.recipes.items()
        },
    )


def _failed(
    cases: list[Case], plan: Plan, blank: Collection[tuple[str, str, str, int]]
) -> dict[str, list[str]]:
    """Return, by method, the split's clips that it lacks or left blank."""
    lacking = {method: set(plan.clips[cases[0].split]) for method in {case.method: None for case in cases}}
    for case in cases:
        lacking[case.method].discard(case.clip)
    for method, split, clip, _ in blank:
        if split == cases[0].split:
            lacking[method].add(clip)
    return {method: sorted(clips) for method, clips in lacking.items() if clips}


def _describe_split(cases: list[Case], plan: Plan) -> SplitRecord:
    first: dict[str, Case] = {}
    methods = defaultdict(list)
    for case in cases:
        first.setdefault(case.clip, case)
        scene = case.scenes.get("scene")
        methods[case.method].append((case.clip, case.sample, case.video.pixel_key, scene and scene.key))
    formats = [case.video.format for case in first.values()]
    clips, labels = plan.clips[cases[0].split], plan.layout.labels
    samples = Counter((case.clip, case.method) for case in evenly_sampled(cases))
    has_distances = any(metric.kind == "frechet" for metric in plan.recipes)
    reads_prompts = any("prompt" in recipe.inputs for recipe in plan.recipes.values())
    shapes = sorted({(format.frames, *format.size, round(format.fps, 1)) for format in formats})
    parts: dict[str, object] = {
        "clips": clips,
        "samples a clip": sorted(set(samples.values())) if has_distances else [],
        "clip formats": [*shapes, "spread"] if plan.options.spread else shapes,
        "real clips": [case.real.clip.pixel_key for case in first.values() if case.real],
        "input images": [case.clips["image"].pixel_key for case in first.values() if "image" in case.clips],
        "prompts": [case.prompt for case in first.values() if reads_prompts],
        "labels": sorted(
            {
                labels[case.real].key(plan.layout.frames[case.split, case.clip])
                for case in cases
                if case.real and "labels" in case.scenes
            }
        ),
        "label frames": sorted(
            {
                tuple(frames)
                for (split, _), frames in plan.layout.label_frames.items()
                if split == cases[0].split
            }
        ),
        "requested paths": [case.request_digest for case in first.values() if case.request_digest],
        "geometry frames": sorted(
            {tuple(frames) for (split, _), frames in plan.layout.frames.items() if split == cases[0].split}
        ),
    }
    return SplitRecord(
        clips=clips,
        formats=sorted({str(format) for format in formats}),
        fitted=[
            side
            for side, name in _SIDES.items()
            if any(name in case.clips and case.clips[name].window for case in cases)
        ],
        digests={name: digest(part) for name, part in parts.items() if part},
        methods={method: digest(content) for method, content in methods.items()},
    )


def media_of(plan: Plan, store: FeatureStore) -> Iterator[Media]:
    """Yield where each video, real clip and input image is, if it is in a file."""

    def of(case: Case, method: str, clip: Clip, geometry: ClipGeometry | None = None) -> Media:
        media = Media(case.split, method, case.clip, clip.path, clip.digest, clip.stored.fps, clip.window)
        if geometry is None or not isinstance(geometry.source, Path):
            return media
        return replace(media, scene_digest=geometry.digest, conventions=str(geometry.conventions))

    has_paths = any(AGAINST_REQUEST in recipe.features for recipe in plan.recipes.values())
    for case in plan.cases:
        if case.video.pixels is None:
            yield replace(
                of(case, case.method, case.video, case.geometry),
                sample=case.sample,
                annotation=case.scenes["annotation"].key if "annotation" in case.scenes else None,
                paths=store.key(AGAINST_REQUEST, case) if has_paths else None,
            )
    for case in {(case.split, case.clip): case for case in plan.cases}.values():
        if case.real and case.real.clip.pixels is None:
            yield of(case, REAL, case.real.clip, plan.layout.labels.get(case.real))
        if case.image and case.image.pixels is None:
            yield of(case, IMAGE, case.image)
