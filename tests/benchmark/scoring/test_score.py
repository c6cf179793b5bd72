"""The `lite` protocol, end to end, on real footage and real weights."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.footage import footage, shots, write_clips, write_frames
from tests.support.processes import COMMAND, measured
from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.registry import generator_named
from worldreel.benchmark.results.storage import load_results
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.benchmark.tables.layout import column_cells
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.video import write_video
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.protocols import Protocol
from worldreel.plumbing.parallel import SCORING_THREADS

CONTROLS = ("real", "frozen", "pan", "shuffled", "blurred")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")


@pytest.fixture(scope="module")
def options(lite_weights):
    return ScoreOptions(protocol=Protocol("lite"), weights=lite_weights)


@pytest.fixture(scope="module")
def controls(options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    real = shots(8, frames=13, size=(96, 144), step=2)
    for seed, (clip, video) in enumerate(real.items()):
        request = Request(video[0], "", seed, Format(13, 96, 144, 8), Generation(video, 8))
        for name in CONTROLS:
            generator_named(name).generate(request).save(folder / name, clip)
    metrics = [metric.name for metric in recipes_of(options.protocol) if metric.group == "video"]
    options = replace(options, reference=write_clips(folder / "reference", real), metrics=metrics)
    score([folder / name for name in CONTROLS], folder / "out", options)
    return load_results(folder / "out")


@pytest.fixture(scope="module")
def value(controls):
    return controls.summary.set_index(["method", "metric"])["value"].to_dict()


def is_worse(controls, method, metric):
    column = controls.columns["all", metric]
    difference = column.difference(method, "real")
    return difference.p < 0.05 and (difference.value > 0) == (column.metric.better == "lower")


def test_every_cell_has_an_interval(controls):
    summary = controls.summary
    assert (
        len(summary) == 5 * 9
        and (summary["low"] <= summary["value"]).all()
        and (summary["value"] <= summary["high"]).all()
    )


def test_frozen_is_the_most_consistent_and_so_is_not_ranked(controls, value):
    assert value["frozen", "dynamic_degree"] == 0 and value["real", "dynamic_degree"] > 0.5
    assert max(CONTROLS, key=lambda method: value[method, "subject_consistency"]) == "frozen"
    cell = column_cells(controls.columns["all", "subject_consistency"], controls)["frozen"]
    assert cell.static and cell.rank is None and is_worse(controls, "frozen", "video_fd")


def test_shuffling_hurts_motion_and_hardly_the_frames(controls, value):
    assert is_worse(controls, "shuffled", "motion_smoothness") and is_worse(controls, "shuffled", "video_fd")
    assert value["shuffled", "video_fd"] > 10 * value["real", "video_fd"]
    assert value["shuffled", "frame_fd"] - value["real", "frame_fd"] < 0.03 * value["blurred", "frame_fd"]


def test_blur_hurts_the_frames(controls):
    assert all(
        is_worse(controls, "blurred", metric) for metric in ("frame_fd", "i2v_subject", "i2v_background")
    )


def test_a_pan_is_dynamic_and_all_camera(value):
    assert value["pan", "dynamic_degree"] == 1 and value["pan", "camera_motion"] == pytest.approx(
        28, rel=0.05
    )
    assert value["pan", "object_motion"] < 0.1 * min(
        value["pan", "camera_motion"], value["real", "object_motion"]
    )


def test_video_fd_sees_time_run_backwards(options, tmp_path):
    real = shots(3)
    backwards = write_clips(tmp_path / "backwards", {name: video[::-1] for name, video in real.items()})
    options = replace(options, reference=write_clips(tmp_path / "real", real), metrics=["video_fd"])
    forward, backward = score([options.reference, backwards], tmp_path / "out", options).summary["value"]
    assert forward < 1e-6 and backward > 100


def test_a_video_and_its_frames_score_alike(options, tmp_path):
    videos = shots(2, frames=12)
    for name, video in videos.items():
        write_frames(tmp_path / "frames" / name, video)
    real = write_clips(tmp_path / "real", shots(2, frames=12, step=2))
    results = score(
        [write_clips(tmp_path / "video", videos), tmp_path / "frames"],
        tmp_path / "out",
        replace(options, reference=real),
    )
    assert len(results.comparisons) == 11 and not results.comparisons["difference"].any()


def test_a_frozen_two_frame_clip_is_not_dynamic(options, tmp_path):
    folder = write_clips(tmp_path / "method", {"a": footage()[[0, 0]]})
    assert (
        score([folder], tmp_path / "out", replace(options, metrics=["dynamic_degree"]))
        .summary["value"]
        .item()
        == 0
    )


@pytest.fixture
def scored(fresh_cache, options, tmp_path, monkeypatch):
    """Scores, and gives the files that were decoded for it."""
    extract, seen = Extraction.__call__, []
    monkeypatch.setattr(
        Extraction,
        "__call__",
        lambda self, clip, wanted: seen.append(clip.path) or extract(self, clip, wanted),
    )

    def run(*folders, **changes):
        seen.clear()
        score(folders, tmp_path / "out", replace(options, **changes))
        return sorted({f"{path.parent.name}/{path.stem}" for path in seen})

    return run


def test_only_what_changed_is_scored_again(scored, has_bf16, tmp_path, fresh_cache):
    a, b = (
        write_clips(tmp_path / "a", shots(2, frames=5)),
        write_clips(tmp_path / "b", shots(2, frames=5, step=2)),
    )
    assert scored(a) == ["a/clip0", "a/clip1"]
    assert (
        scored(a)
        == scored(shutil.copytree(a, tmp_path / "renamed"))
        == scored(a, metrics=["camera_motion"])
        == []
    )
    assert scored(a, b) == ["b/clip0", "b/clip1"]

    def stored():
        return pd.read_csv(tmp_path / "out/clips.csv", index_col=["method", "clip", "metric"]).sort_index()

    before = stored()
    write_clips(a, {"clip1": footage(frames=5)})
    assert scored(a, b) == ["a/clip1"]
    assert set(before["value"].compare(stored()["value"]).index.droplevel("metric")) == {("a", "clip1")}

    bf16 = Protocol("lite", "bf16")
    assert (
        scored(a, protocol=bf16, metrics=["motion_smoothness"])
        == scored(a, fps=16, metrics=["subject_consistency"])
        == []
    )
    assert len(scored(a, fps=16)) == 2
    if has_bf16:
        assert len(scored(a, protocol=bf16)) == 2
    else:
        with pytest.raises(InputError, match="no bfloat16"):
            scored(a, protocol=bf16)
    for entry in (fresh_cache / "features").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert len(scored(a)) == 2


def test_a_killed_run_resumes_to_the_same_result(fresh_cache, cli, tmp_path, monkeypatch):
    method = write_clips(tmp_path / "method", shots(8, frames=21, size=(180, 240)))
    arguments = ["score", str(method), "--protocol", "lite", "--metrics", "motion_smoothness", "--out"]
    with subprocess.Popen([*COMMAND, *arguments, tmp_path / "out"], stderr=subprocess.DEVNULL) as process:
        # A clip has two files, so one clip is whole once there are more than its threads can have begun.
        while (
            process.poll() is None and len(list(fresh_cache.glob("features/*/[!.]*.npz"))) <= SCORING_THREADS
        ):
            time.sleep(0.005)
        process.kill()
    code, _, err = cli(*arguments, tmp_path / "out")
    assert code == 0 and " 0 in the cache" not in err and " 0 to score" not in err
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path / "another"))
    cli(*arguments, tmp_path / "unbroken")
    assert (tmp_path / "out/clips.csv").read_text() == (tmp_path / "unbroken/clips.csv").read_text()


@on_linux
def test_help_tables_and_repeated_runs_do_without_torch(options, tmp_path):
    method = write_clips(tmp_path / "method", shots(3))
    score([method], tmp_path / "out", replace(options, reference=method))
    again = (
        "score",
        method,
        "--reference",
        method,
        "--protocol",
        "lite",
        "--weights",
        options.weights,
        "--out",
        tmp_path / "out",
    )
    assert not any(measured(*arguments)[1] for arguments in (["--help"], ["table", tmp_path / "out"], again))


@on_linux
def test_a_long_clip_takes_the_memory_of_a_short_one(tmp_path):
    peaks = []
    for frames in (20, 240):  # The long one would fill 1.5 GB.
        write_video(
            tmp_path / f"{frames}/a.mp4",
            (np.full((1080, 1920, 3), frame, np.uint8) for frame in range(frames)),
            60,
        )
        peaks.append(
            measured(
                "score",
                tmp_path / str(frames),
                "--protocol",
                "lite",
                "--metrics",
                "dynamic_degree",
                "--out",
                tmp_path / "out",
            )[0]
        )
    assert peaks[1] < peaks[0] + 60
