import os
import subprocess
import sys

import numpy as np
import pytest
from evo.core.sync import associate_trajectories
from evo.core.trajectory import PoseTrajectory3D
from scipy.spatial.transform import Rotation

from tests.worldreel.formats.vipe_output import random_path, write_vipe
from worldreel.errors import InputError
from worldreel.formats.pairs import read_pair
from worldreel.scene import Scene


def write_tum(path, stamps, seed=0):
    poses = random_path(len(stamps), seed)
    quaternions = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
    np.savetxt(path, np.column_stack([stamps, poses[:, :3, 3], quaternions]))
    return PoseTrajectory3D(poses_se3=list(poses), timestamps=np.array(stamps, float))


def write_scene(path, frames):
    Scene(np.array(frames), random_path(len(frames)), np.ones((len(frames), 2, 3))).save(path)
    return path


@pytest.mark.parametrize("counts", [(30, 90), (90, 30), (60, 60)])
def test_stamps_are_associated_as_by_evo(tmp_path, counts):
    rng, paths = np.random.default_rng(0), (tmp_path / "a.txt", tmp_path / "b.txt")
    written = [write_tum(path, np.sort(rng.random(n)), n) for path, n in zip(paths, counts, strict=True)]
    for ours, theirs in zip(read_pair(*paths), associate_trajectories(*written), strict=True):
        np.testing.assert_allclose(ours.camera_to_world, theirs.poses_se3, atol=1e-12)


def test_unrelated_clocks_are_refused(tmp_path):
    write_tum(tmp_path / "a.txt", [0, 1])
    write_tum(tmp_path / "b.txt", [100, 101])
    with pytest.raises(InputError, match="same clock"):
        read_pair(tmp_path / "a.txt", tmp_path / "b.txt")


def test_scenes_meet_on_the_predicted_frames(tmp_path):
    few, many = write_scene(tmp_path / "a.npz", [0, 4]), write_scene(tmp_path / "b.npz", range(6))
    reference = read_pair(few, many)[1]
    np.testing.assert_allclose(reference.camera_to_world, random_path(6)[[0, 4]], atol=1e-12)
    with pytest.raises(InputError, match=r"lacks 4 of the frames .* first being 1"):
        read_pair(many, few)


def test_text_meets_a_scene_row_for_row(tmp_path):
    np.savetxt(tmp_path / "kitti.txt", random_path(3)[:, :3].reshape(-1, 12))
    text, scene = read_pair(tmp_path / "kitti.txt", write_scene(tmp_path / "a.npz", [0, 4, 8]))
    assert text.frames.tolist() == scene.frames.tolist() == [0, 4, 8]
    assert text.depth is None and scene.depth is not None
    with pytest.raises(InputError, match=r"has 3 poses, but .* has 2"):
        read_pair(tmp_path / "kitti.txt", write_scene(tmp_path / "a.npz", [0, 4]))


def test_the_clip_in_a_vipe_folder_is_found(tmp_path):
    out, scene = tmp_path / "out", write_scene(tmp_path / "dog.npz", [0, 2])
    write_vipe(out, "cat", range(3))
    assert read_pair(scene, out)[1].depth[:, 0, 0].tolist() == [1, 3]
    write_vipe(out, "cow", range(3), depth=[[5]])
    with pytest.raises(InputError, match="holds 2 clips, and none is named 'dog'"):
        read_pair(scene, out)
    assert read_pair(scene, out / "pose" / "cow.npz")[1].depth.max() == 5
    write_vipe(out, "dog", range(3), depth=[[6]])
    assert read_pair(scene, out)[1].depth.max() == 6


def test_faults_on_both_sides_are_listed(tmp_path):
    with pytest.raises(InputError) as error:
        read_pair(tmp_path / "absent.txt", tmp_path)
    assert len(error.value.faults) == 2


def test_evo_neither_prints_nor_writes_to_the_home_folder(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    write_tum(tmp_path / "a.txt", [0, 1])
    code = "from worldreel.formats.pairs import Path, read_pair; read_pair(Path('a.txt'), Path('a.txt'))"
    environment = os.environ | {"HOME": str(home), "USERPROFILE": str(home)}
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert not list(home.iterdir())


def test_few_matched_stamps_are_refused_and_some_are_counted(tmp_path, capsys):
    write_tum(tmp_path / "seconds.txt", np.arange(49) / 30)
    write_tum(tmp_path / "frames.txt", np.arange(49))
    with pytest.raises(InputError, match="2 of 49 poses match"):
        read_pair(tmp_path / "frames.txt", tmp_path / "seconds.txt")
    write_tum(tmp_path / "late.txt", np.arange(40, 52) / 30)
    assert len(read_pair(tmp_path / "late.txt", tmp_path / "seconds.txt")[0].frames) == 9
    assert "9 of 12 poses match" in capsys.readouterr().err


def test_a_row_for_every_frame_meets_numbered_frames(tmp_path):
    np.save(tmp_path / "all.npy", random_path(9))
    reference = read_pair(write_scene(tmp_path / "a.npz", [0, 4, 8]), tmp_path / "all.npy")[1]
    np.testing.assert_allclose(reference.camera_to_world, random_path(9)[::4], atol=1e-12)
