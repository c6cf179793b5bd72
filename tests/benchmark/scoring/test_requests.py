"""RGB-only videos against requested camera paths, with the `bundle` annotator."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import worldreel
from tests.support.footage import write_clips
from tests.support.outside import controls, write_suite
from tests.support.sliding import values
from worldreel.data.procedural.render import procedural_sample
from worldreel.formats.requested_paths import RequestedPath, write_requested_path
from worldreel.media.format import Format

FORMAT = Format(13, 96, 144, 8)
ERRORS = ["camera_rotation_error", "camera_translation_error", "rot_err", "trans_err", "cam_mc"]
METRICS = [*ERRORS, "solved", "rigidity_error"]


@pytest.fixture(scope="module")
def samples():
    return {f"c{seed}": procedural_sample(seed, FORMAT) for seed in (1, 3)}


@pytest.fixture(scope="module")
def root(samples, tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("requests"), np.random.default_rng(0)
    for method, change in {
        "real": lambda video: video,
        "reversed": lambda video: video[::-1],
        "frozen": lambda video: video[[0] * len(video)],
        "noise": lambda video: rng.integers(0, 256, video.shape, np.uint8),
    }.items():
        write_clips(root / method, {name: change(sample.video) for name, sample in samples.items()})
    for name, sample in samples.items():
        focal = sample.scene.intrinsics[0, 0, 0] / FORMAT.width
        path = RequestedPath(sample.scene.camera_to_world, focal)
        write_requested_path(root / f"poses/{name}.txt", path, FORMAT.size, FORMAT.fps)
    return root


def scored(root, *methods, metrics=METRICS, **options):
    return worldreel.score([root / name for name in methods], metrics=metrics, protocol="lite", **options)


def test_one_command_ranks_videos_on_their_paths(root, cli, tmp_path):
    methods = [root / name for name in ("real", "reversed", "frozen", "noise")]
    options = "--cameras", root / "poses", "--metrics", ",".join(METRICS), "--protocol", "lite"
    code, _, err = cli("score", *methods, *options, "--out", tmp_path / "out")
    assert code == 0, err
    means = values(worldreel.load_results(tmp_path / "out"))
    for method in ("reversed", "frozen"):
        assert means[method, "camera_translation_error"] > 3 * means["real", "camera_translation_error"]
        assert all(means["noise", error] > means[method, error] > means["real", error] for error in ERRORS)
    assert (means["real", "solved"], means["frozen", "solved"], means["noise", "solved"]) == (1, 1, 0)
    assert not means["frozen", "rigidity_error"] < means["real", "rigidity_error"]
    assert means["noise", "rigidity_error"] == 2
    assert cli("report", tmp_path / "out", "--out", tmp_path / "site")[0] == 0
    assert "Requested and recovered camera paths" in (tmp_path / "site/index.html").read_text()


def test_a_clip_without_a_path_is_named(root, tmp_path):
    shutil.copytree(root / "poses", tmp_path / "poses", ignore=shutil.ignore_patterns("c3.txt"))
    with pytest.raises(worldreel.InputError, match="no camera path for clip 'c3'"):
        scored(root, "real", cameras=tmp_path / "poses")


def test_a_clip_that_is_unsolved_in_the_real_video_counts_against_nobody(root, tmp_path):
    for name in ("reference", "method"):
        shutil.copytree(root / "real", tmp_path / name)
        shutil.copy(root / "noise/c3.mp4", tmp_path / name)
    options = {"cameras": root / "poses", "metrics": ["camera_rotation_error"]}
    (alone,) = values(scored(tmp_path, "method", **options)).values()
    excused = values(scored(tmp_path, "method", reference=tmp_path / "reference", **options))
    assert alone > 90 and excused["method", "camera_rotation_error"] < 3


def test_returning_to_a_view_that_has_changed_costs(samples):
    there_and_back = [*range(0, 13, 2), *range(10, -1, -2)]
    sample = samples["c1"]
    same = sample.video[there_and_back]
    videos = {
        "same": same,
        "other": np.concatenate([same[:9], samples["c3"].video[:4]]),
        "frozen": same[[0] * 13],
    }
    results = worldreel.score(
        {method: {"c": video} for method, video in videos.items()},
        cameras=sample.scene.camera_to_world[there_and_back],
        metrics=["revisit_error"],
        fps=8,
    )
    means = {method: value for (method, _), value in values(results).items()}
    assert means["same"] == 0 and means["other"] > 3
    assert not means["frozen"] < means["other"]


def test_annotations_are_written_and_then_stand_in_for_the_annotator(root, cli, tmp_path):
    code, out, err = cli("annotate", root / "real", root / "noise", "--out", tmp_path, "--every", 1)
    assert code == 0, err
    assert "real: 2 of 2 clips solved" in out and "noise: 0 of 2" in out
    assert pd.read_csv(tmp_path / "annotations.csv")["solved"].sum() == 2
    options = {"cameras": root / "poses", "annotator": tmp_path, "metrics": ["camera_rotation_error"]}
    means = values(scored(root, "real", "noise", **options))
    assert means["real", "camera_rotation_error"] < 3 and means["noise", "camera_rotation_error"] == 180


def test_paths_travel_from_a_split_to_a_command_and_its_scores(root, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("real", "poses"):
        shutil.copytree(root / name, Path("set", name))
    code, _, err = cli("split", "realestate10k", "set", "--out", "split", "--format", "7x96x144@8")
    assert code == 0, err
    keep = "import shutil, sys; shutil.copy(sys.argv[1], 'seen.txt'); sys.exit(1)"
    command = {"kind": "command", "command": [sys.executable, "-c", keep, "{cameras}", "{video}"]}

    def run(methods):
        suite = write_suite(Path("suite.toml"), methods, format="7x96x144@8", metrics=METRICS)
        splits = '{ source = "manifests", manifests = ["split/realestate10k.csv"], root = "set" }'
        suite.write_text(suite.read_text().replace('{ size = 4, only = "general" }', splits))
        return cli("run", suite, "--out", "out")

    code, _, err = run(controls("real", "frozen", "melting"))
    assert code == 0, err
    means = values(worldreel.load_results("out"))
    error = "camera_translation_error"
    assert means["frozen", error] > 3 * means["real", error]
    assert means["melting", "rigidity_error"] > 3 * means["real", "rigidity_error"]
    run({"model": command})
    seen = np.loadtxt("seen.txt", skiprows=1)
    assert any(
        np.allclose(seen, np.loadtxt(file, skiprows=1)) for file in Path("split/cameras").glob("*.txt")
    )


def test_an_unsolved_clip_adds_no_depth_column_under_an_annotator_without_depth(root, samples, tmp_path):
    method = shutil.copytree(root / "real", tmp_path / "method")
    shutil.copy(root / "noise/c3.mp4", method)
    for name, sample in samples.items():
        sample.scene.save(method / f"{name}.npz")
    with pytest.raises(worldreel.InputError, match="depth_delta1: no clip has what it reads"):
        scored(tmp_path, "method", metrics=["ate", "depth_delta1"], annotator="colmap")
    clips = scored(tmp_path, "method", metrics=["ate"], annotator="colmap").clips
    assert clips.set_index("clip")["value"].to_dict() == {"c1": pytest.approx(0, abs=0.1), "c3": 1}
