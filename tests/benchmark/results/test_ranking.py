import numpy as np
import pytest

from tests.support.records import made_up
from worldreel.benchmark.gate.check import compare
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.column import Column
from worldreel.benchmark.results.ranking import Unranked, rank
from worldreel.benchmark.results.records import Distance
from worldreel.benchmark.results.statistics import Jackknife
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.flags import Flag

KEY = "general", "subject_consistency"


@pytest.mark.parametrize(("methods", "clips", "trials"), [(3, 10, 6000), (30, 10, 500), (30, 100, 500)])
def test_equal_methods_are_seldom_called_behind_the_best(methods, clips, trials):
    names, rng = [f"m{number}" for number in range(methods)], np.random.default_rng(0)
    results, originals = (
        made_up(dict.fromkeys(names, 0.8), ["general"], clips),
        dict.fromkeys(names, np.arange(clips)),
    )
    results = results.without(["dynamic_degree"])
    alarms = 0
    for _ in range(trials):
        scores = dict(zip(names, rng.normal(size=clips) + rng.normal(size=(methods, clips)), strict=True))
        column = Column("general", METRICS[KEY[1]], results.run.splits["general"].clips, scores, originals)
        alarms += len(rank(column, results).tied) < methods - 1
    print(f"{methods} equal methods on {clips} clips: {alarms / trials:.1%} false alarms")
    assert alarms <= 0.05 * trials


def with_flag(results, method, clips, flag, value=np.nan):
    rows = results.clips
    rows.loc[
        (rows["method"] == method) & rows["clip"].isin(clips) & (rows["metric"] == KEY[1]), ["value", "flag"]
    ] = value, flag
    return Results.of(results.run, rows)


@pytest.mark.parametrize(("flag", "count"), [(Flag.UNSOLVED, 1), (Flag.NO_REFERENCE_DEPTH, 6)])
def test_a_method_that_drops_its_worst_clips_gains_no_rank_and_takes_none_from_others(flag, count):
    whole = made_up({"a": 0.8, "b": 0.79, "dropper": 0.8}, ["general"], 100)
    worst = np.array(whole.columns[KEY].clips)[np.argsort(whole.columns[KEY].methods["dropper"])[:count]]
    results = with_flag(whole, "dropper", worst, flag)
    column = results.columns[KEY]
    assert column.estimate("a") == whole.columns[KEY].estimate("a") and column.count("a") == 100
    assert rank(column, results).ranks == {"a": 1, "b": 2}


def test_clips_with_a_still_reference_do_not_count():
    whole = made_up({"a": 0.8, "b": 0.7}, ["general"])
    column = with_flag(whole, "a", ["000", "001"], Flag.STILL_REFERENCE, 1).columns[KEY]
    assert column.estimate("a").value == pytest.approx(whole.columns[KEY].methods["a"][2:].mean())


@pytest.mark.parametrize(("clips", "ranks"), [(15, {}), (16, {"a": 1, "b": 2})])
def test_a_frechet_distance_on_few_clips_is_not_ranked(clips, ranks):
    results, file = made_up({"a": 0.8, "b": 0.7}, ["general"], clips), f"fvd-{'0' * 24}.npz"
    distances = [
        Distance(
            split="general",
            method=method,
            metric="fvd",
            jackknife=Jackknife(value, [value] * 10, [value] * 10),
            generated=file,
            real=file,
        )
        for method, value in (("a", 5), ("b", 9))
    ]
    results = Results.of(results.run.but(distances=distances), results.clips)
    ranking = rank(results.columns["general", "fvd"], results)
    assert ranking.ranks == ranks and (ranks or ranking.unranked["a"] == Unranked.FEW_CLIPS)


@pytest.mark.parametrize(("clips", "verdict"), [(2, "inconclusive"), (15, "inconclusive"), (16, "pass")])
def test_the_gate_passes_a_change_only_on_enough_clips(clips, verdict):
    new, old = (made_up({"a": level}, ["general"], clips) for level in (0.801, 0.8))
    assert compare(new, old).verdict == verdict


def test_results_cannot_be_changed():
    results = made_up({"a": 0.8}, ["general"])
    rows = results.clips
    rows.loc[:, "value"] = 0
    assert results.clips["value"].min() > 0.7
    with pytest.raises(ValueError, match="frozen"):
        results.run.controls = ["a"]
