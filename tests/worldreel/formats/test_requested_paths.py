import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.formats.requested_paths import read_requested_path, write_requested_path
from worldreel.scene.cameras import pose_matrix

SIZE = (256, 384)


def arc(count):
    """A camera that turns right by 60 degrees while it moves forward by 2."""
    shares = np.linspace(0, 1, count)[:, None]
    turns = Rotation.from_rotvec(shares * (0, 60, 0), degrees=True)
    return pose_matrix(turns.as_matrix(), shares * (0, 0, 2))


def write(tmp_path, poses, stamps=114514, lens=(0.5, 0.5)):
    rows = np.c_[np.broadcast_to(stamps, len(poses)), [[*lens, 0.5, 0.5, 0, 0]] * len(poses)]
    table = np.c_[rows, np.linalg.inv(poses)[:, :3].reshape(-1, 12)]
    np.savetxt(tmp_path / "path.txt", table, header="https://example.org", comments="")
    return tmp_path / "path.txt"


@pytest.mark.parametrize("rows", [2, 8, 16, 150])
@pytest.mark.parametrize("world", [np.eye(4), np.diag([-1, 1, 1, 1]) @ arc(2)[1]], ids=["plain", "mirrored"])
def test_a_drawn_path_is_spread_over_the_clip(tmp_path, rows, world):
    requested = read_requested_path(write(tmp_path, world @ arc(rows)), 16, SIZE)
    np.testing.assert_allclose(requested.camera_to_world, arc(16), atol=1e-9)
    assert requested.focal == pytest.approx(0.5)


def test_one_mirrored_row_is_refused(tmp_path):
    poses = arc(4)
    poses[2, 0] *= -1
    with pytest.raises(InputError, match=r"line 4: .*determinant -1"):
        read_requested_path(write(tmp_path, poses), 4, SIZE)


def test_a_longer_recording_is_ambiguous(tmp_path):
    path = write(tmp_path, arc(9), 33367 * np.arange(9))
    with pytest.raises(InputError, match=r"9 rows for a video of 3 frames.*row-step=1.*spread"):
        read_requested_path(path, 3, SIZE)
    for words, rows in ("row-step=1", [0, 1, 2]), ("row-step=3", [0, 3, 6]), ("spread", [0, 4, 8]):
        poses = read_requested_path(path, 3, SIZE, Conventions.parse(words)).camera_to_world
        np.testing.assert_allclose(poses, arc(9)[rows], atol=1e-9)
    with pytest.raises(InputError, match=r"from frame 0 to 1\.6, but the clip has frames 0 to 2"):
        read_requested_path(path, 3, SIZE, Conventions.parse("row-step=5"))


def test_fewer_rows_keep_their_timing(tmp_path):
    path = write(tmp_path, arc(5)[[0, 1, 4]], [100, 200, 500])
    np.testing.assert_allclose(read_requested_path(path, 5, SIZE).camera_to_world, arc(5), atol=1e-9)


def test_the_focal_length_follows_the_frames_and_survives_writing(tmp_path):
    path = write(tmp_path, arc(5), lens=(0.45, 0.8))
    cropped = read_requested_path(path, 5, SIZE, Conventions.parse("centre-crop"))
    assert (cropped.focal, cropped.vertical_focal) == pytest.approx((0.8 * 256 / 384, 0.8), 1e-3)
    requested = read_requested_path(path, 5, SIZE, Conventions.parse("intrinsics=normalised"))
    write_requested_path(tmp_path / "again.txt", requested, SIZE, 8)
    again = read_requested_path(tmp_path / "again.txt", 5, SIZE)
    np.testing.assert_allclose(again.camera_to_world, arc(5), atol=1e-8)
    assert (again.focal, again.vertical_focal) == pytest.approx((0.45, 0.8))


def test_poses_in_memory_have_no_focal_length():
    requested = read_requested_path(arc(4)[:, :3].tolist(), 4, SIZE)
    np.testing.assert_allclose(requested.camera_to_world, arc(4), atol=1e-12)
    assert requested.focal is None
    with pytest.raises(InputError, match="holds no camera poses"):
        read_requested_path({"depth": np.ones((4, 2, 2))}, 4, SIZE)
