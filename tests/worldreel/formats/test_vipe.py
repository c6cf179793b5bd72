import numpy as np
import pytest

from tests.worldreel.formats.vipe_output import write_vipe
from worldreel.errors import InputError
from worldreel.formats.vipe import read_vipe, read_vipe_instances, vipe_files, vipe_names
from worldreel.scene.cameras import from_first_camera, pinhole


def test_frames_are_joined_by_number_and_rebased(tmp_path):
    cameras = write_vipe(tmp_path, "a.b", [0, 2, 3, 7])
    scene = read_vipe(tmp_path, "a.b", [2, 7])
    np.testing.assert_allclose(scene.camera_to_world, from_first_camera(cameras[[1, 3]]), atol=1e-6)
    np.testing.assert_array_equal(scene.intrinsics[1], pinhole(10, 11, 6, 4))
    assert scene.depth[:, 0, 0].tolist() == [3, 8]
    assert scene.dynamic_mask is None
    assert read_vipe(tmp_path, "a.b").frames.tolist() == [0, 2, 3, 7]
    with pytest.raises(InputError, match="lacks frame 1"):
        read_vipe(tmp_path, "a.b", [0, 1])


def test_invalid_saturated_and_sky_depth_is_unknown(tmp_path):
    write_vipe(
        tmp_path,
        "a",
        [0],
        depth=[[0.5, 0, -1, np.nan], [1000, np.inf, 7, 9]],
        instances=[[0] * 4, [0, 0, 1, 2]],
    )
    scene = read_vipe(tmp_path, "a")
    np.testing.assert_array_equal(scene.depth[0], [[0.5, *[np.nan] * 3], [np.nan, np.nan, 7, np.nan]])
    assert np.argwhere(scene.dynamic_mask[0]).tolist() == [[1, 2]]
    assert read_vipe_instances(tmp_path, "a")[0, 1].tolist() == [0, 0, 1, 0]


def test_masks_need_their_phrases(tmp_path):
    write_vipe(tmp_path, "a", [0], instances=np.ones((8, 12)))
    vipe_files(tmp_path, "a").phrases.unlink()
    with pytest.raises(InputError, match="sky cannot be told"):
        read_vipe(tmp_path, "a")


def test_other_camera_models_are_refused(tmp_path):
    write_vipe(tmp_path, "a", [0])
    files = vipe_files(tmp_path, "a")
    files.camera_types.write_text("0: MEI\n")
    with pytest.raises(InputError, match="the camera is MEI"):
        read_vipe(tmp_path, "a")
    files.camera_types.unlink()
    assert read_vipe(tmp_path, "a").intrinsics is not None
    np.savez(files.intrinsics, data=np.ones((1, 5)), inds=[0])
    with pytest.raises(InputError, match="not a pinhole"):
        read_vipe(tmp_path, "a")


def test_pickles_are_refused(tmp_path):
    write_vipe(tmp_path, "a", [0])
    np.savez(vipe_files(tmp_path, "a").pose, data=np.array([{}]), inds=[0])
    with pytest.raises(InputError, match="plain arrays"):
        read_vipe(tmp_path, "a")


def test_names(tmp_path):
    assert vipe_names(tmp_path) == []
    for name in "b", "a", "._a":
        write_vipe(tmp_path, name, [0])
    assert vipe_names(tmp_path) == ["a", "b"]
