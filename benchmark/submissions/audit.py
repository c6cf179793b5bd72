"""A submission must have the leaderboard's protocol and clips, and totals that follow from its records."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.merging import differences, redefined
from worldreel.benchmark.results.records import SOURCE, Distance, Run
from worldreel.benchmark.results.statistics import Jackknife
from worldreel.benchmark.results.storage import FEATURES, SUMMARY
from worldreel.benchmark.scoring.distances import jackknife
from worldreel.errors import InputError
from worldreel.metrics.catalog import recipes_of
from worldreel.plumbing.csv_files import unescape
from worldreel.plumbing.files import Arrays
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.text import some

FEATURE_TOLERANCE = 0.05  # Room for another device and another decoder.
_ROUNDING = 1e-6
_MOST_DIMENSIONS = 4096
_ONLY_WITH_SCENES = {"labels", "label frames", "geometry frames"}
_CELL = ["method", "split", "metric"]


def protocol_faults(run: Run, board: Run) -> Iterator[str]:
    """Stricter than a comparison of two runs, to which a part that one of them lacks makes no difference."""
    if found := differences(run, board):
        yield from (f"differs from the leaderboard in {difference}" for difference in found)
        return
    if run.quoted or not run.submitted_by:
        yield "was not written by `worldreel pack`"
    current = {metric.name: recipe for metric, recipe in recipes_of(board.protocol.rebuilt).items()}
    changed = redefined(run, board)
    if unknown := [
        name
        for name in changed
        if name not in current or run.protocol.metrics[name].version not in range(current[name].version + 1)
    ]:
        yield f"has versions of {', '.join(unknown)} that this worldreel does not know"
    wanted = {name for name in board.protocol.metrics if board.known_metrics[name].group == "video"}
    if lacking := sorted(wanted - run.protocol.metrics.keys()):
        yield f"lacks the leaderboard's {', '.join(lacking)}"
    if extra := sorted(run.protocol.metrics.keys() - current.keys() - board.protocol.metrics.keys()):
        yield f"has {', '.join(extra)}, which its protocol has not"
    shared = board.protocol.only(run.protocol.metrics.keys() - set(changed))
    if not lacking and (unstated := shared.choices.keys() - run.protocol.choices.keys()):
        yield f"does not state its {some(sorted(unstated))}"
    if run.splits.keys() != board.splits.keys():
        yield f"has the splits {some(run.splits)}, and the leaderboard has {some(board.splits)}"
        return
    for name, split in board.splits.items():
        if run.splits[name].clips != split.clips:
            yield f"has other clips in the split {name!r}"
        if unstated := split.digests.keys() - run.splits[name].digests.keys() - _ONLY_WITH_SCENES - {SOURCE}:
            yield f"does not state the {some(sorted(unstated))} of the split {name!r}"


def coverage_faults(results: Results) -> Iterator[str]:
    """A method has each video metric on every clip, and each other metric on every clip or on none."""
    run, rows = results.run, results.clips
    counts = rows.groupby(_CELL)["clip"].nunique().to_dict()
    counts |= {
        (cell.method, cell.split, cell.metric): len(run.splits[cell.split].clips) for cell in run.distances
    }
    for split, record in run.splits.items():
        for method in results.methods:
            if failed := record.failed.get(method):
                yield f"{method} failed to generate {some(failed)}"
                continue
            for metric in run.protocol.metrics:
                count = counts.get((method, split, metric), 0)
                if count != len(record.clips) and (count or run.known_metrics[metric].group == "video"):
                    yield f"{method} has {metric} for {count} of the {len(record.clips)} clips of {split!r}"


def value_faults(results: Results) -> Iterator[str]:
    for name, rows in results.clips.groupby("metric"):
        metric, values = results.metric(str(name)), rows["value"]
        if metric.name not in results.run.protocol.metrics or metric.kind == "frechet":
            yield f"has records of {metric.name}, which its protocol does not give for a clip"
        is_unsolved = values.isna() & (rows["flag"] != "") & (metric.group != "video")
        is_possible = np.isfinite(values) & values.between(metric.bounds[0], metric.bounds[1] + 1e-4)
        if metric.kind == "share":
            is_possible &= values.isin([0, 1])
        if len(impossible := rows[~(is_possible | is_unsolved)]):
            yield f"has a value that {metric.name} cannot take, for {some(impossible['clip'])}"


def feature_rows(folder: Path, name: str, clips: list[str]) -> Arrays:
    rows = read_arrays(folder / FEATURES / name)
    ids, features = rows.get("clip", np.empty(0)), rows.get("features", np.empty(0))
    if not (
        (ids.dtype.kind, ids.ndim, features.dtype.kind, features.ndim) == ("U", 1, "f", 2)
        and len(ids) == len(features)
        and 0 < features.shape[1] <= _MOST_DIMENSIONS
        and set(ids.tolist()) == set(clips)
        and np.isfinite(features).all()
    ):
        raise InputError(f"{FEATURES}/{name} does not hold finite features for each clip of its split")
    return rows


def distance_faults(folder: Path, run: Run, board_folder: Path, board: Run) -> Iterator[str]:
    recipes = {metric.name: recipe for metric, recipe in recipes_of(board.protocol.rebuilt).items()}
    ours = {(cell.split, cell.metric): cell.real for cell in board.distances}
    for cell in run.distances:
        clips = run.splits[cell.split].clips
        if cell.metric not in run.protocol.metrics or run.known_metrics[cell.metric].kind != "frechet":
            yield f"gives {cell.metric} as a Fréchet distance"
            continue
        generated, real = (feature_rows(folder, name, clips) for name in (cell.generated, cell.real))
        if generated["features"].shape[1] != real["features"].shape[1]:
            yield f"{_place(cell)}: its two sets of features differ in length"
        elif not _agree(jackknife(generated, real, ddof=recipes[cell.metric].ddof or 0), cell.jackknife):
            yield f"{_place(cell)}: the distance does not follow from its features"
        name = ours.get((cell.split, cell.metric))
        if name and (board_folder / FEATURES / name).exists():
            expected = feature_rows(board_folder, name, clips)["features"]
            if feature_gap(real["features"], expected) > FEATURE_TOLERANCE:
                yield f"{_place(cell)}: its features of the real clips are not the leaderboard's"


def feature_gap(stated: np.ndarray, expected: np.ndarray) -> float:
    if stated.shape != expected.shape:
        return np.inf
    return float(np.linalg.norm(stated - expected) / max(float(np.linalg.norm(expected)), 1e-12))


def _place(cell: Distance) -> str:
    return f"{cell.method}, {cell.split}, {cell.metric}"


def _agree(a: Jackknife, b: Jackknife) -> bool:
    first, second = ([side.whole, *side.one_out, *side.two_out] for side in (a, b))
    return np.allclose(first, second, rtol=100 * _ROUNDING, atol=100 * _ROUNDING)


def total_faults(folder: Path, results: Results) -> Iterator[str]:
    numbers = ["value", "low", "high", "n"]
    try:
        stated = pd.read_csv(folder / SUMMARY, dtype=str, keep_default_na=False)
        stated = stated.set_index(pd.MultiIndex.from_frame(stated[_CELL].map(unescape)))
        stated = stated[numbers].replace("", "nan").astype(float)
    except (ValueError, KeyError) as error:
        raise InputError(f"{SUMMARY} is not as worldreel wrote it ({error})") from error
    computed = results.summary.set_index(_CELL)[numbers].astype(float)
    if sorted(stated.index) != sorted(computed.index):
        yield f"{SUMMARY} has other rows than its records give"
        return
    # Format 1 averaged all methods over the clips that they shared. Tables show our totals, never these.
    with_gaps = [
        key for key, column in results.columns.items() if any(column.missing.values()) or column.flags
    ]
    computed = computed[[(split, metric) not in with_gaps for _, split, metric in computed.index]]
    claimed, found = stated.loc[computed.index].to_numpy(), computed.to_numpy()
    wrong = ~np.isclose(claimed, found, rtol=_ROUNDING, atol=1e-9, equal_nan=True)
    for row, column in zip(*wrong.nonzero(), strict=True):
        yield (
            f"{', '.join(computed.index[row])}: its {numbers[column]} is {claimed[row, column]} "
            f"in {SUMMARY}, and {found[row, column]} by its records"
        )
