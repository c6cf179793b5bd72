from dataclasses import replace

import numpy as np
import pytest

from tests.support.mistakes import MAP_FLAWS, MAP_MISTAKES, POSE_FLAWS, POSE_MISTAKES, suggestion
from worldreel.annotators.mistakes.check import check_conventions
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.media.video import write_video
from worldreel.scene import Scene

MISTAKES, FLAWS = POSE_MISTAKES | MAP_MISTAKES, POSE_FLAWS | MAP_FLAWS


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("clips"), []
    for seed in 1000, 1001, 1002:
        sample = procedural_sample(seed, Format(9, 64, 96, 8), [0, 4, 8])
        write_video(folder / f"{seed}.mp4", sample.video, 8, lossless=True)
        labels = sample.scene
        scene = Scene(labels.frames, labels.camera_to_world, labels.depth, labels.intrinsics)
        pairs.append((Clip.open(folder / f"{seed}.mp4"), scene))
    return pairs


def changed(pairs, change):
    rng = np.random.default_rng(0)
    return [(clip, change(scene, rng)) for clip, scene in pairs]


@pytest.mark.parametrize("words", MISTAKES)
def test_each_mistake_is_named(pairs, words):
    assert suggestion(changed(pairs, MISTAKES[words])) == words


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_bad_model_is_let_through(pairs, flaw):
    assert suggestion(changed(pairs, FLAWS[flaw])) is None


def test_a_frozen_video_blames_no_convention(pairs, tmp_path):
    clip, scene = pairs[0]
    write_video(tmp_path / "frozen.mp4", [next(clip.frames())] * 9, 8)
    assert suggestion([(Clip.open(tmp_path / "frozen.mp4"), scene)]) is None


def test_two_mistakes_are_named_together(pairs):
    both = changed(changed(pairs, MISTAKES["intrinsics=normalised"]), MISTAKES["opengl"])
    assert suggestion(both) == "opengl,intrinsics=normalised"


def test_the_option_is_in_the_terms_of_the_files_format(pairs):
    def as_vggt(scene, _):  # Camera-to-world poses under VGGT's name for the opposite.
        parts = {"extrinsic": scene.camera_to_world, "intrinsic": scene.intrinsics, "depth": scene.depth}
        return parts | {"frames": scene.frames}

    with pytest.raises(InputError, match=r"not world-to-camera \(.*\d+%.*ours:camera-to-world .*ours:as-is"):
        check_conventions("ours", changed(pairs, as_vggt), scope="ours")


def test_a_declaration_is_believed(pairs):
    assert check_conventions("ours", changed(pairs, MISTAKES["opengl"]), Conventions.parse("as-is")) == []


def test_a_steady_slide_cannot_be_told_from_its_reverse(pairs, tmp_path):
    clip, scene = pairs[0]
    image, poses = next(clip.frames()), np.tile(np.eye(4), (3, 1, 1))
    write_video(tmp_path / "slide.mp4", [np.roll(image, -2 * frame, axis=1) for frame in range(9)], 8)
    poses[:, 0, 3] = -2 * scene.frames / scene.intrinsics[0, 0, 0]
    slide = replace(scene, camera_to_world=poses, depth=np.ones_like(scene.depth))
    [note] = check_conventions("ours", [(Clip.open(tmp_path / "slide.mp4"), slide)])
    assert "path is reversed, or the poses are world-to-camera" in note
