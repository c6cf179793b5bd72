"""Files that the first release wrote, in format 1, open whole."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import worldreel
from worldreel.baselines.worldreel_model import WorldReel
from worldreel.benchmark.splits.manifest import manifest_text, read_manifest
from worldreel.data.prepared import load_prepared
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seed
from worldreel.media.format import Format

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(FORMAT_1 / "results", tmp_path / "old")


def test_results_keep_their_values(results, cli, tmp_path):
    columns = ["method", "metric", "value", "low", "high", "n", "protocol"]
    pd.testing.assert_frame_equal(
        worldreel.load_results(results).summary[columns],
        pd.read_csv(results / "summary.csv")[columns],
        check_dtype=False,
    )
    assert cli("report", results, "--out", tmp_path / "site")[0] == 0


def test_results_gate_a_new_run_on_the_metrics_that_have_not_changed(results, cli, tmp_path):
    assert cli("run", FORMAT_1 / "suite.toml", "--out", tmp_path / "new")[0] == 0
    code, report, _ = cli("check", tmp_path / "new", "--against", results, "--format", "json")
    checked = {finding["metric"] for finding in json.loads(report)["findings"]}
    assert code != 2 and checked == {
        "dynamic_degree",
        "motion_smoothness",
        "camera_motion",
        "trajectory_length",
    }
    assert "object_motion, ate, rigid_flow_error" in report and '"fail"' not in report


def test_a_run_into_old_results_loses_nothing(results, cli):
    before = {path.name: path.read_bytes() for path in (results / "run.json", results / "tables/all.md")}
    assert cli("run", FORMAT_1 / "suite.toml", "--out", results)[0] == 0
    assert before == {name: next(results.glob(f"**/earlier/*/{name}")).read_bytes() for name in before}


def test_a_submission_joins_a_new_leaderboard(cli, tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text((FORMAT_1 / "suite.toml").read_text().partition("reversed =")[0])
    cli("run", suite, "--out", tmp_path / "board")
    code, _, err = cli("accept", FORMAT_1 / "submission.zip", "--into", tmp_path / "board")
    assert code == 0, err
    _, table, err = cli("table", tmp_path / "board")
    assert "reversed (control) (submitted)" in table and "other versions of them" in err


def test_a_split():
    assert (
        manifest_text(read_manifest(FORMAT_1 / "general.csv")).encode()
        == (FORMAT_1 / "general.csv").read_bytes()
    )


def test_a_training_sample_and_a_scene():
    sample = load_prepared(FORMAT_1 / "sample.npz")
    rendered = procedural_sample(scene_seed(sample.clip), Format(6, 16, 24, 8))
    np.testing.assert_allclose(sample.depth, rendered.scene.depth[:5], rtol=1e-3)
    with np.load(FORMAT_1 / "scene.npz") as arrays:
        np.testing.assert_array_equal(worldreel.Scene.load(FORMAT_1 / "scene.npz").depth, arrays["depth"])


def test_a_checkpoint_generates():
    model = WorldReel(FORMAT_1 / "model")
    generation = model.generate(worldreel.Request(np.zeros((32, 32, 3), np.uint8)))
    assert generation.format == model.format and np.isfinite(generation.scene.depth).all()


def test_a_metric_that_a_newer_annotator_gives_does_not_keep_old_results_apart(results, cli, tmp_path):
    suite = tmp_path / "suite.toml"
    text = (FORMAT_1 / "suite.toml").read_text()
    suite.write_text(
        re.sub(r"metrics = \[.*?\]", 'metrics = ["dynamic_degree", "solved"]', text, flags=re.DOTALL)
    )
    assert cli("run", suite, "--out", tmp_path / "new")[0] == 0
    code, _, err = cli("table", results, tmp_path / "new")
    assert code == 0 and "other versions of them: solved" in err
