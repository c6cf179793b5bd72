"""The verdict on one metric: a paired test of non-inferiority."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from worldreel.benchmark.gate.findings import ClipChange, Finding
from worldreel.benchmark.results.statistics import (
    ALPHA,
    FEWEST_CLIPS,
    Estimate,
    Jackknife,
    independent,
    mean_estimate,
    share_difference,
)
from worldreel.metrics.metric import Margin, Metric
from worldreel.plumbing.text import some

_POWER = 0.8
_MOST_CLIPS = 100_000
_WORST = 5
_SOLVED_MARGIN = 0.1  # The share of clips that may cease to have a value before that is a failure.


def _loss_sign(metric: Metric) -> int:
    """Tables do not rank the amounts of motion. The gate holds them up, since much rewards standing still."""
    return 1 if metric.better == "lower" else -1


def _decided(finding: Finding, metric: Metric, margin: Margin, is_identical: bool) -> Finding:
    finding = replace(finding, margin=margin.at(finding.baseline))
    if not math.isfinite(finding.change.value):
        return replace(finding, verdict="fail", reason="not a number")
    if is_identical:
        return replace(finding, verdict="pass", reason="identical", change=Estimate(0, 0, 0, 1))
    loss, *ends = (_loss_sign(metric) * number for number in finding.change[:3])
    least, most = sorted(ends)
    if least > finding.margin:
        return replace(finding, verdict="fail", reason="lost more than the margin")
    if finding.clips < FEWEST_CLIPS:
        return replace(
            finding, reason=f"needs at least {FEWEST_CLIPS} different clips", clips_needed=FEWEST_CLIPS
        )
    if most <= finding.margin:
        return replace(finding, verdict="pass", reason="within the margin")
    # The interval narrows with the root of the count, until it clears the margin four times in five.
    reach = (most - least) / 2 * (1 + special.ndtri(_POWER) / special.ndtri(1 - ALPHA / 2))
    ratio = reach / max(abs(finding.margin - loss), 1e-6 * reach)
    if (needed := math.ceil(finding.clips * ratio**2)) > _MOST_CLIPS:
        return replace(finding, reason=f"the loss is at the margin; needs over {_MOST_CLIPS:,} clips")
    return replace(finding, reason=f"needs about {needed:,} clips", clips_needed=needed)


def judge_distance(
    place: Finding, metric: Metric, ours: Jackknife, baseline: Jackknife, margin: Margin, originals: pd.Series
) -> Finding:
    change = (ours - baseline).estimate(originals.nunique() / len(originals))
    measured = replace(
        place, baseline=baseline.whole, value=ours.whole, change=change, clips=originals.nunique()
    )
    return _decided(measured, metric, margin, ours == baseline)


def judge_clips(
    place: Finding,
    metric: Metric,
    ours: pd.DataFrame,
    baseline: pd.DataFrame,
    margin: Margin,
    originals: pd.Series,
) -> Finding:
    """Each side is its part of `Results.by_clip`, indexed by clip."""
    if absent := sorted(set(baseline.index) - set(ours.index)):
        return replace(place, verdict="fail", reason=f"no record for {some(absent)}")
    for side, whose in (ours, ""), (baseline, " in the baseline"):
        if broken := list(side.index[side["is_broken"]]):
            return replace(place, verdict="fail", reason=f"not a number{whose} for {some(broken)}")
    both = pd.DataFrame({"baseline": baseline["value"], "value": ours["value"]})
    unsolved = baseline["solved"].sub(ours["solved"], fill_value=0)
    finding = replace(place, reason="no clip has a value on both sides", clips=0)
    if len(paired := both.dropna()):
        changes = (paired["value"] - paired["baseline"]).to_numpy()
        distinct = independent(changes, originals[paired.index].to_numpy())
        losses = _loss_sign(metric) * changes
        worst = paired.iloc[np.argsort(-losses, kind="stable")[: min(_WORST, np.count_nonzero(losses > 0))]]
        measured = replace(
            place,
            baseline=float(paired["baseline"].mean()),
            value=float(paired["value"].mean()),
            change=(share_difference if metric.kind == "share" else mean_estimate)(distinct),
            clips=len(distinct),
            worst=tuple(ClipChange(*row) for row in worst.itertuples(name=None)),
        )
        finding = _decided(measured, metric, margin, not changes.any())
    if finding.verdict == "fail" or not (unsolved > 0).any():
        return finding
    coverage = share_difference(unsolved.to_numpy())
    return replace(
        finding,
        verdict="fail" if coverage.low > _SOLVED_MARGIN else "inconclusive",
        reason=f"no longer has a value for {some(unsolved.index[unsolved > 0])}",
        clips_needed=None,
    )
