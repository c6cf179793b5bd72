"""`worldreel check` as a function."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from worldreel.benchmark.gate.findings import Finding, GateReport
from worldreel.benchmark.gate.judge import judge_clips, judge_distance
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.merging import redefined, require_comparable
from worldreel.benchmark.results.statistics import Jackknife
from worldreel.benchmark.results.storage import load_results
from worldreel.errors import InputError
from worldreel.metrics.metric import Margin, Metric
from worldreel.plumbing.settings import choices_hint
from worldreel.plumbing.text import some

_Scores = dict[str, pd.DataFrame | Jackknife]  # By metric.


def check(
    out: Path | Results,
    against: Path | Results,
    margins: Mapping[str, Margin] = {},
    metrics: Collection[str] = (),
) -> GateReport:
    """Hold the results in `out` to every metric of the baseline, or only to `metrics`."""
    loaded = [
        (side, load_results(side)) if isinstance(side, Path) else (Path(name), side)
        for name, side in (("the results", out), ("the baseline", against))
    ]
    if quoted := [folder for folder, results in loaded if results.run.quoted]:
        raise InputError(f"{quoted[0]}: quoted figures have no clips to pair")
    require_comparable(loaded)
    return compare(loaded[0][1], loaded[1][1], margins, metrics)


def compare(
    results: Results, baseline: Results, margins: Mapping[str, Margin] = {}, metrics: Collection[str] = ()
) -> GateReport:
    changed = redefined(baseline.run, results.run)
    _check_names({*metrics, *margins}, baseline, changed)
    names, known = _names(results, baseline), baseline.run.known_metrics
    ours, theirs = _scores(results), _scores(baseline.without(changed))
    findings = []
    for split, record in baseline.run.splits.items():
        current = results.run.splits.get(split)
        for old in record.methods:
            place = Finding(names.get(old, old), split, "", "inconclusive", "", clips=len(record.clips))
            if current is None or place.method not in current.methods:
                findings.append(replace(place, verdict="fail", reason="is in the baseline, and missing here"))
            elif failed := current.failed.get(place.method):
                findings.append(replace(place, verdict="fail", reason=f"failed to generate {some(failed)}"))
            elif failed := record.failed.get(old):
                findings.append(replace(place, reason=f"the baseline failed to generate {some(failed)}"))
            else:
                scored = theirs.get((split, old), {})
                wanted = {
                    known[name]: scored[name]
                    for name in known
                    if name in scored and (name in metrics or not metrics)
                }
                originals = results.originals(split, place.method) * len(record.clips) + baseline.originals(
                    split, old
                )
                is_same = current.methods[place.method] == record.methods[old]
                findings += _judge(
                    place, ours.get((split, place.method), {}), wanted, margins, originals, is_same
                )
    if not findings:
        raise InputError("the baseline has no scores to hold these results to")
    unpaired = [method for method in results.methods if method not in names.values()]
    notes = [f"Not in the baseline, so not checked: {some(unpaired)}."] if unpaired else []
    if changed and not metrics:
        notes.append(f"Not checked, since the baseline has other versions of them: {', '.join(changed)}.")
    return GateReport(results.run.protocol.label, {new: old for old, new in names.items()}, findings, notes)


def _check_names(names: set[str], baseline: Results, changed: Collection[str]) -> None:
    if unknown := sorted(names - baseline.run.known_metrics.keys()):
        raise InputError(
            f"there is no metric {unknown[0]!r}; {choices_hint(unknown[0], baseline.run.known_metrics)}"
        )
    if absent := sorted(names - {metric for _, metric in baseline.columns}):
        raise InputError(f"the baseline has no {', '.join(absent)}")
    if outdated := sorted(names.intersection(changed)):
        raise InputError(f"the baseline has other versions of {', '.join(outdated)}; score it again")


def _names(results: Results, baseline: Results) -> dict[str, str]:
    """Return each method that both sides have, by the baseline's name for it."""
    if len(results.methods) == len(baseline.methods) == 1:
        return {baseline.methods[0]: results.methods[0]}
    if shared := {method: method for method in baseline.methods if method in results.methods}:
        return shared
    raise InputError(
        f"no method has the same name on both sides: {some(results.methods)} against {some(baseline.methods)}"
    )


def _scores(results: Results) -> dict[tuple[str, str], _Scores]:
    """By split and method."""
    found: dict[tuple[str, str], _Scores] = {}
    for (split, metric, method), table in results.by_clip.groupby(level=[0, 1, 2]):
        found.setdefault((str(split), str(method)), {})[str(metric)] = table.droplevel([0, 1, 2])
    for distance in results.run.distances:
        found.setdefault((distance.split, distance.method), {})[distance.metric] = distance.jackknife
    return found


def _judge(
    place: Finding,
    ours: _Scores,
    baseline: Mapping[Metric, pd.DataFrame | Jackknife],
    margins: Mapping[str, Margin],
    originals: pd.Series,
    is_same: bool,
) -> Iterator[Finding]:
    """`originals` is equal for clips that are copies. `is_same` says that both sides had the same files."""
    may_have_frozen = False
    for metric, scores in baseline.items():
        here, margin = (
            replace(place, metric=metric.name, digits=metric.digits),
            margins.get(metric.name, metric.default_margin),
        )
        match ours.get(metric.name), scores:
            case Jackknife() as new, Jackknife() as old:
                finding = judge_distance(here, metric, new, old, margin, originals)
            case pd.DataFrame() as new, pd.DataFrame() as old:
                finding = judge_clips(here, metric, new, old, margin, originals)
                if is_same and finding.verdict == "inconclusive" and new.equals(old):
                    finding = replace(finding, verdict="pass", reason="identical, and without a value")
            case _:
                finding = replace(here, verdict="fail", reason="is in the baseline, and was not scored here")
        may_have_frozen |= metric.on_still_video == "rises" and finding.reason != "identical"
        yield finding
    if may_have_frozen and not any(metric.on_still_video == "falls" for metric in baseline):
        yield replace(place, reason="a frozen model would pass; check dynamic_degree or camera_motion too")
