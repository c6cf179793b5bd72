import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.outside import point_maps
from tests.support.records import numbers
from worldreel.baselines.four_dnex.registration import fit_scene
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import RunError
from worldreel.media.format import Format
from worldreel.metrics.geometry.scores import reference_scores
from worldreel.scene import geometry_frames
from worldreel.scene.cameras import from_first_camera


def fitted(seed, noise=0):
    exact = procedural_sample(seed, Format(17, 64, 96, 8), geometry_frames(17)).scene
    points = point_maps(exact)
    found = fit_scene(points + np.random.default_rng(0).normal(0, noise, points.shape), exact.frames)
    turns = [
        Rotation.from_matrix(from_first_camera(scene.camera_to_world)[:, :3, :3]) for scene in (found, exact)
    ]
    return np.degrees((turns[0].inv() * turns[1]).magnitude()).max(), numbers(reference_scores(found, exact))


@pytest.mark.parametrize("seed", range(6))
def test_exact_point_maps_give_their_cameras_and_depth(seed):
    degrees, scores = fitted(seed)
    assert degrees < 0.5 and scores["depth_log_rmse"] < 0.01 and scores["ate_anchored"] < 0.005


def test_noisy_maps_still_give_the_cameras():
    assert fitted(1, noise=0.002)[0] < 1


def test_maps_that_no_camera_sees_are_an_error():
    for value in (0.5, np.nan):
        with pytest.raises(RunError):
            fit_scene(np.full((2, 32, 48, 3), value), np.arange(2))
