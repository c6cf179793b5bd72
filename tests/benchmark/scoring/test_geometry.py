"""Geometry through `score` and `geometry`, on procedural scenes with the `bundle` annotator."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.support.outside import controls, write_suite
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.scoring.inputs import find_inputs
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.plan import plan_scoring
from worldreel.benchmark.scoring.score import score
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite
from worldreel.benchmark.tables.render import render
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.video import write_video
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.protocols import Protocol
from worldreel.scene import Scene

CONTROLS = ("exact-labels", "noisy-depth", "reversed-path", "claimed-motion")
LITE = ScoreOptions(protocol=Protocol("lite"))
HARMS = {
    "noisy-depth": [
        "depth_log_rmse",
        "depth_delta1",
        "rigid_flow_error",
        "depth_reprojection_error",
        "point_map_error",
        "label_depth_log_rmse",
    ],
    "reversed-path": [
        "rte",
        "rre",
        "ate_anchored",
        "rigid_flow_error",
        "depth_reprojection_error",
        "label_ate_anchored",
    ],
    "claimed-motion": ["rre", "ate_anchored", "rigid_flow_error", "scene_flow_error"],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("controls")


@pytest.fixture(scope="module")
def results(out):
    suite = write_suite(out / "suite.toml", controls(*CONTROLS, "pan"), metrics=(), format="17x128x192@8")
    return run_suite(load_suite(suite), out).results


@pytest.fixture
def exact(results, out, tmp_path):
    return shutil.copytree(out / "videos/exact-labels", tmp_path / "exact")


def losses(results, metric):
    column = results.columns[next(iter(results.run.splits)), metric]
    return {
        method: values * (-1 if column.metric.better == "higher" else 1)
        for method, values in column.methods.items()
    }


@pytest.mark.parametrize(
    ("control", "metric"), [(control, metric) for control in HARMS for metric in HARMS[control]]
)
def test_each_control_worsens_its_scores_on_every_clip(control, metric, results):
    assert (losses(results, metric)[control] > losses(results, metric)["exact-labels"]).all()


def test_exact_labels_score_best_of_the_methods_that_move(results):
    for name, metric in METRICS.items():
        if metric.group not in ("video", "camera") and metric.better:
            means = {
                method: np.nanmean(values)
                for method, values in losses(results, name).items()
                if method != "claimed-motion"
            }
            assert means["exact-labels"] <= min(means.values()) + 1e-9, name


def test_what_a_method_lacks_is_not_applicable(results):
    summary = results.summary
    assert {METRICS[name].group for name in summary[summary["method"] == "pan"]["metric"]} == {
        "video",
        "camera",
    }
    row = summary.set_index(["method", "metric"]).loc["claimed-motion", "depth_log_rmse"]
    assert np.isnan(row["value"]) and (row["n"], row["missing"]) == (0, 4)
    results = results.without(["dynamic_degree"])  # It would leave the still video unranked already.
    table = render(Results(results.run.model_copy(update={"controls": []}), results.clips), "markdown")
    assert "| pan | n/a |" in table and "marked 'still reference path': claimed-motion 4" in table
    assert "not ranked, as any path fits a still reference: claimed-motion" in table


def test_an_unsolved_clip_counts_against_its_method_alone(exact, tmp_path):
    broken = shutil.copytree(exact, tmp_path / "broken")
    video = sorted(broken.glob("*.mp4"))[0]
    write_video(video, np.random.default_rng(0).integers(0, 255, Clip.open(video).read().shape, np.uint8), 8)
    results = score([exact, broken], tmp_path / "out", replace(LITE, metrics=["ate"]))
    exact_values, broken_values = losses(results, "ate")["exact"], losses(results, "ate")["broken"]
    assert broken_values[0] == METRICS["ate"].worst and list(broken_values[1:]) == list(exact_values[1:])
    assert list(results.summary["n"]) == [4, 4] and "marked 'unsolved': broken 1" in render(results)


def test_claiming_that_nothing_moves_costs_scene_flow(exact, tmp_path):
    idle = shutil.copytree(exact, tmp_path / "idle")
    for path in idle.glob("*.npz"):
        scene = Scene.load(path)
        replace(scene, scene_flow=0 * scene.scene_flow, dynamic_mask=scene.dynamic_mask & False).save(path)
    options = replace(
        LITE, reference=exact, metrics=["scene_flow_error", "label_scene_flow_error", "label_mask_iou"]
    )
    results = score([exact, idle], tmp_path / "out", options)
    for metric in options.metrics:
        assert losses(results, metric)["idle"].mean() > losses(results, metric)["exact"].mean()


def test_scene_faults_come_in_the_preflight(exact, tmp_path):
    other = shutil.copytree(exact, tmp_path / "other")
    missing, cut, sparse, _ = sorted(other.glob("*.npz"))
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:999])
    Scene.load(sparse).on_frames([0, 8, 16]).save(sparse)
    with pytest.raises(InputError) as refusal:
        score([exact, other], tmp_path / "out", LITE)
    assert [
        path.name in fault for path, fault in zip((missing, cut, sparse), refusal.value.faults, strict=True)
    ] == [True] * 3


def test_finished_annotations_and_a_missing_vipe(exact, out, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDREEL_VIPE", str(tmp_path / "absent"))
    arguments = "score", exact, "--metrics", "depth_delta1", "--out", tmp_path / "out"
    code, _, err = cli(*arguments)
    assert code == 2 and "--annotator bundle" in err
    code, table, _ = cli(*arguments, "--annotator", out / "videos/exact-labels")
    assert code == 0 and "[100.0, 100.0]" in table


def test_one_pair_as_json(results, out, cli):
    name = next((out / "videos/exact-labels").glob("*.npz")).name
    code, text, _ = cli("geometry", out / "videos/noisy-depth" / name, out / "videos/exact-labels" / name)
    scores = json.loads(text)
    assert code == 0 and scores["depth_log_rmse"] == pytest.approx(0.25, abs=0.03)
    assert scores["ate"] < 1e-6 and scores["label_mask_iou"] == 1


def test_trajectories_have_no_depth_scores(cli, tmp_path):
    for name, scale in ("a.txt", 1), ("b.txt", 2):
        (tmp_path / name).write_text("".join(f"{t} 0 0 {scale * t} 0 0 0 1\n" for t in range(5)))
    scores = json.loads(cli("geometry", tmp_path / "a.txt", tmp_path / "b.txt")[1])
    assert scores["depth_log_rmse"] is scores["ate_anchored"] is None and "straight" in scores["flags"]["ate"]
    assert scores["ate"] < 1e-9 and scores["trajectory_length"] == 4


def test_manifests_give_one_column_group_a_split(cli, tmp_path):
    splits, exported = tmp_path / "splits", tmp_path / "exported"
    assert cli("split", "procedural", "--size", 3, "--format", "9x64x96@8", "--out", splits)[0] == 0
    assert cli("split", "export", splits / "general.csv", splits / "complex.csv", "--out", exported)[0] == 0
    manifests = "--split", splits / "general.csv", "--split", splits / "complex.csv"
    options = "--protocol", "lite", "--metrics", "camera_motion,label_depth_delta1", "--out", tmp_path / "out"
    assert (
        cli("score", exported / "reference", "--reference", exported / "reference", *manifests, *options)[0]
        == 0
    )
    assert (
        "| method | general: cam. motion | complex: cam. motion |"
        in cli("table", tmp_path / "out", "--format", "markdown")[1]
    )


def test_a_manifest_cuts_the_real_clips_from_the_data_sets_root(tmp_path):

    from tests.support.footage import footage, write_clips

    source = footage(frames=20)
    write_clips(tmp_path / "root/videos", {"long": source}, 16)
    method = write_clips(tmp_path / "method", {"a": source[3:13:2, :64, 8:104], "unlisted": source})
    columns = "clip,video,start,step,crop_top,crop_left,crop_height,crop_width,frames,height,width,fps"
    (tmp_path / "mine.csv").write_text(f"{columns}\na,videos/long.mp4,3,2,0,8,64,96,5,64,96,8\n")
    options = replace(LITE, reference=tmp_path / "root", splits=[tmp_path / "mine.csv"])
    plan = plan_scoring(find_inputs({"method": method}, options), options)
    np.testing.assert_array_equal(plan.cases[0].clips["reference"].read(), plan.cases[0].video.read())
    assert "unlisted.mp4" in plan.notes[0]
