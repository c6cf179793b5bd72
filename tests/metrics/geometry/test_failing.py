"""On no geometry score does a method gain by leaving something out."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worldreel
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.flags import Flag
from worldreel.metrics.geometry.depth import depth_errors, resize_maps
from worldreel.metrics.geometry.scores import reference_scores
from worldreel.scene import Scene
from worldreel.scene.cameras import centred_pinhole, pose_matrix

RANKED = [
    metric
    for metric in METRICS.values()
    if metric.group in ("geometry", "agreement", "labels") and metric.better
]
UNKNOWN = [np.nan, np.inf, 0, -1]


def losses(sample, **changes):
    """Every geometry score of the exact scene after these changes; lower is better."""

    @worldreel.annotator
    def exact():
        return sample.scene

    scorer = worldreel.Scorer(protocol="lite", metrics=[metric.name for metric in RANKED], annotator=exact)
    scores = scorer.score(
        {"a": sample.video},
        scenes={"a": replace(sample.scene, **changes)},
        reference={"a": sample.video},
        reference_scenes={"a": sample.scene},
        fps=8,
        conventions="as-is",
    )
    return {metric.name: scores[metric.name] * (1 if metric.better == "lower" else -1) for metric in RANKED}


def gains(failed, erred, slack=1e-6):
    return {name: (failed[name], erred[name]) for name in failed if failed[name] < erred[name] - slack}


def sample_of(seed):
    return procedural_sample(seed, Format(9, 48, 72, 8), np.arange(0, 9, 4))


seeds = st.integers(0, 10**4)
regions = st.tuples(st.sampled_from([slice(None), slice(0, 1), slice(1, 2), slice(2, 3)]), st.integers(8, 72))


@settings(max_examples=12)
@given(seeds, regions, st.sampled_from(UNKNOWN))
def test_unknown_depth_is_never_better_than_wrong_depth(seed, region, unknown):
    sample, where = sample_of(seed), (region[0], slice(None), slice(region[1]))
    wrong, missing = sample.scene.depth.copy(), sample.scene.depth.copy()
    wrong[where] *= 1.5
    missing[where] = unknown
    # Errors that move the scale, the one median of a clip, can cancel a little of the flow's own noise.
    found = gains(losses(sample, depth=missing), losses(sample, depth=wrong))
    assert found.keys() <= {"scene_flow_error", "rigid_flow_error"} and all(
        b - a < 0.05 for a, b in found.values()
    )


@settings(max_examples=6)
@given(seeds, st.integers(1, 72))
def test_a_mask_excuses_nothing(seed, width):
    sample = sample_of(seed)
    noisy, mask = sample.scene.depth.copy(), sample.scene.dynamic_mask.copy()
    noisy[..., :width] *= np.random.default_rng(seed).uniform(0.5, 2, noisy[..., :width].shape)
    mask[..., :width] = True
    assert not gains(losses(sample, depth=noisy, dynamic_mask=mask), losses(sample, depth=noisy))


@settings(max_examples=6)
@given(seeds, st.integers(1, 2), st.integers(0, 2))
def test_a_lost_camera_is_never_better_than_one_that_is_a_little_off(seed, row, axis):
    sample = sample_of(seed)

    def off_by(distance):
        poses = sample.scene.camera_to_world.copy()
        poses[row, axis, 3] += distance
        return losses(sample, camera_to_world=poses)

    assert not gains(off_by(1000), off_by(0.001))


@settings(max_examples=4)
@given(seeds, st.sampled_from(["points", "scene_flow"]))
def test_unknown_vectors_are_never_better_than_wrong_ones(seed, part):
    sample = sample_of(seed)
    exact = sample.scene.arrays[part]
    assert not gains(losses(sample, **{part: exact * np.nan}), losses(sample, **{part: exact + 0.5}))


@pytest.mark.parametrize("unknown", UNKNOWN)
def test_sky_saved_as_unknown_depth_is_an_honest_answer(unknown):
    texture = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (128, 220, 3)), (0, 0), 1.5)
    texture = cv2.normalize(texture, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    video = np.stack(
        [np.vstack([texture[:76, :192], texture[76:, frame : frame + 192]]) for frame in range(9)]
    )
    frames = np.array([0, 4, 8])
    poses = pose_matrix(np.eye(3), np.outer(frames, (0.01, 0, 0)))

    def scores(sky):
        depth = np.where(np.arange(128)[:, None] < 76, np.float32(sky), np.ones((3, 128, 192), np.float32))
        scene = Scene(
            frames,
            poses,
            depth,
            np.tile(centred_pinhole(100, (128, 192)), (3, 1, 1)),
            scene_flow=np.zeros((3, 128, 192, 3)),
        )
        names = ["rigid_flow_error", "scene_flow_error", "depth_reprojection_error"]
        return worldreel.Scorer(protocol="lite", metrics=names).score(
            {"a": video}, scenes={"a": scene}, fps=8
        )

    assert scores(unknown) == pytest.approx(scores(1e4), abs=0.01) and max(scores(unknown).values()) < 0.2


@pytest.mark.parametrize("depth", [np.ones((13, 4, 4), np.float32), None])
def test_a_reference_that_only_jitters_stands_still(depth):
    time, frames = np.linspace(0, 1, 13), np.arange(13)
    arc = Scene(frames, pose_matrix(np.eye(3), 10 * np.c_[np.sin(time), 0 * time, 1 - np.cos(time)]), depth)
    jitter = Scene(frames, pose_matrix(np.eye(3), np.random.default_rng(0).normal(0, 1e-3, (13, 3))), depth)
    assert Flag.STILL_REFERENCE in reference_scores(arc, jitter)["ate"].flags
    assert Flag.STILL_REFERENCE not in reference_scores(jitter, arc)["ate"].flags


def test_the_rim_of_a_resized_hole_is_not_missing_depth():
    reference = np.full((1, 90, 120), 2, np.float32)
    reference[:, 10:41, 20:63] = 0
    resized = resize_maps(reference, (37, 50))
    assert depth_errors(resized, reference).log_rmse == 0
    resized[:, 25:30] = 0
    assert depth_errors(resized, reference).log_rmse > 1
