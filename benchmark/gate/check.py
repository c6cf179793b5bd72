"""`worldreel check` as a function."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from worldreel.benchmark.gate.findings import Finding, Report
from worldreel.benchmark.gate.judge import judge_clips, judge_distance
from worldreel.benchmark.gate.margins import MOTION, Margin, default_margin, known_metric
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.merging import require_comparable
from worldreel.benchmark.results.statistics import Jackknife
from worldreel.benchmark.results.storage import load_results
from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.text import some

_Records = dict[str, pd.DataFrame | Jackknife]  # By metric.
_REWARD_STANDING_STILL = {"motion_smoothness", "i2v_subject", "i2v_background", "subject_consistency"}
_SEE_FREEZING = {name for name in MOTION if METRICS[name].group == "video"}


def check(
    out: Path, against: Path, margins: Mapping[str, Margin] = {}, metrics: Collection[str] = ()
) -> Report:
    """Hold the results in `out` to every metric of the baseline, or only to `metrics`."""
    loaded = [(folder, load_results(folder)) for folder in (out, against)]
    if quoted := [folder for folder, results in loaded if results.run.quoted]:
        raise InputError(f"{quoted[0]}: quoted figures have no clips to pair")
    require_comparable(loaded)
    return compare(loaded[0][1], loaded[1][1], margins, metrics)


def compare(
    results: Results, baseline: Results, margins: Mapping[str, Margin] = {}, metrics: Collection[str] = ()
) -> Report:
    names = _names(results, baseline)
    ours, theirs = _records(results), _records(baseline)
    scored = {metric for own in theirs.values() for metric in own}
    if absent := sorted({*map(known_metric, (*metrics, *margins))} - scored):
        raise InputError(f"the baseline has no {', '.join(absent)}")
    findings = []
    for split, record in baseline.run.splits.items():
        own = results.run.splits.get(split)
        for old in record.methods:
            place = Finding(names.get(old, old), split, "", "inconclusive", "", clips=len(record.clips))
            if own is None or place.method not in own.methods:
                findings.append(replace(place, verdict="fail", reason="is in the baseline, and missing here"))
            elif failed := own.failed.get(place.method):
                findings.append(replace(place, verdict="fail", reason=f"failed to generate {some(failed)}"))
            elif failed := record.failed.get(old):
                findings.append(replace(place, reason=f"the baseline failed to generate {some(failed)}"))
            else:
                wanted = {
                    metric: values
                    for metric, values in theirs.get((split, old), {}).items()
                    if metric in metrics or not metrics
                }
                is_same = own.methods[place.method] == record.methods[old]
                findings += _judge(place, ours.get((split, place.method), {}), wanted, margins, is_same)
    if not findings:
        raise InputError("the baseline has no scores to hold these results to")
    unpaired = [method for method in results.methods if method not in names.values()]
    notes = [f"Not in the baseline, so not checked: {some(unpaired)}."] if unpaired else []
    return Report(results.run.protocol.label, {new: old for old, new in names.items()}, findings, notes)


def _names(results: Results, baseline: Results) -> dict[str, str]:
    """By the baseline's name for it, each method that both sides have."""
    if len(results.methods) == len(baseline.methods) == 1:
        return {baseline.methods[0]: results.methods[0]}
    if shared := {method: method for method in baseline.methods if method in results.methods}:
        return shared
    raise InputError(
        f"no method has the same name on both sides: {some(results.methods)} against {some(baseline.methods)}"
    )


def _records(results: Results) -> dict[tuple[str, str], _Records]:
    """By split and method."""
    found: dict[tuple[str, str], _Records] = {}
    for (split, metric, method), table in results.by_clip.groupby(level=[0, 1, 2]):
        found.setdefault((str(split), str(method)), {})[str(metric)] = table.droplevel([0, 1, 2])
    for own in results.run.distances:
        found.setdefault((own.split, own.method), {})[own.metric] = own.jackknife
    return found


def _judge(
    place: Finding, ours: _Records, baseline: _Records, margins: Mapping[str, Margin], is_same: bool
) -> Iterator[Finding]:
    """`is_same` says that both sides scored the same videos and scenes."""
    judged = []
    for metric in filter(baseline.__contains__, METRICS):
        here, margin = replace(place, metric=metric), margins.get(metric) or default_margin(metric)
        match ours.get(metric), baseline[metric]:
            case Jackknife() as new, Jackknife() as old:
                finding = judge_distance(here, new, old, margin)
            case pd.DataFrame() as new, pd.DataFrame() as old:
                finding = judge_clips(here, new, old, margin)
                if is_same and finding.verdict == "inconclusive" and new.equals(old):
                    finding = replace(finding, verdict="pass", reason="identical, and without a value")
            case _:
                finding = replace(here, verdict="fail", reason="is in the baseline, and was not scored here")
        judged.append(finding)
    yield from judged
    changed = {own.metric for own in judged if own.reason != "identical"}
    if changed & _REWARD_STANDING_STILL and _SEE_FREEZING.isdisjoint(baseline):
        yield replace(place, reason="a frozen model would pass; check dynamic_degree or camera_motion too")
