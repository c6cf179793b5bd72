import subprocess

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from tests.support.outside import command_method, controls, write_suite
from tests.support.processes import COMMAND
from tests.support.tiny_models import TRAINING
from worldreel.benchmark.results.storage import load_results
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite
from worldreel.benchmark.workers.cluster import Cluster
from worldreel.plumbing.files import seed_from


@pytest.fixture
def suite(tmp_path):
    return write_suite(
        tmp_path / "suite.toml", {"ours": command_method(tmp_path)} | controls("pan", "shuffled")
    )


def calls(folder):
    return len((folder / "calls.txt").read_text().split())


def seed_of(out, number):
    return seed_from(load_results(out).run.splits["general"].clips[number], 0)


def test_only_what_changed_runs_again(suite, cli, tmp_path):
    out = tmp_path / "out"
    assert "to draw and export" in cli("run", suite, "--out", out, "--dry-run")[1]
    code, table, _ = cli("run", suite, "--out", out)
    assert code == 0 and "pan (control)" in table and calls(tmp_path) == 4
    costs = pd.read_csv(out / "costs.csv")
    assert len(costs) == 12 and (costs[["seconds", "peak_memory_mb"]] > 0).all(axis=None)

    assert (
        cli("run", suite, "--out", out)[1] == table and calls(tmp_path) == 4 + 1
    )  # One clip confirms the rest.
    write_suite(suite, {"renamed": command_method(tmp_path) | {"seeds": [0, 1], "time_limit": 99}})
    assert "renamed: 4 of 8 clips" in cli("run", suite, "--out", out, "--dry-run")[1]
    assert cli("run", suite, "--out", out)[0] == 0 and calls(tmp_path) == 5 + 1 + 4
    assert set(load_results(out).clips["sample"]) == {0, 1} and set(load_results(out).summary["n"]) == {4}

    with (tmp_path / "model.py").open("a") as script:
        script.write("# changed")
    assert (
        "all 8 clips, as its settings, weights or inputs" in cli("run", suite, "--out", out, "--dry-run")[1]
    )


def test_a_failed_clip_is_retried_then_reported(suite, cli, tmp_path):
    whole, out = tmp_path / "whole", tmp_path / "out"
    cli("run", suite, "--out", whole)
    (tmp_path / f"once-{seed_of(whole, 0)}").touch()
    (failing := tmp_path / f"fail-{seed_of(whole, 1)}").touch()
    code, table, err = cli("run", suite, "--out", out)
    assert code == 4 and "ours (incomplete: 3 of 4 clips)" in table and calls(tmp_path) == 4 + 6
    log = next(word for word in err.split() if word.endswith(".log"))
    assert "(out of luck)" in err and (tmp_path / log).read_text().count("prompt:") == 2
    assert load_results(out).summary.groupby("method")["n"].max().to_dict() == {
        "ours": 3,
        "pan": 4,
        "shuffled": 4,
    }
    assert cli("check", out, "--against", whole)[0] == 1

    failing.unlink()
    assert cli("run", suite, "--out", out)[0] == 0
    assert (out / "clips.csv").read_bytes() == (whole / "clips.csv").read_bytes()


def test_a_method_that_needs_training_is_trained_once(cli, tmp_path):
    (tmp_path / "tiny.toml").write_text(TRAINING)
    methods = {"ours": {"kind": "train", "config": "tiny.toml", "variant": "base"}}
    arguments = "run", write_suite(tmp_path / "suite.toml", methods, size=2), "--out", tmp_path / "out"
    assert "2 of 2 jobs to run" in cli(*arguments, "--dry-run")[1]
    assert cli(*arguments)[0] == 0 and load_results(tmp_path / "out").methods == ["ours"]
    plan = cli(*arguments, "--dry-run")[1]
    assert "0 of 2 jobs to run" in plan and "ours: done" in plan


@pytest.fixture
def alone(suite, tmp_path, monkeypatch):
    """The records of one process, which leaves nothing in the cache of what follows."""
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / "first"))
    run_suite(load_suite(suite), tmp_path / "alone")
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / "second"))
    return (tmp_path / "alone/clips.csv").read_bytes()


def test_two_workers_on_loopback_equal_one_also_when_one_is_killed(suite, alone, tmp_path):
    (trigger := tmp_path / f"kill-{seed_of(tmp_path / 'alone', 2)}").touch()
    with Cluster(2, None) as cluster:
        before = set(cluster.client.run(lambda: psutil.Process().pid).values())
        outcome = run_suite(load_suite(suite), tmp_path / "out", cluster)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = {
            c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"
        }
        assert len(before) == 2 and len(before & {process.pid for process in family}) == 1
    assert listening == {"127.0.0.1"} and not trigger.exists() and not outcome.failures
    assert (tmp_path / "out/clips.csv").read_bytes() == alone


def test_two_runs_share_a_scheduler_and_a_cache(suite, alone, tmp_path):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        runs = [
            subprocess.Popen(
                [*COMMAND, "run", suite, "--out", tmp_path / name, "--scheduler", cluster.scheduler_address]
            )
            for name in "ab"
        ]
        assert [run.wait(120) for run in runs] == [0, 0]
    assert (tmp_path / "a/clips.csv").read_bytes() == (tmp_path / "b/clips.csv").read_bytes() == alone
