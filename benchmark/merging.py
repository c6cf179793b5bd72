"""Joining runs into one table, if their rows can be compared."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from benchmark.records import Run
from benchmark.results import Results
from benchmark.storage import load_results
from worldreel.errors import InputError


def differences(a: Run, b: Run) -> list[str]:
    """Why rows of these runs must not be ranked together; empty if they may be."""
    if a.protocol.name != b.protocol.name:
        return [f"protocol: {a.protocol.name} against {b.protocol.name}"]
    ours, theirs = a.protocol.choices, b.protocol.choices
    found = [f"{key}: {ours[key]} against {theirs[key]}" for key in _unequal(ours, theirs)]
    for name in [name for name in a.splits if name in b.splits]:
        unequal = _unequal(a.splits[name].digests, b.splits[name].digests)
        found += [
            f"the {part} of the split {name!r}" for part in (["clips"] if "clips" in unequal else unequal)
        ]
    return found


def _unequal(a: Mapping[str, object], b: Mapping[str, object]) -> list[str]:
    return [key for key in a if None not in (a[key], b.get(key)) and a[key] != b[key]]


def load_merged(folders: Sequence[Path]) -> Results:
    loaded = [(folder, load_results(folder)) for folder in folders]
    faults = [
        f"{earlier} and {folder} cannot be compared; they differ in {difference}"
        for index, (folder, results) in enumerate(loaded)
        for earlier, other in loaded[:index]
        for difference in differences(other.run, results.run)
    ]
    if faults:
        raise InputError(*faults)
    merged = loaded[0][1]
    for folder, results in loaded[1:]:
        merged = _join(merged, results, str(folder))
    return merged


def _join(first: Results, second: Results, label: str) -> Results:
    """A method that comes again with other videos is told apart by `label`."""
    run = first.run.model_copy(deep=True)
    names = {
        method: f"{method} ({label})"
        for name, split in second.run.splits.items()
        for method, content in split.methods.items()
        if name in run.splits and run.splits[name].methods.get(method, content) != content
    }
    for name, split in second.run.splits.items():
        joined = run.splits.setdefault(name, split.model_copy(update={"methods": {}}))
        joined.methods |= {names.get(method, method): content for method, content in split.methods.items()}
    run.distances += [
        own.model_copy(update={"method": names.get(own.method, own.method)}) for own in second.run.distances
    ]
    run.protocol.weights |= second.run.protocol.weights
    run.protocol.metrics |= second.run.protocol.metrics
    run.protocol.annotator = run.protocol.annotator or second.run.protocol.annotator
    clips = pd.concat([first.clips, second.clips.replace({"method": names})])
    return Results(run, clips.drop_duplicates(["method", "split", "clip", "sample", "metric"]))
