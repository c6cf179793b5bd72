from dataclasses import replace

import numpy as np
import pytest
from evo.core import metrics as evo
from evo.core.trajectory import PosePath3D
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.support.records import numbers
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.metrics.geometry.depth import depth_errors, median
from worldreel.metrics.geometry.scores import internal_scores, label_scores, path_scores, reference_scores
from worldreel.metrics.geometry.trajectory import pose_errors, scaled
from worldreel.scene import Scene
from worldreel.scene.cameras import pose_matrix

TIME = np.linspace(0, 1, 13)
STILL, LINE = np.zeros((13, 3)), np.outer(TIME, (0, 0, 1))
ARC = np.stack([np.sin(2 * TIME), 0.2 * TIME**2, 1 - np.cos(2 * TIME)], axis=1)
DEPTH = np.random.default_rng(0).uniform(1, 3, (13, 6, 8)).astype(np.float32)
seeds = st.integers(0, 10**6)


def scene(centres, degrees=0, depth=DEPTH):
    turns = Rotation.from_rotvec(np.outer(TIME, (0, degrees, 0)), degrees=True).as_matrix()
    return Scene(4 * np.arange(13), pose_matrix(turns, centres), depth)


def random_path(rng):
    return pose_matrix(Rotation.random(13, rng).as_matrix(), rng.normal(size=(13, 3)).cumsum(axis=0))


@given(seeds)
def test_pose_errors_are_evos_after_its_own_alignment(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = random_path(rng), random_path(rng)
    estimate, reference = PosePath3D(poses_se3=list(ours)), PosePath3D(poses_se3=list(theirs))
    estimate.align(reference, correct_scale=True)
    relation = evo.PoseRelation
    metrics = (
        evo.APE(relation.translation_part),
        evo.RPE(relation.translation_part),
        evo.RPE(relation.rotation_angle_deg),
    )
    for metric, value in zip(metrics, pose_errors(ours, theirs).values(), strict=True):
        metric.process_data((reference, estimate))
        assert value == pytest.approx(metric.get_statistic(evo.StatisticsType.rmse), abs=1e-9)


def in_another_world(original, rng, scale):
    """Every length times `scale`, and then all moved and turned."""
    move = pose_matrix(Rotation.random(rng=rng).as_matrix(), scale * rng.normal(size=3))
    turn = (scale * move[:3, :3].T).astype(np.float32)
    return replace(
        original,
        camera_to_world=move @ scaled(original.camera_to_world, scale),
        depth=original.depth * np.float32(scale),
        points=original.points @ turn + move[:3, 3].astype(np.float32),
        scene_flow=original.scene_flow @ turn,
    )


def all_scores(predicted, reference):
    scores = reference_scores(predicted, reference) | label_scores(predicted, reference)
    return numbers(scores | path_scores(predicted) | internal_scores(predicted, reference))


@given(seeds, st.sampled_from([1e-3, 1, 1000]), st.sampled_from([1e-3, 7, 1000]))
def test_no_score_depends_on_either_sides_unit_or_world(seed, our_scale, their_scale):
    ours, theirs = (procedural_sample(number, Format(5, 16, 24, 2)).scene for number in (seed, seed + 1))
    rng = np.random.default_rng(seed)
    moved = all_scores(in_another_world(ours, rng, our_scale), in_another_world(theirs, rng, their_scale))
    expected = all_scores(ours, theirs)
    for name in ("depth_delta1", "label_depth_delta1"):  # One pixel may fall on the other side of the bound.
        assert moved.pop(name) == pytest.approx(expected.pop(name), abs=0.2)
    assert moved == pytest.approx(expected, rel=1e-3, abs=2e-4)


@pytest.mark.parametrize(
    ("predicted", "reference", "flag"),
    [
        (scene(STILL), scene(ARC), "still predicted path"),
        (scene(ARC), scene(STILL), "still reference path"),
        (scene(STILL + 5, 30), scene(STILL, 40), "still predicted path, still reference path"),
        (scene(LINE), scene(ARC), "straight predicted path"),
    ],
)
def test_degenerate_paths_are_scored_and_flagged(predicted, reference, flag):
    scores = reference_scores(predicted, reference)
    assert np.isfinite(list(numbers(scores).values())).all() and scores["ate"].remark == flag


def test_a_still_prediction_is_as_wrong_as_the_reference_is_wide():
    spread = np.sqrt(ARC.var(axis=0).sum()) / np.median(DEPTH)
    assert numbers(reference_scores(scene(STILL), scene(ARC)))["ate"] == pytest.approx(spread)


def test_a_straight_path_against_itself_doubled():
    values = numbers(reference_scores(scene(2 * LINE, 20), scene(LINE, 20)))
    assert [values[name] for name in ("ate", "rte", "rre")] == pytest.approx([0, 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("predicted", "reference"),
    [(scene(-LINE), scene(LINE)), (scene(ARC), scene(STILL, depth=DEPTH * np.nan))],
)
def test_the_anchored_error_sees_what_alignment_forgives(predicted, reference):
    values = numbers(reference_scores(predicted, reference))
    assert values["ate"] < 1e-9 and values["ate_anchored"] > 0.5


def test_a_camera_that_turns_on_the_spot():
    assert numbers(path_scores(scene(np.add(STILL, (1, 0, 0)), 90))) == pytest.approx(
        {"trajectory_length": 0, "trajectory_rotation": 90}
    )


def test_poses_alone_have_no_depth_scale():
    assert numbers(reference_scores(scene(ARC, depth=None), scene(LINE, depth=None))).keys() == {
        "ate",
        "rte",
        "rre",
    }


def test_one_scale_a_clip():
    errors = depth_errors(
        np.float32([1, 2]).reshape(2, 1, 1) * np.ones((2, 4, 4), np.float32), np.ones((2, 4, 4), np.float32)
    )
    assert errors.delta1 == 0 and errors.log_rmse == pytest.approx(
        np.sqrt(np.mean(np.log([1 / 1.5, 2 / 1.5]) ** 2))
    )


@pytest.mark.parametrize("invalid", [np.nan, 0, -1, np.inf])
def test_invalid_predictions_are_wrong(invalid):
    reference = np.ones((1, 4, 4), np.float32)
    predicted = reference.copy()
    predicted[0, 0] = invalid
    errors = depth_errors(predicted, reference)
    assert errors.delta1 == 75 and errors.log_rmse == pytest.approx(np.log(1e5) / 2)
    assert depth_errors(np.full_like(reference, invalid), reference).delta1 == 0


def test_holes_in_the_reference_do_not_shift_the_scale():
    assert depth_errors(DEPTH, np.where(DEPTH < 1.5, DEPTH, np.nan)).log_rmse < 1e-6


def test_no_valid_reference_pixel_is_missing():
    scores = reference_scores(scene(ARC), scene(ARC, depth=DEPTH * 0))
    assert {name for name, value in numbers(scores).items() if not np.isnan(value)} == {"rre"}
    assert scores["depth_log_rmse"].remark == "no valid reference depth"


def test_maps_of_another_size():
    assert depth_errors(DEPTH.repeat(2, 1).repeat(3, 2), DEPTH).delta1 == 100


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_median(values):
    assert median(np.array(values)) == pytest.approx(np.median(values))
