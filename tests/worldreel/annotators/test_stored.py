import numpy as np
import pytest

from tests.worldreel.formats.vipe_output import random_path, write_vipe
from worldreel.annotators.stored import StoredAnnotator
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.scene import Scene
from worldreel.scene.cameras import back_project, pinhole


def write_scene(path, depth=1.0, count=6):
    cameras, intrinsics = random_path(count), pinhole(10, 10, [5.5] * count, 3.5)
    depths = np.full((count, 8, 12), depth, np.float32)
    points = np.stack([back_project(*parts) for parts in zip(depths, intrinsics, cameras, strict=True)])
    forward = np.broadcast_to(cameras[0, :3, 2], points.shape)
    Scene(np.arange(count), cameras, depths, intrinsics, points, forward).save(path)


def test_a_methods_own_folder_comes_first(tmp_path, clip):
    annotator = StoredAnnotator(tmp_path / "done")
    write_scene(tmp_path / "done" / "dog.v2.npz", depth=9)
    shared_key = annotator.key(clip)
    assert annotator.annotate(clip, [0, 4]).depth.max() == 9
    write_vipe(tmp_path / "done" / "ours", "dog.v2", range(6))
    assert annotator.annotate(clip, [0, 4]).depth[:, 0, 0].tolist() == [1, 5]
    assert annotator.key(clip) != shared_key


def test_a_methods_claim_is_not_taken_for_its_reference(tmp_path, clip):
    write_scene(clip.path.parent / "dog.v2.npz")
    with pytest.raises(InputError, match="has no annotation"):
        StoredAnnotator(tmp_path / "videos").key(clip)


def test_the_key_follows_the_files(tmp_path, clip):
    keys = set()
    for depth in 1, 2:
        write_vipe(tmp_path, "dog.v2", range(6), depth=[[depth]])
        keys.add(StoredAnnotator(tmp_path).key(clip))
    assert len(keys) == 2


def test_points_and_flow_move_into_the_first_cameras_world(tmp_path, clip):
    write_scene(tmp_path / "dog.v2.npz")
    scene = StoredAnnotator(tmp_path).annotate(clip, [0, 4])
    np.testing.assert_allclose(scene.camera_to_world[0], np.eye(4), atol=1e-12)
    np.testing.assert_allclose(scene.points[0, ..., 2], 1, atol=1e-5)
    np.testing.assert_allclose(scene.scene_flow[1, 0, 0], (0, 0, 1), atol=1e-6)


def test_a_window_takes_its_frames_and_crop(tmp_path, clip):
    write_scene(tmp_path / "dog.v2.npz")
    annotator = StoredAnnotator(tmp_path)
    scene, whole = (
        annotator.annotate(clip.fitted(Format(3, 32, 32, 4)), [0, 2]),
        annotator.annotate(clip, [0, 4]),
    )
    assert scene.frames.tolist() == [0, 2] and scene.scene_flow is None
    np.testing.assert_allclose(scene.points, whole.points[:, :, 2:10], atol=1e-6)
    rebuilt = back_project(scene.depth[1], scene.intrinsics[1], scene.camera_to_world[1])
    np.testing.assert_allclose(rebuilt, scene.points[1], atol=1e-5)


@pytest.mark.parametrize(("count", "message"), [(3, "lacks frame 4"), (9, "made from another video")])
def test_an_annotation_of_another_length_is_refused(tmp_path, clip, count, message):
    write_scene(tmp_path / "dog.v2.npz", count=count)
    with pytest.raises(InputError, match=message):
        StoredAnnotator(tmp_path).annotate(clip, [0, 4])
