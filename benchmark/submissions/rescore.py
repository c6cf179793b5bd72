"""Scoring a few of a submission's videos again."""

import random
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.storage import FEATURES
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.benchmark.submissions.audit import FEATURE_TOLERANCE, feature_gap
from worldreel.errors import Faults
from worldreel.media.folders import find_clips, scene_beside
from worldreel.media.format import Format
from worldreel.media.samples import match_samples
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.npz import read_arrays

_RECORD = ["method", "clip", "sample", "metric"]


@dataclass(frozen=True)
class Rescoring:
    videos: Path  # One folder for each method.
    reference: Path | None = None
    clips: int = 5
    weights: Path | None = None
    annotator: str | None = None
    seed: int = field(default_factory=lambda: random.getrandbits(32))  # Unknown to the team.


def _link_sample(source: Path, clips: list[str], chosen: list[str], target: Path) -> Path:
    faults = Faults()
    samples, _ = match_samples(find_clips(source, faults), set(clips))
    faults.raise_if_any()
    Faults(f"{source}: no video for clip {clip!r}" for clip in chosen if clip not in samples).raise_if_any()
    target.mkdir(parents=True)
    for video in (path for clip in chosen for path in samples[clip].values()):
        for path in filter(Path.exists, (video, scene_beside(video))):
            (target / path.name).symlink_to(path.absolute())
    return target


def rescore(folder: Path, submitted: Results, how: Rescoring) -> tuple[int, list[str]]:
    """How many values were compared, and each that differs by more than the last digit of the tables."""
    run = submitted.run
    clips = sorted({clip for split in run.splits.values() for clip in split.clips})
    chosen = random.Random(how.seed).sample(clips, min(how.clips, len(clips)))
    formats = {text for split in run.splits.values() if split.fitted for text in split.formats}
    with tempfile.TemporaryDirectory(prefix="worldreel-") as name:
        scratch = Path(name)
        methods = [
            _link_sample(how.videos / method, clips, chosen, scratch / "methods" / method)
            for method in submitted.methods
        ]
        options = ScoreOptions(
            reference=how.reference and _link_sample(how.reference, clips, chosen, scratch / "real"),
            protocol=run.protocol.rebuilt,
            metrics=list(run.protocol.metrics),
            weights=how.weights,
            annotator=how.annotator,
            fit=Format.parse(formats.pop()) if len(formats) == 1 else None,
        )
        again = score(methods, scratch / "out", options)
        gaps = _feature_gaps(folder, submitted, scratch / "out", again, chosen)
    stated = submitted.clips[submitted.clips["clip"].isin(chosen)]
    both = stated.merge(again.clips, "outer", on=_RECORD, suffixes=("", "_again"))
    step = both["metric"].map(lambda metric: 10.0 ** -METRICS[metric].digits)
    differs = ~np.isclose(both["value"], both["value_again"], rtol=1e-3, atol=step, equal_nan=True)
    found = [
        f"{row.method}, {row.clip}, {row.metric}: submitted as {row.value}, rescored as {row.value_again}"
        for row in both[differs].itertuples()
    ]
    found += [
        f"{place}: its features are {gap:.0%} off those of the video"
        for place, gap in gaps.items()
        if gap > FEATURE_TOLERANCE
    ]
    return len(both) + len(gaps), found


def _feature_gaps(
    folder: Path, submitted: Results, out: Path, again: Results, chosen: list[str]
) -> dict[str, float]:
    fresh = {(own.method, own.metric): own for own in again.run.distances}
    gaps, read = {}, lru_cache(4)(read_arrays)  # Methods share the real side.
    for own in submitted.run.distances:
        new = fresh[own.method, own.metric]
        for whose, files in (own.method, (own.generated, new.generated)), ("real", (own.real, new.real)):
            sides = [read(home / FEATURES / file) for home, file in zip((folder, out), files, strict=True)]
            for clip in set(chosen) & set(submitted.run.splits[own.split].clips):
                rows = (side["features"][side["clip"] == clip] for side in sides)
                gaps[f"{whose}, {clip}, {own.metric} on {own.split}"] = feature_gap(*rows)
    return gaps
