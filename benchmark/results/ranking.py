"""Who leads a column, who is not ranked in it, and whose distance from the leader is within noise."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.column import Column
from worldreel.benchmark.results.statistics import FEWEST_CLIPS, corrected_level
from worldreel.metrics.metric import STATIC_BELOW

_LEAST_COVERAGE = 0.95  # Of the clips of the method that has most.


class Unranked(StrEnum):
    CONTROL = "it is a control"
    INCOMPLETE = "it failed to generate some clips"
    STATIC = "its videos hardly move"
    NO_VALUE = "it has no value"
    FEW_CLIPS = f"a Fréchet distance needs {FEWEST_CLIPS} different clips"
    STILL_REFERENCE = "any path fits a still reference"
    FEWER_CLIPS = "it has no value on clips on which others have one"


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, int]  # From 1. Equal values share a rank.
    tied: frozenset[str]  # Not significantly behind the best, after correcting for all pairs.
    unranked: dict[str, Unranked]


def static_methods(results: Results, split: str) -> set[str]:
    motion = results.columns.get((split, "dynamic_degree"))
    return (
        {method for method in motion.methods if motion.estimate(method).value < STATIC_BELOW}
        if motion
        else set()
    )


def _unranked(column: Column, results: Results) -> dict[str, Unranked]:
    static, reasons = static_methods(results, column.split), {}
    for method in column.methods:
        applies = {
            Unranked.CONTROL: method in results.run.controls,
            Unranked.INCOMPLETE: method in results.run.splits[column.split].failed,
            Unranked.STATIC: method in static,
            Unranked.NO_VALUE: not column.count(method),
            Unranked.FEW_CLIPS: column.metric.kind == "frechet" and column.count(method) < FEWEST_CLIPS,
            Unranked.STILL_REFERENCE: method in column.trivial,
        }
        if reason := next(filter(applies.get, applies), None):
            reasons[method] = reason
    # A mean without the hard clips would be a reward for failing on them.
    if covered := {method: column.has_value(method) for method in column.methods if method not in reasons}:
        most, by_any = max(map(np.count_nonzero, covered.values())), np.any(list(covered.values()), axis=0)
        for method, clips in covered.items():
            if clips.sum() < _LEAST_COVERAGE * most or (by_any & column.lacking.get(method, False)).any():
                reasons[method] = Unranked.FEWER_CLIPS
    return reasons


def rank(column: Column, results: Results) -> Ranking:
    unranked = _unranked(column, results)
    if not column.metric.better or len(column.methods) < 2:
        return Ranking({}, frozenset(), unranked)
    sign = -1 if column.metric.better == "higher" else 1
    losses = {
        method: round(sign * column.estimate(method).value, 9)  # Rounding noise must not break a tie.
        for method in column.methods
        if method not in unranked
    }
    ranks = {method: 1 + sum(other < loss for other in losses.values()) for method, loss in losses.items()}
    best = [method for method, place in ranks.items() if place == 1]
    if results.run.quoted or not best:  # Quoted figures have no clips to test.
        return Ranking(ranks, frozenset(), unranked)
    # The best is picked from the same scores, so any pair of methods could have been the one tested.
    level = corrected_level(math.comb(len(ranks), 2))
    rivals = ranks.keys() - {best[0]}
    tied = frozenset(
        rival for rival in rivals if rival in best or not column.difference(best[0], rival).p < level
    )
    return Ranking(ranks, tied, unranked)
