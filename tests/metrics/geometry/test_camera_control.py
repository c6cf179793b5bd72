import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from worldreel.metrics.geometry.camera_control import control_errors, normalised, worst_errors
from worldreel.metrics.geometry.revisits import revisits
from worldreel.scene.cameras import pose_matrix


def path(degrees, centres):
    turns = Rotation.from_euler("y", np.array(degrees)[:, None], degrees=True)
    return pose_matrix(turns.as_matrix(), np.array(centres, float))


def random_path(rng, frames=6):
    return pose_matrix(Rotation.random(frames, rng=rng).as_matrix(), rng.normal(size=(frames, 3)))


def test_cami2v_values_of_a_worked_example():
    requested = path([0, 10, 20], [(0, 0, 0), (0, 0, 1), (0, 0, 2)])
    estimated = path([0, 5, 30], [(0, 0, 0), (0, 0, 1), (3, 0, 4)])
    assert control_errors(normalised(estimated), normalised(requested)) == pytest.approx(
        {
            "rot_err": 0.261799,
            "trans_err": 0.932456,
            "cam_mc": 1.003178,
            "camera_rotation_error": 5,
            "camera_translation_error": 0.932456 / 3,
        },
        abs=1e-6,
    )


@given(st.integers(0, 2**32))
def test_no_path_is_worse_than_an_unsolved_one_and_the_world_frame_plays_no_part(seed):
    rng = np.random.default_rng(seed)
    first, second = random_path(rng), random_path(rng)
    errors, worst = control_errors(normalised(first), normalised(second)), worst_errors(6)
    assert all(errors[name] <= worst[name] for name in worst)
    assert control_errors(normalised(random_path(rng, 1) @ first), normalised(second)) == pytest.approx(
        errors
    )


@pytest.mark.parametrize("degrees", [[0] * 8, range(0, 40, 5)])
def test_jitter_is_not_scaled_up_where_the_request_stays_in_place(degrees):
    jitter = np.random.default_rng(0).normal(0, 1e-4, (8, 3))
    requested = normalised(path(degrees, np.zeros((8, 3))))
    assert control_errors(normalised(path(degrees, jitter), 1.0), requested)["trans_err"] == 0
    drifting = normalised(path(degrees, np.linspace(0, 0.3, 8)[:, None] * [1, 0, 0]), 1.0)
    assert control_errors(drifting, requested)["camera_translation_error"] == pytest.approx(0.5)


def test_only_a_view_that_was_left_can_be_revisited():
    assert revisits(path([0, 10, 20, 10, 0], np.zeros((5, 3)))) == {3: 1, 4: 0}
    assert revisits(path([0, 0, 0, 10, 20], np.zeros((5, 3)))) == {}
