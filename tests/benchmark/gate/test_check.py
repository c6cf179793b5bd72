import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.support.records import AWKWARD, made_up
from worldreel.benchmark.gate.check import compare
from worldreel.benchmark.gate.margins import parse_margins
from worldreel.benchmark.gate.testing import assert_no_regression
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import Distance
from worldreel.benchmark.results.statistics import Jackknife
from worldreel.benchmark.results.storage import save_results


def run(level=0.8, name="ours", **options):
    return made_up({name: level}, ["general"], **options)


def edited(results, metric, rows, **values):
    clips = results.clips.copy()
    clips.loc[clips.index[clips["metric"] == metric][rows], list(values)] = list(values.values())
    return Results.of(results.run, clips)


def without(results, rows):
    return Results.of(results.run, results.clips[~rows])


@pytest.fixture
def gate(cli, tmp_path):
    def check(results, baseline, *options):
        save_results(results, tmp_path / "new")
        save_results(baseline, tmp_path / "base")
        return cli("check", tmp_path / "new", "--against", tmp_path / "base", *options)

    return check


@pytest.mark.parametrize(("unsolved", "verdict"), [(0, "pass"), (1, "inconclusive"), (20, "fail")])
def test_an_unsolved_sample_does_not_hide_behind_a_solved_one(unsolved, verdict):
    samples = pd.concat([run().clips.assign(sample=n) for n in (0, 1)], ignore_index=True)
    baseline = Results(run().run, samples)
    results = edited(baseline, "subject_consistency", slice(unsolved), value=np.nan, flag="not solved")
    assert [finding.verdict for finding in compare(results, baseline).findings] == ["pass", verdict]
    assert results.columns["general", "subject_consistency"].partial == {"ours": unsolved}


@pytest.mark.parametrize(("level", "code"), [(0.8, 0), (0.9, 0), (0.79, 0), (0.77, 1)])
def test_a_loss_is_held_to_the_margin(level, code, gate):
    assert gate(run(level), run())[0] == code


def test_margins_are_absolute_or_relative(gate):
    assert gate(run(0.79), run(), "--margin", "subject_consistency=0.005")[0] == 1
    assert gate(run(0.77), run(), "--margin", "subject_consistency = 5%")[0] == 0
    for bad in ("subject_consistency=nan", "subject_consistency", "subject=1", "fvd=1", "fvd=-1"):
        assert gate(run(), run(), "--margin", bad)[0] == 2


@pytest.mark.parametrize("size", [1, 2, 20])
def test_identical_results_pass(size, gate):
    assert gate(run(size=size), run(size=size), "--margin", "subject_consistency=0")[0] == 0


def test_inconclusive_says_how_many_clips_would_decide():
    def trials(size):
        return [
            compare(run(0.788, size=size, seed=seed), run(size=size, seed=seed + 50)) for seed in range(25)
        ]

    needed = [report.problems[0].clips_needed for report in trials(20) if report.verdict == "inconclusive"]
    assert len(needed) > 10 and min(filter(None, needed)) > 20
    # The true count for a power of 80% is (2.8 * 0.0284 / 0.008)^2.
    assert 50 < np.median([count or np.inf for count in needed]) < 250
    assert sum(report.verdict == "pass" for report in trials(99)) >= 17


def test_a_model_that_froze_fails_although_its_consistency_rose(gate):
    frozen = run(0.99, "still")
    code, out, _ = gate(frozen, run())
    assert code == 1 and "still against ours" in out
    code, out, _ = gate(frozen, run(), "--metrics", "subject_consistency")
    assert code == 3 and "a frozen model would pass" in out


def test_what_is_missing_never_passes(gate):
    base = run()
    assert gate(without(base, base.clips["metric"] == "dynamic_degree"), base)[0] == 1
    assert gate(without(base, base.clips["clip"] == "003"), base)[0] == 1
    assert gate(base, made_up({"ours": 0.8}))[0] == 1
    assert gate(base, made_up({"ours": 0.8, "other": 0.8}, ["general"]))[0] == 1
    assert gate(made_up({"a": 0.8, "b": 0.8}, ["general"]), base)[0] == 2
    for value in (np.nan, np.inf):
        broken = edited(base, "subject_consistency", [0], value=value)
        assert gate(broken, base)[0] == gate(base, broken)[0] == gate(broken, broken)[0] == 1


def test_clips_that_the_annotator_no_longer_solves_never_pass(gate):
    one, many = (
        edited(run(), "subject_consistency", slice(count), value=np.nan, flag="unsolved") for count in (1, 12)
    )
    assert [gate(results, run())[0] for results in (one, many)] == [3, 1]
    assert gate(one, one)[0] == gate(run(), one)[0] == 0


def test_another_protocol_is_refused(gate):
    other = run()
    other = Results.of(other.run.but(protocol=other.run.protocol.but(precision="bf16")), other.clips)
    code, _, err = gate(other, run())
    assert code == 2 and "precision" in err


def test_frechet_distances_are_paired_by_their_groups():
    def with_distance(shift):
        values = 100 + shift + np.random.default_rng(0).normal(0, 5, 21)
        file = f"fvd-{'0' * 24}.npz"
        parts = Jackknife(100 + shift, values[1:11].tolist(), values[11:].tolist())
        results = run()
        distances = [
            Distance(split="general", method="ours", metric="fvd", jackknife=parts, generated=file, real=file)
        ]
        return Results.of(results.run.but(distances=distances), results.clips)

    assert [compare(with_distance(shift), with_distance(0)).verdict for shift in (9, 11)] == ["pass", "fail"]
    assert compare(with_distance(9), with_distance(0), parse_margins(["fvd=5%"])).verdict == "fail"
    assert compare(with_distance(np.nan), with_distance(0)).verdict == "fail"


def test_every_format_keeps_names_as_text(gate, tmp_path):
    base = made_up(dict.fromkeys(AWKWARD, 0.8), ["general"])
    worse = edited(made_up(dict.fromkeys(AWKWARD, 0.5), ["general"]), "subject_consistency", [42], value=0.1)
    code, out, _ = gate(worse, base, "--format", "markdown")
    assert (
        code == 1
        and "<script>" not in out
        and "&lt;script&gt;, general, subject\\_consistency**: 007: " in out
    )

    record = json.loads(gate(worse, base, "--format", "json")[1], parse_constant=pytest.fail)
    assert record["verdict"] == "fail" and list(record["pairs"]) == AWKWARD
    assert record["findings"][1]["worst"][0]["clip"] == "007"

    suite = ElementTree.fromstring(gate(worse, base, "--format", "junit")[1])[0]
    assert (suite.get("tests"), suite.get("failures"), suite[1].get("classname")) == (
        "12",
        "6",
        "<script>.general",
    )

    with pytest.raises(AssertionError, match="lost more than the margin"):
        assert_no_regression(tmp_path / "new", tmp_path / "base")
    assert (
        assert_no_regression(tmp_path / "new", tmp_path / "base", ["subject_consistency=50%"]).verdict
        == "pass"
    )
