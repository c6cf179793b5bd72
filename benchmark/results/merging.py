"""Joining runs into one table, if their rows can be compared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import MADE_FROM_SOURCE, SOURCE, Run
from worldreel.benchmark.results.storage import RUN, SUBMISSIONS, load_results
from worldreel.errors import Faults
from worldreel.plumbing.progress import note

Loaded = Sequence[tuple[Path, Results]]


def redefined(a: Run, b: Run) -> list[str]:
    """Return the metrics of `b` that `a` has in another version, or by another version of its annotator."""
    ours, annotators = a.protocol.metrics, {a.protocol.annotator, b.protocol.annotator} - {None}
    is_upgraded = len(annotators) == 2 and len({str(name).split()[0] for name in annotators}) == 1
    return [
        name
        for name, metric in b.protocol.metrics.items()
        if (name in ours and not metric.plugin and metric.version != ours[name].version)
        or (name not in ours and metric.is_annotated and is_upgraded)
    ]


def differences(a: Run, b: Run) -> list[str]:
    """Return why rows of these runs must not be ranked together, in the metrics that were not redefined."""
    if a.protocol.name != b.protocol.name:
        return [f"protocol: {a.protocol.name} against {b.protocol.name}"]
    if a.quoted != b.quoted:
        return ["the publication that they quote"]
    changed = set(redefined(a, b))
    ours, theirs = (
        run.protocol.only(run.protocol.metrics.keys() - changed) if changed else run.protocol
        for run in (a, b)
    )
    found = [
        f"{key}: {ours.choices[key]} against {theirs.choices[key]}"
        for key in _unequal(ours.choices, theirs.choices)
    ]
    if _have_other_annotations(a.but(protocol=ours), b.but(protocol=theirs)):
        found.append("the folder of annotations; score both against one folder that holds all of them")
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


def _have_other_annotations(a: Run, b: Run) -> bool:
    """A folder stays the same reference if it gains methods, or follows a method to its new videos."""
    fewer, more = sorted((a.protocol.annotations, b.protocol.annotations), key=len)
    regenerated = {
        method
        for name in a.splits.keys() & b.splits.keys()
        for method in _unequal(a.splits[name].methods, b.splits[name].methods)
    }
    return any(more.get(part) != digest for part, digest in fewer.items() if part not in regenerated)


def load_all(folders: Sequence[Path]) -> list[tuple[Path, Results]]:
    """Load each folder's own results, and then those that were submitted to it."""
    found = [
        place
        for folder in folders
        for place in (folder, *sorted(path.parent for path in folder.glob(f"{SUBMISSIONS}/[!.]*/{RUN}")))
    ]
    return [(folder, load_results(folder)) for folder in dict.fromkeys(found)]


def load_merged(folders: Sequence[Path]) -> Results:
    return merge(load_all(folders))[0]


def require_comparable(loaded: Loaded) -> None:
    Faults(
        f"{earlier} and {folder} cannot be compared; they differ in {difference}"
        for index, (folder, results) in enumerate(loaded)
        for earlier, other in loaded[:index]
        for difference in differences(other.run, results.run)
    ).raise_if_any()


def merge(loaded: Loaded, label: Callable[[Path], str] = str) -> tuple[Results, list[dict[str, str]]]:
    """Return the joined results and, for each run, its methods' names in them.

    A method that comes again with other videos is told apart by `label`. A metric that comes again in
    another version is left out of that run.
    """
    require_comparable(loaded)
    merged = loaded[0][1]
    names = [{method: method for method in merged.methods}]
    for folder, results in loaded[1:]:
        if changed := redefined(merged.run, results.run):
            note(
                remark
                := f"Left out of {label(folder)}, which has other versions of them: {', '.join(changed)}."
            )
            results = results.without(changed)
            merged = Results.of(merged.run.but(notes=[*merged.run.notes, remark]), merged.clips)
        names.append(
            {method: _free_name(method, results.run, merged.run, label(folder)) for method in results.methods}
        )
        merged = joined(merged, results.renamed(names[-1]))
    return merged, names


def _free_name(method: str, run: Run, taken: Run, label: str) -> str:
    name = method
    for split in run.splits.keys() & taken.splits.keys():
        content = run.splits[split].methods.get(method)
        while content is not None and taken.splits[split].methods.get(name, content) != content:
            name = f"{name} ({label})"
    return name


def joined(first: Results, second: Results) -> Results:
    """Return the rows of both. Where both have a value, that of `first` stays."""
    ours, theirs = first.run, second.run
    splits = _either(ours.splits, theirs.splits)
    for name in ours.splits.keys() & theirs.splits.keys():
        parts = ("digests", "methods", "failed", "copies")
        both = {part: _either(*(getattr(run.splits[name], part) for run in (ours, theirs))) for part in parts}
        splits[name] = splits[name].but(**both)
    protocol = ours.protocol.but(
        weights=_either(ours.protocol.weights, theirs.protocol.weights),
        metrics=_either(ours.protocol.metrics, theirs.protocol.metrics),
        annotations=_either(ours.protocol.annotations, theirs.protocol.annotations),
        annotator=ours.protocol.annotator or theirs.protocol.annotator,
    )
    distances = _either(
        *({(cell.split, cell.method, cell.metric): cell for cell in run.distances} for run in (ours, theirs))
    )
    run = ours.but(
        protocol=protocol,
        splits=splits,
        distances=list(distances.values()),
        controls=_unique([*ours.controls, *theirs.controls]),
        notes=_unique([*ours.notes, *theirs.notes]),
        settings=_either(ours.settings, theirs.settings),
        readings=_either(ours.readings, theirs.readings),
        submitted_by=_either(ours.submitted_by, theirs.submitted_by),
    )
    clips = pd.concat([first.clips, second.clips]).drop_duplicates(
        ["method", "split", "clip", "sample", "metric"]
    )
    return Results.of(run, clips)


def _either[Key, Value](first: Mapping[Key, Value], second: Mapping[Key, Value]) -> dict[Key, Value]:
    return {**first, **second, **first}


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
