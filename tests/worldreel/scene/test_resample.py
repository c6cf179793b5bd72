import numpy as np
import pytest

from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Crop, Format, Window
from worldreel.scene.cameras import back_project, pixel_grid, project
from worldreel.scene.resample import Resampler, sample_depth


@pytest.mark.parametrize("source_size", [(96, 160), (192, 320)], ids=["full maps", "half-size maps"])
@pytest.mark.parametrize("size", [(40, 50), (150, 120)])
def test_flow_depth_and_intrinsics_still_agree(source_size, size):
    exact = procedural_sample(1, Format(2, 96, 160, 8)).scene
    scene = Resampler(source_size, Window(0, 1, Crop(11, 30, 80, 110), Format(2, *size, 8))).scene(exact)
    points = back_project(scene.depth[0], scene.intrinsics[0], scene.camera_to_world[0])
    moved = project(points + scene.scene_flow[0], scene.intrinsics[1], scene.camera_to_world[1])[0]
    error = np.linalg.norm(moved - pixel_grid(*size) - scene.optical_flow[0], axis=-1)
    assert np.abs(scene.optical_flow).mean() > 0.2
    assert np.quantile(error, 0.9) < 0.02


def test_a_plain_crop_is_a_slice():
    exact = procedural_sample(1, Format(1, 48, 64, 8)).scene
    scene = Resampler((48, 64), Window(0, 1, Crop(4, 10, 30, 40), Format(1, 30, 40, 8))).scene(exact)
    np.testing.assert_allclose(scene.depth, exact.depth[:, 4:34, 10:50], rtol=1e-6)
    np.testing.assert_array_equal(scene.dynamic_mask, exact.dynamic_mask[:, 4:34, 10:50])
    np.testing.assert_allclose(scene.intrinsics[0, :2, 2], exact.intrinsics[0, :2, 2] - (10, 4))


def test_depth_is_not_blended_across_edges_or_holes():
    depth = np.tile(np.float32([1, 1, 9, 9, 0, 0]), (2, 1))
    pixels = np.float32([[(1.4, 0), (1.6, 0), (3.4, 0), (3.6, 0)]])
    np.testing.assert_allclose(sample_depth(depth, pixels), [[1, 9, 9, np.nan]], rtol=1e-6)
