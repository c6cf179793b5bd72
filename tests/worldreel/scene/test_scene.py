import numpy as np
import pytest

from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.plumbing import npz
from worldreel.scene import Scene


@pytest.fixture
def arrays():
    return procedural_sample(0, Format(9, 16, 24, 8), [0, 4, 8]).scene.arrays


def load(tmp_path, arrays):
    np.savez(tmp_path / "scene.npz", **arrays)
    return Scene.load(tmp_path / "scene.npz")


def test_round_trip(arrays, tmp_path):
    Scene(**arrays).save(tmp_path / "scene.npz")
    loaded = Scene.load(tmp_path / "scene.npz").arrays
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_allclose(loaded[name], array, atol=1e-12)


def test_rounded_rotations_are_made_exact(arrays, tmp_path):
    poses = load(tmp_path, arrays | {"camera_to_world": arrays["camera_to_world"].round(4)}).camera_to_world
    np.testing.assert_allclose(poses[:, :3, :3] @ poses[:, :3, :3].mT, [np.eye(3)] * 3, atol=1e-12)
    np.testing.assert_allclose(poses, arrays["camera_to_world"], atol=2e-4)


def in_frame_4(poses, change):
    poses = poses.copy()
    poses[1] = change(poses[1])
    return poses


@pytest.mark.parametrize(
    ("part", "damage", "message"),
    [
        (
            "camera_to_world",
            lambda a: in_frame_4(a, lambda pose: pose * (-1, 1, 1, 1)),
            "frame 4.*determinant -1",
        ),
        ("camera_to_world", lambda a: in_frame_4(a, np.transpose), "frame 4.*transposed"),
        ("camera_to_world", lambda a: in_frame_4(a, lambda pose: pose * (2, 2, 2, 1)), "frame 4.*scaled"),
        ("camera_to_world", lambda a: in_frame_4(a, lambda pose: pose * np.nan), "frame 4.*not finite"),
        ("intrinsics", lambda a: a.mT, "frame 0.*intrinsics"),
        ("depth", lambda a: a[:2], r"`depth` has shape \(2, 16, 24\)"),
        ("scene_flow", lambda a: a.transpose(0, 3, 1, 2), "`scene_flow` has shape"),
        ("frames", lambda a: a[::-1], "rise"),
        ("depth", lambda a: a.astype(object), "plain arrays"),
    ],
)
def test_faults_are_named(part, damage, message, arrays, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, arrays | {part: damage(arrays[part])})


def test_an_archive_past_the_limit_is_not_unpacked(arrays, tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path, arrays)
