"""Joining runs into one table, if their rows can be compared."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import MADE_FROM_SOURCE, SOURCE, Run
from worldreel.benchmark.results.storage import RUN, SUBMISSIONS, load_results
from worldreel.errors import Faults


def differences(a: Run, b: Run) -> list[str]:
    """Why rows of these runs must not be ranked together; empty if they may be."""
    if a.protocol.name != b.protocol.name:
        return [f"protocol: {a.protocol.name} against {b.protocol.name}"]
    if a.quoted != b.quoted:
        return ["the publication that they quote"]
    ours, theirs = a.protocol.choices, b.protocol.choices
    found = [f"{key}: {ours[key]} against {theirs[key]}" for key in _unequal(ours, theirs)]
    for name in [name for name in a.splits if name in b.splits]:
        unequal = _unequal(a.splits[name].digests, b.splits[name].digests)
        if SOURCE in a.splits[name].digests.keys() & b.splits[name].digests.keys():
            unequal = [part for part in unequal if part not in MADE_FROM_SOURCE]
        found += [
            f"the {part} of the split {name!r}" for part in (["clips"] if "clips" in unequal else unequal)
        ]
    return found


def _unequal(a: Mapping[str, object], b: Mapping[str, object]) -> list[str]:
    return [key for key in a if None not in (a[key], b.get(key)) and a[key] != b[key]]


def load_all(folders: Sequence[Path]) -> list[tuple[Path, Results]]:
    """Each folder's own results, then those that were submitted to it."""
    found = [
        own
        for folder in folders
        for own in (folder, *sorted(p.parent for p in folder.glob(f"{SUBMISSIONS}/[!.]*/{RUN}")))
    ]
    return [(folder, load_results(folder)) for folder in dict.fromkeys(found)]


def load_merged(folders: Sequence[Path]) -> Results:
    return merge(load_all(folders))[0]


def require_comparable(loaded: Sequence[tuple[Path, Results]]) -> None:
    Faults(
        f"{earlier} and {folder} cannot be compared; they differ in {difference}"
        for index, (folder, results) in enumerate(loaded)
        for earlier, other in loaded[:index]
        for difference in differences(other.run, results.run)
    ).raise_if_any()


def merge(
    loaded: Sequence[tuple[Path, Results]], label: Callable[[Path], str] = str
) -> tuple[Results, list[dict[str, str]]]:
    """Also gives, for each run, the new names of its methods that had to be told apart."""
    require_comparable(loaded)
    run, frames = loaded[0][1].run.model_copy(deep=True), [loaded[0][1].clips]
    renamed: list[dict[str, str]] = [{}]
    for folder, results in loaded[1:]:
        renamed.append(_join(run, results.run, label(folder)))
        frames.append(results.clips.replace({"method": renamed[-1]}))
    if len(frames) == 1:
        return loaded[0][1], renamed
    clips = pd.concat(frames).drop_duplicates(["method", "split", "clip", "sample", "metric"])
    return Results(run, clips), renamed


def _join(run: Run, other: Run, label: str) -> dict[str, str]:
    """Into `run`. A method that comes again with other videos is told apart by `label`."""
    names: dict[str, str] = {}
    for name, split in other.splits.items():
        known = run.splits[name].methods if name in run.splits else {}
        for method, content in split.methods.items():
            while known.get(names.get(method, method), content) != content:
                names[method] = f"{names.get(method, method)} ({label})"

    def renamed(by_method: Mapping[str, Any]) -> dict[str, Any]:
        return {names.get(method, method): value for method, value in by_method.items()}

    for name, split in other.splits.items():
        joined = run.splits.setdefault(name, split.model_copy(update={"methods": {}, "failed": {}}))
        joined.methods |= renamed(split.methods)
        joined.failed |= renamed(split.failed)
    run.distances += [
        own.model_copy(update={"method": names.get(own.method, own.method)}) for own in other.distances
    ]
    run.controls += renamed(dict.fromkeys(other.controls))
    run.settings |= renamed(other.settings)
    run.submitted_by |= renamed(other.submitted_by)
    run.protocol.weights |= other.protocol.weights
    run.protocol.metrics |= other.protocol.metrics
    run.protocol.annotator = run.protocol.annotator or other.protocol.annotator
    return names
