"""Catches and false alarms of the convention check.

WORLDREEL_PERF_RGBD names RGB-D sequences, and WORLDREEL_PERF_RE10K a folder with `videos/` and `poses/`.
"""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support.mistakes import MAP_FLAWS, MAP_MISTAKES, POSE_FLAWS, POSE_MISTAKES, suggestion
from worldreel.annotators.mistakes import evidence
from worldreel.baselines.generator import Request
from worldreel.baselines.worldreel_model import WorldReel
from worldreel.data.procedural.render import procedural_sample
from worldreel.formats.reading import open_geometry, read_scene
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.media.images import read_image
from worldreel.media.video import write_video
from worldreel.scene import Scene, geometry_frames
from worldreel.scene.cutting import in_first_camera

METHODS = int(os.environ.get("WORLDREEL_PERF_CLIPS", "4"))
FIRST_SEED = 8000  # These scenes played no part in choosing the thresholds.


@pytest.fixture(autouse=True)
def _match_each_pair_once(monkeypatch):
    """Every variant of a scene meets the same frames."""
    measure, known = evidence.match_frames, {}

    def remembered(first, second, rows):
        key = hash(first.tobytes()), hash(second.tobytes()), rows
        if key not in known:
            known[key] = measure(first, second, rows)
        return known[key]

    monkeypatch.setattr(evidence, "match_frames", remembered)


def pair(folder, video, scene):
    path = folder / f"{len(list(folder.iterdir()))}.mp4"
    write_video(path, video, 8)
    return Clip.open(path), Scene(scene.frames, scene.camera_to_world, scene.depth, scene.intrinsics)


def procedural(folder, format, clips):
    seeds = range(FIRST_SEED, FIRST_SEED + METHODS * clips)
    samples = (procedural_sample(seed, format, geometry_frames(format.frames)) for seed in seeds)
    pairs = [pair(folder, sample.video, sample.scene) for sample in samples]
    return [pairs[start : start + clips] for start in range(0, len(pairs), clips)]


def sensor(folder):
    """Each sequence in runs of 17 frames, in the sensor's world and in the first camera's."""
    methods = []
    for sequence in filter(None, os.environ.get("WORLDREEL_PERF_RGBD", "").split(os.pathsep)):
        images, scene = open_geometry(sequence).images, read_scene(sequence)
        for start in range(0, max(len(scene.frames) - 16, 1), 8)[:METHODS]:
            part = scene.on_frames(frames := scene.frames[start : start + 17])
            video = [read_image(images[frame]) for frame in frames]
            clip, part = pair(folder, video, replace(part, frames=np.arange(len(frames))))
            methods += [[(clip, part)], [(clip, in_first_camera(part))]]
    return methods


def realestate(folder):
    root = os.environ.get("WORLDREEL_PERF_RE10K")
    clips = [Clip.open(path) for path in sorted(Path(root, "videos").iterdir())] if root else []
    pairs = [(clip, read_scene(Path(root, "poses", f"{clip.path.stem}.txt"), clip.stored)) for clip in clips]
    return [[(clip, world)] for clip, scene in pairs for world in (scene, in_first_camera(scene))]


SOURCES = {
    "procedural, 3 clips of 17x128x192": lambda folder: procedural(folder, Format(17, 128, 192, 8), 3),
    "procedural, 3 clips of 9x64x96": lambda folder: procedural(folder, Format(9, 64, 96, 8), 3),
    "procedural, 1 clip of 17x128x192": lambda folder: procedural(folder, Format(17, 128, 192, 8), 1),
    "depth sensor, 1 clip": sensor,
    "RealEstate10K, 1 clip": realestate,
}


@pytest.mark.parametrize("source", SOURCES)
def test_catches_and_false_alarms(source, tmp_path, once, report):
    if not (methods := SOURCES[source](tmp_path)):
        pytest.skip("its environment variable is not set")
    rng, has_depth = np.random.default_rng(0), methods[0][0][1].depth is not None
    mistakes = POSE_MISTAKES | (MAP_MISTAKES if has_depth else {})
    flaws = POSE_FLAWS | (MAP_FLAWS if has_depth else {})

    def verdicts(changes):
        return [
            (name, suggestion([(clip, change(scene, rng)) for clip, scene in pairs]))
            for name, change in changes.items()
            for pairs in methods
        ]

    _, (wrong, bad) = once(lambda: (verdicts(mistakes), verdicts(flaws)))
    for index, pairs in enumerate(methods):  # A frozen video, and a scene that belongs to another video.
        frozen = [pair(tmp_path, [next(clip.frames())] * clip.stored.frames, scene) for clip, scene in pairs]
        bad.append(("claimed motion", suggestion(frozen)))
        others = [(clip, scene) for (clip, _), (_, scene) in zip(pairs, methods[index - 2], strict=True)]
        if all(scene.frames[-1] < clip.stored.frames for clip, scene in others):
            bad.append(("another video's scene", suggestion(others)))
    misses = Counter(f"{name} as {words}" for name, words in wrong if words != name)
    alarms = Counter(f"{name} as {words}" for name, words in bad if words)
    report(
        f"Convention check, {source}: of {len(wrong)} mistakes,",
        f"{sum(bool(words) for _, words in wrong)} stopped",
        f"and {len(wrong) - misses.total()} named exactly {dict(misses)};",
        f"{alarms.total()} false alarms in {len(bad)} {dict(alarms)}",
    )


def test_nano_is_never_stopped(tmp_path, once, report):
    model = WorldReel()
    samples = [procedural_sample(FIRST_SEED + seed, model.format, [0]) for seed in range(3 * METHODS)]
    requests = [Request(sample.video[0], sample.caption, seed) for seed, sample in enumerate(samples)]
    pairs = [pair(tmp_path, made.video, made.scene) for made in model.generate_all(requests)]
    methods = [[one] for one in pairs] + [pairs[start : start + 3] for start in range(0, len(pairs), 3)]
    _, verdicts = once(lambda: [suggestion(method) for method in methods])
    report(f"Convention check, nano: {sum(map(bool, verdicts))} false alarms in {len(verdicts)}")
    assert not any(verdicts)
