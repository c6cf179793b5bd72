"""A procedural scene, for tests to write in each set's own encoding with no code of the readers'."""

from dataclasses import dataclass

import cv2
import numpy as np
import OpenEXR
import pytest
from scipy.spatial.transform import Rotation

from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.scene.cameras import back_project

FORMAT = Format(6, 72, 128, 8.0)


@dataclass
class Truth:
    video: np.ndarray
    depth: np.ndarray
    instances: np.ndarray
    intrinsics: np.ndarray
    poses: np.ndarray  # Camera to world, in a world that is not the first camera's.

    @property
    def corner_intrinsics(self):
        """With the first pixel's centre at (0.5, 0.5)."""
        return self.intrinsics + np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])

    @staticmethod
    def write(path, image):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".exr":
            OpenEXR.File({"type": OpenEXR.scanlineimage}, image).write(str(path))
        else:
            assert cv2.imwrite(str(path), image[..., ::-1] if image.ndim == 3 else image)

    def read_back(self, shot, depth_tolerance, colour_tolerance=0):
        """Read all but the first frame, which tests the change of world too, and compare."""
        (window,) = shot.windows(Format(5, *FORMAT.size, shot.first_window(shot.stored).format.fps), 9)
        window = type(window)(window.source_frame(1), window.step, window.crop, window.format)
        sample = shot.read(window)
        scene = sample.scene
        poses = np.linalg.inv(self.poses[1]) @ self.poses[1:]
        np.testing.assert_allclose(scene.camera_to_world, poses, atol=1e-4)
        np.testing.assert_allclose(scene.intrinsics, self.intrinsics[1:], atol=1e-3)
        np.testing.assert_allclose(scene.depth, self.depth[1:], atol=depth_tolerance)
        points = back_project(scene.depth[-1], scene.intrinsics[-1], scene.camera_to_world[-1])
        exact = back_project(self.depth[-1], self.intrinsics[-1], poses[-1])
        np.testing.assert_allclose(points, exact, atol=2 * depth_tolerance + 1e-3)
        np.testing.assert_array_equal(scene.dynamic_mask, self.instances[1:] > 0)
        assert np.abs(sample.video.astype(int) - self.video[1:]).mean() <= colour_tolerance
        return sample

    def has_same_instances(self, sample):
        pairs = set(zip(sample.instances.ravel(), self.instances[1:].ravel(), strict=True))
        return len(pairs) == len(np.unique(sample.instances)) == len(np.unique(self.instances[1:])) > 2


@pytest.fixture(scope="session")
def truth():
    sample = procedural_sample(3, FORMAT)
    world = np.eye(4)
    world[:3, :3], world[:3, 3] = Rotation.from_rotvec([0.3, -0.9, 0.4]).as_matrix(), (1, -2, 3)
    scene = sample.scene
    return Truth(sample.video, scene.depth, sample.instances, scene.intrinsics, world @ scene.camera_to_world)
