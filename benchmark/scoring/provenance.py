"""Recording what a run was made from."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from worldreel.benchmark.results.records import (
    Distance,
    MetricRecord,
    ProtocolRecord,
    Run,
    SplitRecord,
    WeightsRecord,
)
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.distances import evenly_sampled
from worldreel.benchmark.scoring.preflight import Plan
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Input
from worldreel.plumbing.files import digest
from worldreel.weights.file import LocalWeights, WeightFile

_LIBRARIES = ("worldreel", "av", "numpy", "opencv-python-headless", "torch", "torchvision")
_SIDES: dict[str, Input] = {"generated": "video", "real": "reference"}


def describe_run(
    plan: Plan,
    protocol: Protocol,
    weights: Mapping[WeightFile, LocalWeights],
    clip_records: int,
    distances: list[Distance],
) -> Run:
    by_split = defaultdict(list)
    for case in plan.cases:
        by_split[case.split].append(case)
    return Run(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={name: version(name) for name in _LIBRARIES},
        protocol=_describe_protocol(plan, protocol, weights),
        splits={name: _describe_split(cases, plan) for name, cases in by_split.items()},
        clip_records=clip_records,
        distances=distances,
        notes=plan.notes,
    )


def _describe_protocol(
    plan: Plan, protocol: Protocol, weights: Mapping[WeightFile, LocalWeights]
) -> ProtocolRecord:
    definition = {name: recipe.identity for name, recipe in protocol.recipes.items()}
    # The definition already names the published files, so only the others add to it.
    checksums = {file.name: local.sha256 for file, local in weights.items() if not local.is_published}
    return ProtocolRecord(
        name=protocol.name,
        fingerprint=digest(protocol.name, protocol.precision, definition, checksums, plan.annotator),
        precision=protocol.precision,
        antialias=protocol.antialias,
        fvd=protocol.fvd,
        annotator=plan.annotator,
        weights={
            file.name: WeightsRecord(sha256=local.sha256, published=local.is_published)
            for file, local in weights.items()
        },
        metrics={
            recipe.name: MetricRecord(basis=recipe.basis, choices=recipe.identity) for recipe in plan.recipes
        },
    )


def _describe_split(cases: list[Case], plan: Plan) -> SplitRecord:
    first: dict[str, Case] = {}
    methods = defaultdict(list)
    for case in cases:
        first.setdefault(case.clip, case)
        scene = case.scenes.get("scene")
        methods[case.method].append((case.clip, case.sample, case.video.pixel_key, scene and scene.key))
    formats = [case.video.format for case in first.values()]
    clips = plan.clips[cases[0].split]
    samples = Counter((case.clip, case.method) for case in evenly_sampled(cases))
    has_distances = any(recipe.metric.kind == "frechet" for recipe in plan.recipes)
    parts: dict[str, object] = {
        "clips": clips,
        "samples a clip": sorted(set(samples.values())) if has_distances else [],
        "clip formats": sorted({(own.frames, *own.size, round(own.fps, 1)) for own in formats}),
        "real clips": [
            case.clips["reference"].pixel_key for case in first.values() if "reference" in case.clips
        ],
        "input images": [case.clips["image"].pixel_key for case in first.values() if "image" in case.clips],
        "labels": sorted({case.scenes["labels"].key for case in cases if "labels" in case.scenes}),
        "geometry frames": sorted(
            {tuple(own) for key, own in plan.geometry_frames.items() if key[0] == cases[0].split}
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
        methods={method: digest(own) for method, own in methods.items()},
    )
