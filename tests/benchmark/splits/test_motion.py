from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.benchmark.splits.motion import nearest_point_motion, scene_flow_motion
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.scene import Scene
from worldreel.scene.cameras import centred_pinhole, pose_matrix


def wall(depths, poses, moving):
    """A wall 4 away. The top quarter of the view is a panel at each of `depths`."""
    depth, mask = np.full((2, 16, 16), 4, np.float32), np.zeros((2, 16, 16), bool)
    depth[:, :4], mask[:, :4] = np.reshape(depths, (2, 1, 1)), moving
    return Scene(
        np.arange(2), poses, depth, np.stack([centred_pinhole(1e4, (16, 16))] * 2), dynamic_mask=mask
    )


def test_camera_motion_is_median_depths_plus_radians():
    poses = pose_matrix(Rotation.from_rotvec([(0, 0, 0), (0, 0.3, 0)]).as_matrix(), [(1, 0, 0), (1, 2, 0)])
    motion = nearest_point_motion(wall((4, 4), poses, moving=False))
    assert (motion.camera, motion.objects) == (0.8, 0)


def test_object_motion_is_the_root_mean_square_over_pixels():
    motion = nearest_point_motion(wall((3, 2), np.stack([np.eye(4)] * 2), moving=True))
    assert (motion.camera, motion.objects, motion.formula) == (0, 0.125, "nearest-point")


@pytest.mark.parametrize("measure", [nearest_point_motion, scene_flow_motion])
def test_scale_changes_nothing(measure):
    scene = procedural_sample(0, Format(4, 32, 48, 2)).scene
    poses = pose_matrix(scene.camera_to_world[:, :3, :3], scene.camera_to_world[:, :3, 3] * 1000)
    large = replace(
        scene, camera_to_world=poses, depth=scene.depth * 1000, scene_flow=scene.scene_flow * 1000
    )
    assert measure(scene).objects > 0.01
    assert measure(large).total == pytest.approx(measure(scene).total, abs=2e-5)


def test_movers_without_depth_still_count_and_are_flagged():
    scene = procedural_sample(0, Format(4, 32, 48, 2)).scene
    motion = nearest_point_motion(replace(scene, depth=np.where(scene.dynamic_mask, np.nan, scene.depth)))
    assert motion.formula == "nearest-point-filled"
    assert motion.objects > 0.01
    assert nearest_point_motion(replace(scene, dynamic_mask=None)).objects is None
