"""Time and accuracy of the `bundle` annotator, on scenes that played no part in choosing its settings."""

import os

import numpy as np
import pytest

from tests.worldreel.annotators.accuracy import accuracy
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.clip import Clip
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.media.video import write_video
from worldreel.scene import Scene, geometry_frames

SEEDS = range(1000, 1000 + int(os.environ.get("WORLDREEL_PERF_CLIPS", "1")))
JUDGED = ("frames", "camera_to_world", "intrinsics", "depth", "dynamic_mask")


@pytest.mark.parametrize("format", [PAPER_FORMAT, Format(17, 64, 96, 8)], ids=str)
def test_bundle(benchmark, format, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLDREEL_CACHE", str(tmp_path))
    frames, seeds, truths, scenes = geometry_frames(format.frames), iter(SEEDS), [], []

    def next_clip():
        sample = procedural_sample(next(seeds), format, frames)
        write_video(tmp_path / "clip.mp4", sample.video, format.fps)
        truths.append(Scene(**{name: sample.scene.arrays[name] for name in JUDGED}))
        return (Clip.open(tmp_path / "clip.mp4"),), {}

    def annotate(clip):
        scenes.append(BundleAnnotator().annotate(clip, frames))

    benchmark.pedantic(annotate, setup=next_clip, rounds=len(SEEDS))
    results = [accuracy(*pair) for pair in zip(scenes, truths, strict=True)]
    median = {}
    for name in results[0]:
        low, median[name], high = np.quantile([result[name] for result in results], (0, 0.5, 1)).tolist()
        benchmark.extra_info[name] = {"min": low, "median": median[name], "max": high}
    assert median["delta"] > 90 and median["kept"] > 50
    assert median["ate"] < 1 or format != PAPER_FORMAT
