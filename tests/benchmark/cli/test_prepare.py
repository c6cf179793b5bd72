import shutil

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from worldreel.benchmark.cli.prepare import prepare
from worldreel.data.mix import Mix
from worldreel.data.prepared import list_prepared, load_prepared
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.video import write_video

SMALL = "--format", "5x32x48@8"


def run(*arguments):
    app = typer.Typer()
    app.command()(prepare)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def videos(tmp_path):
    """Two videos, with scene files beside them to serve as their annotations."""
    folder = tmp_path / "videos"
    for seed, name in enumerate(["a", "b"]):
        sample = procedural_sample(seed, Format(12, 36, 64, 8))
        write_video(folder / f"{name}.mp4", sample.video, 8)
        sample.scene.save(folder / f"{name}.npz")
    return folder


def test_two_videos_of_one_s_own_need_no_other_data(tmp_path):
    for seed, name in (0, "my walk.MP4"), (1, "犬.mov"):
        write_video(tmp_path / "videos" / name, procedural_sample(seed, Format(14, 96, 144, 8)).video, 8)
    result = run("videos", tmp_path / "videos", "--out", tmp_path / "out", "--format", "13x96x144@8")
    assert result.stdout.startswith("2 prepared")
    files = list_prepared(tmp_path / "out")
    mix = Mix({"own": files})
    assert {mix[0].clip, mix[1].clip} == {"own.my walk@000000", "own.犬@000000"}
    assert np.isfinite(load_prepared(files[mix[0].clip]).depth).mean() > 0.2


def test_a_bad_video_is_named_and_the_rest_go_on(videos, tmp_path):
    (videos / "broken.mp4").write_bytes((videos / "a.mp4").read_bytes()[:900])
    shutil.copy(videos / "a.mp4", videos / "unannotated.mp4")
    write_video(videos / "short.mp4", np.zeros((5, 32, 48, 3), np.uint8), 8)
    result = run("videos", videos, "--annotator", videos, "--out", tmp_path / "out", *SMALL)
    assert result.stdout == "4 prepared, 0 unchanged, 0 held out, 1 too short, 3 failed\n"
    assert all(name in result.stderr for name in ("broken.mp4", "unannotated.mp4", "own.short"))


def test_only_what_changed_is_done_again(videos, tmp_path):
    command = "videos", videos, "--annotator", videos, "--out", tmp_path / "out", *SMALL
    run(*command)
    assert run(*command).stdout.startswith("0 prepared, 4 unchanged")
    (tmp_path / "out/own.a@000006.npz").write_bytes(b"PK")
    write_video(videos / "b.mp4", np.zeros((12, 36, 64, 3), np.uint8), 8)
    assert run(*command).stdout.startswith("3 prepared, 1 unchanged")
    result = run(*command, "--format", "9x32x48@8")
    assert result.stdout.startswith("2 prepared, 0 unchanged")
    assert "2 older files" in result.stderr


def test_manifests_give_captions_and_hold_clips_out(videos, tmp_path):
    (tmp_path / "split.csv").write_text("clip\na\n")
    (tmp_path / "captions.csv").write_text("clip;prompt\nb;Two balls, rolling\n")
    options = "--exclude", tmp_path / "split.csv", "--captions", tmp_path / "captions.csv"
    result = run("videos", videos, "--annotator", videos, "--out", tmp_path / "out", *SMALL, *options)
    assert result.stdout.startswith("2 prepared, 0 unchanged, 1 held out")
    assert {load_prepared(path).caption for path in (tmp_path / "out").iterdir()} == {"Two balls, rolling"}


def test_workers_change_nothing(tmp_path):
    for workers in 1, 3:
        run("procedural", "--limit", 3, "--out", tmp_path / str(workers), "--workers", workers, *SMALL)
    one, three = ({p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in "13")
    assert len(one) == 3
    assert one == three


def test_a_file_that_is_no_sample_is_not_overwritten(tmp_path):
    np.savez(tmp_path / "scene_000000.npz", frames=[0])
    with pytest.raises(InputError, match="no training sample"):
        run("procedural", "--limit", 1, "--out", tmp_path, *SMALL)
    assert list(np.load(tmp_path / "scene_000000.npz")) == ["frames"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["videos"],
        ["procedural", "."],
        ["bedlam", ".", "--annotator", "vipe"],
        ["bedlam", ".", "--depth", "."],
    ],
)
def test_options_that_do_not_fit_the_set_are_refused(arguments, tmp_path):
    with pytest.raises(InputError, match=r"folder|--"):
        run(*arguments, "--out", tmp_path)
