from dataclasses import replace

import numpy as np
import pytest

from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Crop, Format, Window
from worldreel.scene import Scene
from worldreel.scene.cameras import back_project
from worldreel.scene.cutting import coverage_of, cut_to_window, on_common_part, slice_maps

SIZE = (32, 48)


@pytest.fixture(scope="module")
def scene():
    return procedural_sample(0, Format(9, *SIZE, 8), [0, 4, 8]).scene


def covering(scene, crop):
    return replace(slice_maps(scene, crop), coverage=coverage_of(crop, SIZE))


def test_a_window_crops_and_retimes(scene):
    cut = cut_to_window(scene, Window(2, 2, Crop(0, 16, 64, 64), Format(4, 20, 20, 4)), (64, 96))
    assert cut.frames.tolist() == [1, 3] and cut.scene_flow is None and cut.coverage is None
    np.testing.assert_array_equal(cut.points, scene.points[1:, :, 8:40])
    rebuilt = back_project(cut.depth[1], cut.intrinsics[1], cut.camera_to_world[1])
    np.testing.assert_allclose(rebuilt, cut.points[1], atol=1e-4)
    assert cut_to_window(scene, Window(1, 2, Crop(0, 0, *SIZE), Format(4, *SIZE, 4)), SIZE) is None


def test_coverage_is_restated_in_the_window(scene):
    window = Window(0, 1, Crop(0, 8, 32, 32), Format(9, 32, 32, 8))
    cut = cut_to_window(covering(scene, Crop(8, 0, 16, 32)), window, SIZE)
    np.testing.assert_allclose(cut.coverage, (0.25, 0, 0.75, 0.75))
    np.testing.assert_array_equal(cut.depth, scene.depth[:, 8:24, 8:32])


def test_intrinsics_without_maps_follow_the_frames(scene):
    cameras = Scene(scene.frames, scene.camera_to_world, intrinsics=scene.intrinsics)
    cut = cut_to_window(cameras, Window(0, 1, Crop(0, 8, 32, 32), Format(9, 16, 16, 8)), SIZE)
    np.testing.assert_allclose(cut.intrinsics[0, 0], (scene.intrinsics[0, 0, 0] / 2, 0, 7.5))


def test_two_scenes_meet_on_their_overlap(scene):
    first, second = on_common_part(covering(scene, Crop(4, 0, 20, 40)), covering(scene, Crop(0, 8, 16, 40)))
    np.testing.assert_array_equal(first.depth, scene.depth[:, 4:16, 8:40])
    for name, array in first.arrays.items():
        np.testing.assert_allclose(second.arrays[name], array)
    with pytest.raises(InputError, match="do not overlap"):
        on_common_part(covering(scene, Crop(0, 0, 8, 8)), covering(scene, Crop(8, 8, 8, 8)))


def test_coverage_is_stored_and_checked(scene, tmp_path):
    covering(scene, Crop(8, 0, 16, 48)).on_frames([4]).save(tmp_path / "a.npz")
    assert Scene.load(tmp_path / "a.npz", ["depth"]).coverage.tolist() == [0.25, 0, 0.75, 1]
    with pytest.raises(InputError, match="fractions of the frame"):
        Scene.checked("a", scene.arrays | {"coverage": np.array([8, 0, 24, 48])})
