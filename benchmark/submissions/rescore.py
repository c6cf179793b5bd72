"""Scoring a few of a submission's videos again."""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.destination import Measured
from worldreel.benchmark.results.media import IMAGE, REAL, Media
from worldreel.benchmark.results.merging import redefined
from worldreel.benchmark.results.records import Reading
from worldreel.benchmark.results.storage import FEATURES
from worldreel.benchmark.scoring.inputs import Inputs, SplitInputs
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import measure
from worldreel.benchmark.scoring.videos import Video
from worldreel.benchmark.splits.manifest import Entry, Split
from worldreel.benchmark.submissions.audit import FEATURE_TOLERANCE, feature_gap
from worldreel.benchmark.workers.local import InProcess
from worldreel.errors import Faults, InputError
from worldreel.formats.videos import find_videos
from worldreel.media.folders import find_images
from worldreel.media.format import Format
from worldreel.media.samples import match_samples
from worldreel.metrics.plugins import Plugins
from worldreel.plumbing.npz import read_arrays

_RECORD = ["method", "clip", "sample", "metric"]


@dataclass(frozen=True)
class Rescoring:
    videos: Path  # One folder for each method.
    reference: Path | None = None  # Without these two, the leaderboard's own are used.
    images: Path | None = None
    cameras: Path | None = None
    clips: int = 5
    weights: Path | None = None
    annotator: str | None = None
    plugins: Plugins = field(default_factory=Plugins)
    seed: int = field(default_factory=lambda: random.getrandbits(32))  # Unknown to the team.


def rescore(folder: Path, submitted: Results, how: Rescoring, media: list[Media]) -> tuple[int, list[str]]:
    """Return how many values were compared, and each that differs by more than the tables' last digit."""
    run = submitted.run
    clips = sorted({clip for split in run.splits.values() for clip in split.clips})
    chosen = random.Random(how.seed).sample(clips, min(how.clips, len(clips)))
    reference = _shared(
        how.reference, find_videos, [video for video in media if video.method == REAL], chosen
    )
    images = _shared(how.images, find_images, [video for video in media if video.method == IMAGE], chosen)
    compared, faults = 0, list[str]()
    for method in submitted.methods:
        reading = run.readings.get(method, Reading())
        if reading.has_images and not images:
            raise InputError(f"{method} was scored with input images; name their folder with --images")
        options = ScoreOptions(
            protocol=run.protocol.rebuilt,
            metrics=_metrics_of(submitted, method),
            plugins=how.plugins,
            weights=how.weights,
            annotator=how.annotator,
            fit=Format.parse(reading.fit) if reading.fit else None,
            spread=reading.spread,
            cameras=how.cameras,
            conventions=reading.conventions,
            fps=reading.fps,
            reference_fps=reading.reference_fps,
        )
        videos = {method: _samples(how.videos / method, clips, chosen)}
        inputs = SplitInputs(Split("sample", dict.fromkeys(chosen, Entry())), videos, reference, images)
        again = measure(Inputs([inputs]), options, InProcess())
        stated = submitted.only([method]).without(redefined(run, again.results.run))
        count, found = _disagreements(folder, stated, again, chosen)
        compared, faults = compared + count, faults + found
    return compared, faults


def _metrics_of(results: Results, method: str) -> list[str]:
    return list(
        dict.fromkeys(name for (_, name), column in results.columns.items() if method in column.methods)
    )


def _shared(
    folder: Path | None,
    find: Callable[[Path, Faults], dict[str, Path]],
    media: list[Media],
    chosen: Collection[str],
) -> dict[str, Video]:
    """Open the real clips or the input images: those in `folder`, or else those that the leaderboard used."""
    if folder:
        found = find(folder, faults := Faults())
        faults += [f"{folder}: nothing for clip {clip!r}" for clip in chosen if found and clip not in found]
        faults.raise_if_any()
        return {clip: Video.open(found[clip]) for clip in chosen}
    opened = {video.clip: video.open() for video in media if video.clip in chosen}
    return {name: Video(clip) for name, clip in opened.items() if clip}


def _samples(folder: Path, clips: Collection[str], chosen: Collection[str]) -> dict[str, dict[int, Video]]:
    samples, _ = match_samples(find_videos(folder, faults := Faults()), set(clips))
    faults.raise_if_any()
    Faults(f"{folder}: no video for clip {clip!r}" for clip in chosen if clip not in samples).raise_if_any()
    return {clip: {sample: Video.open(path) for sample, path in samples[clip].items()} for clip in chosen}


def _disagreements(
    folder: Path, submitted: Results, again: Measured, chosen: list[str]
) -> tuple[int, list[str]]:
    stated = submitted.clips[submitted.clips["clip"].isin(chosen)]
    rescored = again.results.without(
        again.results.run.protocol.metrics.keys() - submitted.run.protocol.metrics.keys()
    )
    both = stated.merge(rescored.clips, "outer", on=_RECORD, suffixes=("", "_again"))
    step = np.array([10.0 ** -submitted.metric(metric).digits for metric in both["metric"]])
    differs = ~np.isclose(both["value"], both["value_again"], rtol=1e-3, atol=step, equal_nan=True)
    found = [
        f"{row.method}, {row.clip}, {row.metric}: submitted as {row.value}, rescored as {row.value_again}"
        for row in both[differs].itertuples()
    ]
    gaps = _feature_gaps(folder, submitted, again, chosen)
    found += [
        f"{place}: its features are {gap:.0%} off those of the video"
        for place, gap in gaps.items()
        if gap > FEATURE_TOLERANCE
    ]
    return len(both) + len(gaps), found


def _feature_gaps(folder: Path, submitted: Results, again: Measured, chosen: list[str]) -> dict[str, float]:
    fresh = {cell.metric: cell for cell in again.results.run.distances}
    gaps, read = {}, lru_cache(4)(read_arrays)
    for cell in submitted.run.distances:
        new = fresh[cell.metric]
        for whose, stated, rescored in (
            (cell.method, cell.generated, new.generated),
            ("real", cell.real, new.real),
        ):
            ours, theirs = again.feature_rows[rescored](), read(folder / FEATURES / stated)
            for clip in set(chosen) & set(submitted.run.splits[cell.split].clips):
                stated_rows, rows = (side["features"][side["clip"] == clip] for side in (theirs, ours))
                # A distance takes no more samples than the method with the fewest had.
                gaps[f"{whose}, {clip}, {cell.metric} on {cell.split}"] = feature_gap(
                    stated_rows, rows[: len(stated_rows)]
                )
    return gaps
