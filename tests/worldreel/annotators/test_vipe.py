import sys

import numpy as np
import pytest

from tests.worldreel.formats.vipe_output import write_vipe
from worldreel.annotators.base import Unsolved
from worldreel.annotators.cached import annotation
from worldreel.annotators.vipe import VipeAnnotator
from worldreel.errors import InputError, RunError
from worldreel.media.format import Format
from worldreel.plumbing.files import cache_root
from worldreel.scene import Scene

# Takes ViPE's arguments and decodes as ViPE does, then hands over output that the test prepared.
STAND_IN = """
import argparse, pathlib, shutil, sys, time
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--version", action="version", version="vipe, version 1.1.0")
parser.add_argument("command", choices=["infer"])
parser.add_argument("video")
parser.add_argument("--output", "-o", required=True)
parser.add_argument("--pipeline", "-p", choices=["default"])
options = parser.parse_args()
{first}
import cv2, numpy
here, capture, frames = pathlib.Path(__file__).parent, cv2.VideoCapture(options.video), []
for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT))):
    frames.append(capture.read()[1][..., ::-1])
numpy.savez(here / "seen.npz", frames=frames, fps=capture.get(cv2.CAP_PROP_FPS))
shutil.copytree(here / "prepared", options.output)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(first="", frames=range(6)):
        folder = tmp_path / "an env; $HOME"
        write_vipe(folder / "prepared", "clip", frames)
        (folder / "vipe").write_text(f"#!{sys.executable}{STAND_IN.format(first=first)}")
        (folder / "vipe").chmod(0o755)
        monkeypatch.setenv("WORLDREEL_VIPE", str(folder / "vipe"))
        return folder

    return install


def test_vipe_sees_exactly_the_pixels_and_rate_of_the_window(install, clip):
    folder, window = install(), clip.fitted(Format(3, 11, 11, 4))
    scene = Scene.load(annotation(VipeAnnotator(), window, [0, 2]))
    with np.load(folder / "seen.npz") as seen:
        np.testing.assert_array_equal(seen["frames"], window.read())
        assert seen["fps"] == 4
    assert scene.depth[:, 0, 0].tolist() == [1, 3]
    assert VipeAnnotator().identity.endswith("version 1.1.0")


def test_cameras_can_be_asked_for_alone(install, clip):
    install()
    scene = VipeAnnotator().annotate(clip, [0, 4], focal=0.5, maps=False)
    assert scene.arrays.keys() == {"frames", "camera_to_world", "intrinsics"}
    assert scene.intrinsics[0, 0].tolist() == [10, 0, 6]


def test_an_absent_command_points_to_bundle(clip, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDREEL_VIPE", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="--annotator bundle"):
        VipeAnnotator().key(clip)


def test_a_crash_is_logged_and_never_cached(install, clip):
    install("sys.exit('RuntimeError: no CUDA device')")
    with pytest.raises(RunError, match="no CUDA device"):
        annotation(VipeAnnotator(), clip, [0, 4])
    assert "no CUDA device" in next(cache_root().glob("logs/vipe/*.log")).read_text()
    install()
    assert annotation(VipeAnnotator(), clip, [0, 4]).exists()


def test_success_without_output_is_a_failed_run(install, clip):
    install("sys.exit()")
    with pytest.raises(RunError, match="wrote no pose"):
        VipeAnnotator().annotate(clip, [0, 4])


def test_a_hung_run_is_stopped(install, clip):
    install("time.sleep(60)")
    with pytest.raises(RunError, match=r"stopped after 0\.2 s"):
        VipeAnnotator(start_seconds=0.2, seconds_per_frame=0).annotate(clip, [0, 4])


def test_a_frame_without_a_camera_is_unsolved(install, clip):
    install(frames=[0, 1, 2])
    with pytest.raises(Unsolved, match="frame 4"):
        VipeAnnotator().annotate(clip, [0, 4])
