import numpy as np
import pytest

from tests.support.mistakes import MAP_MISTAKES, POSE_MISTAKES
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions, parse_declarations
from worldreel.formats.reading import read_scene
from worldreel.media.format import Format
from worldreel.scene import Scene
from worldreel.scene.cameras import centred_pinhole

FORMAT = Format(3, 16, 24, 2)
MISTAKES = POSE_MISTAKES | MAP_MISTAKES


def test_the_text_is_canonical():
    conventions = Conventions.parse(" Depth-Unit=mm, OpenGL,w2c,,frame-step=4")
    assert str(conventions) == "world-to-camera,opengl,depth-unit=0.001,frame-step=4"
    assert Conventions.parse(str(conventions)) == conventions and not str(Conventions.parse(""))
    assert Conventions.parse("as-is").is_declared and not Conventions.parse("spread,camera=a").is_declared


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blender", "choose from camera-to-world"),
        ("w2c,c2w", "contradict"),
        ("spread,row-step=2", "contradict"),
        ("depth-unit=0", "write depth-unit=mm"),
        ("depth-unit=1e999", "write depth-unit=mm"),
        ("intrinsics=480", "HEIGHTxWIDTH"),
    ],
)
def test_wrong_words_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Conventions.parse(text)


def test_a_name_confines_words_to_one_input():
    parsed = parse_declarations(["w2c", "b:c2w,opengl", "reference:disparity"], ["a", "b", "reference"], "ab")
    assert [*map(str, parsed.values())] == ["world-to-camera", "camera-to-world,opengl", "disparity"]
    with pytest.raises(InputError, match="no input 'c'"):
        parse_declarations(["c:w2c"], "ab", "ab")


@pytest.mark.parametrize("words", MISTAKES)
def test_each_word_undoes_its_mistake(words):
    labels = procedural_sample(2, FORMAT).scene
    exact = Scene(labels.frames, labels.camera_to_world, labels.depth, labels.intrinsics)
    scene = read_scene(MISTAKES[words](exact, None), FORMAT, Conventions.parse(words))
    if words == "intrinsics=video":
        np.testing.assert_allclose(
            scene.intrinsics[0], centred_pinhole(exact.intrinsics[0, 0, 0] / 2, (8, 12))
        )
        return
    unit = 100 if words == "depth-unit=100" else 1
    scene.camera_to_world[:, :3, 3] /= unit
    for name, array in exact.arrays.items():
        np.testing.assert_allclose(scene.arrays[name] / (unit if name == "depth" else 1), array, 1e-5, 1e-9)


def test_words_describe_the_file_and_not_a_change(tmp_path):
    poses = procedural_sample(2, FORMAT).scene.camera_to_world
    for words, stored in ("world-to-camera", np.linalg.inv(poses)), ("camera-to-world", poses):
        scene = read_scene({"extrinsic": stored}, FORMAT, Conventions.parse(words))
        np.testing.assert_allclose(scene.camera_to_world, poses, atol=1e-12)
    (tmp_path / "a.txt").write_text("0 0 0 0 0.8 0 0.6 0\n")
    turned = read_scene(tmp_path / "a.txt", None, Conventions.parse("wxyz")).camera_to_world[0, :3, :3]
    np.testing.assert_allclose(turned, [[0.28, 0, 0.96], [0, 1, 0], [-0.96, 0, 0.28]], atol=1e-12)
