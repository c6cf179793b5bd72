"""A command's stored clips are reused only while they are what it would make today."""

import sys
from pathlib import Path

import pytest

import worldreel
from tests.support.outside import controls, write_suite
from tests.support.sliding import values, write_sliding
from worldreel.media.clip import Clip

MODEL = """
import os, sys, av, numpy, PIL.Image
from net import SPEED
open(os.environ["CALLS"], "a").write(".")
still = numpy.array(PIL.Image.open(sys.argv[1]))
with av.open(sys.argv[2], "w") as file:
    stream = file.add_stream("libx264rgb", 8, {"crf": "0"})
    stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *still.shape[:2], "rgb24"
    for number in range(9):
        file.mux(stream.encode(av.VideoFrame.from_ndarray(numpy.roll(still, SPEED * number, 1), "rgb24")))
    file.mux(stream.encode())
"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def checkout(name, net, **keys):
    Path(name).mkdir(exist_ok=True)
    Path(name, "model.py").write_text(MODEL)
    Path(name, "net.py").write_text(net)
    return {
        "kind": "command",
        "folder": name,
        "command": [sys.executable, "model.py", "{image}", "{video}"],
    } | keys


@pytest.fixture
def run(cli):
    def with_methods(**methods):
        code, _, err = cli(
            "run", write_suite(Path("suite.toml"), methods, 2, metrics=["dynamic_degree"]), "--out", "out"
        )
        return (
            code,
            err,
            {}
            if code
            else {key[0]: value for key, value in values(worldreel.load_results(Path("out"))).items()},
        )

    return with_methods


def test_two_checkouts_with_one_command(run):
    assert run(main=checkout("main", "SPEED = 3"), branch=checkout("branch", "SPEED = 0"))[2] == {
        "main": 1,
        "branch": 0,
    }


def test_a_module_behind_a_link_counts_and_declared_reads_need_no_trial(run):
    method = checkout("model", "from linked.speed import SPEED", reads=[])
    Path("library").mkdir()
    Path("library/speed.py").write_text("SPEED = 3")
    Path("model/linked").symlink_to("../library")
    assert run(ours=method)[2] == run(ours=method)[2] == {"ours": 1} and Path("calls").read_text() == ".."
    Path("library/speed.py").write_text("SPEED = 0")
    assert run(ours=method)[2] == {"ours": 0}


def test_a_change_that_no_key_sees_is_found_by_one_trial(run, monkeypatch):
    method = checkout("model", "import os; SPEED = int(os.environ['SPEED'])")
    monkeypatch.setenv("SPEED", "3")
    assert run(ours=method)[2] == run(ours=method)[2] == {"ours": 1} and Path("calls").read_text() == "..."
    monkeypatch.setenv("SPEED", "0")
    _, err, scores = run(ours=method)
    assert scores == {"ours": 0} and "`reads`" in err


def test_after_a_run_in_which_all_failed_the_old_results_are_not_current(run, cli):
    run(ours=checkout("model", "SPEED = 3"))
    assert run(ours=checkout("model", "raise SystemExit(1)"))[0] == 4
    assert cli("table", "out")[0] == cli("check", "out", "--against", "out")[0] == 2


def test_a_long_fixed_argument(run):
    method = checkout("model", "SPEED = 3")
    assert run(ours=method | {"command": [*method["command"], "模糊" * 100]})[0] == 0


def test_a_folder_method_keeps_its_files_and_all_of_its_samples(run):
    run(**controls("frozen"))
    for speed, source in enumerate((write_sliding(Path("still"), 0, 2), write_sliding(Path("fast"), 3, 2))):
        for path, clip in zip(
            sorted(source.iterdir()), sorted(Path("out/videos/frozen").glob("*.mp4")), strict=True
        ):
            Path("out/videos/theirs").mkdir(exist_ok=True)
            path.rename(f"out/videos/theirs/{clip.stem}-{speed}.mp4")
    Path("out/videos/theirs/README.txt").write_text("the only copy")
    before = {path: path.read_bytes() for path in Path("out/videos/theirs").iterdir()}
    assert run(theirs={"kind": "folder", "folder": "out/videos/theirs"})[2] == {"theirs": 0.5}
    assert before == {path: path.read_bytes() for path in before}


def test_generate_takes_the_suites_format(cli):
    from PIL import Image

    Image.effect_noise((100, 70), 50).save("room.png")
    suite = write_suite(Path("suite.toml"), controls("pan"), format="5x32x48@12")
    assert cli("generate", "pan", "--suite", suite, "--image", "room.png", "--out", "clips")[0] == 0
    assert str(Clip.open(Path("clips/room-0.mp4")).format) == "5x32x48@12"
