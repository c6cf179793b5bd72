"""Other tools' geometry files, through the commands that take a scene."""

from dataclasses import replace

import numpy as np
import pytest

import worldreel
from tests.support.footage import write_clips
from tests.support.sliding import values
from tests.worldreel.formats.writers import WRITERS
from worldreel.data.prepared import load_prepared
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format

AGAINST_TRUTH = ["label_ate", "label_rre", "label_depth_log_rmse", "label_depth_abs_rel"]


@pytest.fixture(scope="module")
def sample():
    return procedural_sample(3, Format(9, 96, 144, 8))


@pytest.fixture(autouse=True)
def _with_real_clips(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample.scene.save(write_clips(tmp_path / "real", {"c": sample.video}) / "c.npz")


@pytest.fixture
def method(sample, tmp_path):
    return write_clips(tmp_path / "method", {"c": sample.video})


def scored(metrics, **options):
    means = values(worldreel.score("method", reference="real", metrics=metrics, protocol="lite", **options))
    return [means["method", metric] for metric in metrics]


@pytest.mark.parametrize("tool", ["pytorch", "vggt", "depth_anything", "megasam", "monst3r"])
def test_exact_geometry_beside_a_video_scores_as_exact(tool, method, sample):
    WRITERS[tool](method, "c", sample.scene)
    *errors, flow = scored([*AGAINST_TRUTH, "rigid_flow_error"])
    assert errors == pytest.approx([0] * 4, abs=0.04) and flow < 2.5


@pytest.mark.parametrize("tool", ["colmap_binary", "nerfstudio", "realestate", "tum", "kitti", "npy"])
def test_exact_cameras_beside_a_video_score_as_exact(tool, method, sample):
    WRITERS[tool](method, "c", sample.scene)
    assert scored(AGAINST_TRUTH[:2]) == pytest.approx([0, 0], abs=0.01)


def test_inverted_poses_stop_the_run_until_they_are_declared(method, sample, score_motion):
    replace(sample.scene, camera_to_world=np.linalg.inv(sample.scene.camera_to_world)).save(method / "c.npz")
    arguments = "method", "--reference", "real"
    code, _, err = score_motion(*arguments, metrics="label_rre")
    assert code == 2 and "world-to-camera" in err
    option = err.partition("--conventions ")[2].split()[0].strip("'`.")
    assert score_motion(*arguments, "--conventions", option, metrics="label_rre")[0] == 0
    results = worldreel.load_results("out")
    assert values(results)["method", "label_rre"] == pytest.approx(0, abs=0.01)
    assert option.rpartition(":")[2] in (method.parent / "out/run.json").read_text()


def test_a_scene_is_cut_as_its_video_is(method, sample):
    sample.scene.save(method / "c.npz")
    assert scored(AGAINST_TRUTH, fit="5x64x64@4") == pytest.approx([0] * 4, abs=0.02)


def test_prepare_and_view_read_another_tool(method, sample, cli, tmp_path):
    WRITERS["megasam"](method, "c", sample.scene)
    code, _, err = cli("view", method / "c.mp4")
    assert code == 0 and next(tmp_path.glob("**/*.rrd")).stat().st_size > 10_000, err
    options = "--annotator", method, "--format", "8x96x144@8", "--out", "samples"
    code, _, err = cli("prepare", "videos", method, *options)
    assert code == 0, err
    ratio = load_prepared(next((tmp_path / "samples").glob("*.npz"))).depth / sample.scene.depth[:8]
    assert np.nanmedian(np.abs(ratio / np.nanmedian(ratio) - 1)) < 0.02
