import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from tests.worldreel.annotators.accuracy import accuracy
from worldreel.annotators.base import Unsolved
from worldreel.annotators.bundle import segments
from worldreel.annotators.bundle.adjustment import CameraModel, adjust
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.annotators.bundle.projection import Observations, Residuals, triangulated
from worldreel.annotators.bundle.reconstruction import reconstruct
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.procedural.world import World
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.media.video import write_video
from worldreel.scene import Scene, geometry_frames
from worldreel.scene.cameras import pinhole, pose_matrix, project

SMALL, TINY = Format(13, 128, 192, 4), Format(17, 64, 96, 8)


@cache
def sample(seed, format=SMALL):
    return procedural_sample(seed, format, geometry_frames(format.frames))


def solve(video):
    return reconstruct(video, geometry_frames(len(video)))


def cameras(video, focal=None):
    return reconstruct(video, range(len(video)), focal, video[0].shape[:2])


def zoomed(video, factor):
    height, width = video[0].shape[:2]
    centre, factors = ((width - 1) / 2, (height - 1) / 2), np.geomspace(1, factor, len(video))
    return [
        cv2.warpAffine(
            frame, cv2.getRotationMatrix2D(centre, 0, scale), (width, height), flags=cv2.INTER_CUBIC
        )
        for frame, scale in zip(video, factors, strict=True)
    ]


def degrees_apart(scene, truth):
    relative = np.linalg.inv(scene.camera_to_world) @ truth.camera_to_world
    return np.degrees(Rotation.from_matrix(relative[:, :3, :3]).magnitude()).max()


def filmed_with(monkeypatch, camera_to_world):
    monkeypatch.setattr(World, "camera_to_world", lambda _, time: camera_to_world(time))
    return procedural_sample(3, SMALL, geometry_frames(SMALL.frames))


def turned(rotation_vector):
    return pose_matrix(Rotation.from_rotvec(rotation_vector).as_matrix(), np.zeros(3))


def test_adjustment_recovers_exact_cameras_among_moving_points():
    rng = np.random.default_rng(0)
    cameras = pose_matrix(
        Rotation.from_rotvec(rng.normal(0, 0.1, (6, 3))).as_matrix(), rng.normal(0, 0.4, (6, 3))
    )
    points = rng.uniform((-3, -2, 4), (3, 2, 9), (120, 3))
    table = np.stack([project(points, pinhole(300, 300, 0, 0), camera)[0] for camera in cameras], axis=1)
    table[:30] += rng.normal(0, 8, (30, 6, 2))
    table[40:60, :2] = table[60:80, 4:] = np.nan
    start = np.array([camera @ turned(rng.normal(0, 0.01, 3)) for camera in cameras])
    seen = Observations.of(table)
    fit = triangulated(seen, start, np.full((6, 2), 240.0))
    fit = adjust(seen, fit, CameraModel(240, image_motion=100, prior_weight=0.001), 30)
    np.testing.assert_allclose(fit.focals, 300, rtol=1e-3)
    assert Residuals.of(seen, fit).errors[30:].max() < 0.01


@pytest.mark.parametrize("seed", [2000, 2001])
def test_cameras_depth_and_mask_match_the_labels(seed):
    scene = solve(sample(seed).video)
    result = accuracy(scene, sample(seed).scene)
    assert result["ate"] < 1 and result["delta"] > 90 and result["kept"] > 50
    assert result["focal_error"] < 10 and result["mask_iou"] > 40
    assert degrees_apart(scene, sample(seed).scene) < 1
    assert np.isnan(scene.depth[scene.dynamic_mask]).all()
    ours, theirs = (
        each.camera_to_world[-1, :3, 3] / np.nanmedian(np.where(each.dynamic_mask, np.nan, each.depth))
        for each in (scene, sample(seed).scene)
    )
    assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)
    np.testing.assert_allclose(Scene.checked("", scene.arrays).camera_to_world[0], np.eye(4), atol=1e-12)


def test_a_tiny_clip_is_solved_repeatably():
    first, second = (solve(sample(2000, TINY).video) for _ in range(2))
    result = accuracy(first, sample(2000, TINY).scene)
    assert result["ate"] < 1 and result["delta"] > 90 and result["kept"] > 50
    for name, array in first.arrays.items():
        np.testing.assert_array_equal(array, second.arrays[name])


def test_cameras_alone_come_in_the_clip_s_pixels_with_the_requested_focal_length(tmp_path):
    truth = sample(2000, TINY).scene
    write_video(tmp_path / "clip.mp4", sample(2000, TINY).video[:9], 8, lossless=True)
    focal = truth.intrinsics[0, 0, 0]
    scene = BundleAnnotator().annotate(
        Clip.open(tmp_path / "clip.mp4"), range(9), focal=focal / 96, maps=False
    )
    assert scene.arrays.keys() == {"frames", "camera_to_world", "intrinsics"} and len(scene.frames) == 9
    np.testing.assert_allclose(scene.intrinsics[:, 0], [[focal, 0, 47.5]] * 9)
    assert degrees_apart(scene.on_frames([0, 4, 8]), truth.on_frames([0, 4, 8])) < 1


def test_a_dithered_clip_that_turns_fast_is_solved(monkeypatch):
    filmed = filmed_with(monkeypatch, lambda time: turned(np.array([0, np.radians(48) * time, 0])))
    scene = cameras(
        [np.asarray(Image.fromarray(rgb).convert("P").convert("RGB")) for rgb in filmed.video[:5]]
    )
    np.testing.assert_allclose(
        Rotation.from_matrix(scene.camera_to_world[:, :3, :3]).as_rotvec(degrees=True),
        [[0, 12 * frame, 0] for frame in range(5)],
        atol=1,
    )
    assert not scene.camera_to_world[:, :3, 3].any()


def test_a_turn_through_another_lens_than_the_requested_one_is_no_travel(monkeypatch):
    filmed = filmed_with(monkeypatch, lambda time: turned(np.array([0, np.radians(8) * time, 0])))
    scene = cameras(filmed.video[:9], focal=0.5 * filmed.scene.intrinsics[0, 0, 0] / SMALL.width)
    assert not scene.camera_to_world[:, :3, 3].any()


def test_a_squeezed_clip_has_unequal_focal_lengths():
    scene = cameras([cv2.resize(rgb, (160, 128), interpolation=cv2.INTER_AREA) for rgb in sample(2000).video])
    assert scene.intrinsics[0, 1, 1] / scene.intrinsics[0, 0, 0] == pytest.approx(1.2, abs=0.08)
    assert degrees_apart(scene.on_frames([0, 4, 8, 12]), sample(2000).scene) < 1


@pytest.mark.parametrize("travels", [False, True])
def test_zoom_changes_the_focal_length_and_not_the_path(travels):
    scene = cameras(zoomed(sample(2000).video[np.arange(9) * travels], 1.4))
    np.testing.assert_allclose(
        scene.intrinsics[:, 0, 0] / scene.intrinsics[0, 0, 0], np.geomspace(1, 1.4, 9), 0.03
    )
    assert scene.camera_to_world[:, :3, 3].any() == travels


def test_the_world_is_the_first_wanted_camera():
    scene = reconstruct(sample(2000).video, [4, 6, 9])
    assert scene.frames.tolist() == [4, 6, 9]
    np.testing.assert_allclose(scene.camera_to_world[0], np.eye(4), atol=1e-12)


@pytest.mark.parametrize("rate", [0, 0.15])
def test_a_camera_that_stays_in_place_has_poses_and_a_mask_but_no_depth(monkeypatch, rate):
    filmed = filmed_with(monkeypatch, lambda time: turned(np.array([-0.2, 1, 0]) * rate * time))
    scene = solve(filmed.video)
    assert not scene.camera_to_world[:, :3, 3].any() and np.isnan(scene.depth).all()
    assert degrees_apart(scene, filmed.scene) < 0.3
    assert scene.dynamic_mask[filmed.scene.dynamic_mask].mean() > 0.7
    assert scene.dynamic_mask[~filmed.scene.dynamic_mask].mean() < 0.05


@pytest.mark.parametrize("speed", [0.05, 0.4])
def test_a_straight_dolly_is_solved_in_its_true_direction(monkeypatch, speed):
    filmed = filmed_with(monkeypatch, lambda time: pose_matrix(np.eye(3), np.array([0, 0, speed * time])))
    end = cameras(filmed.video[:9]).camera_to_world[-1, :3, 3]
    assert end[2] > 0.99 * np.linalg.norm(end)


def test_a_shaking_camera_is_not_taken_for_shuffled_frames(monkeypatch):
    shakes, steady = np.random.default_rng(0).normal(0, 0.01, (14, 3)), World.draw(3).camera_to_world
    poses = [steady(frame / 4) @ turned(shake) for frame, shake in enumerate(shakes)]
    filmed = filmed_with(monkeypatch, lambda time: poses[round(4 * time)])
    assert accuracy(solve(filmed.video), filmed.scene)["ate"] < 1


def test_flicker_is_not_motion():
    gains = np.random.default_rng(0).uniform(0.7, 1, (SMALL.frames, 1, 1, 1))
    assert accuracy(solve((sample(2000).video * gains).astype(np.uint8)), sample(2000).scene)["ate"] < 1


@pytest.mark.parametrize("grain", [0, 12])
def test_a_frozen_frame_is_a_still_camera(grain):
    frozen = sample(2000).video[[0] * 5]
    scene = solve(
        np.clip(frozen + np.random.default_rng(0).normal(0, grain, frozen.shape), 0, 255).astype("u1")
    )
    np.testing.assert_allclose(scene.camera_to_world, [np.eye(4)] * 2, atol=1e-3)
    assert np.isnan(scene.depth).all() and scene.dynamic_mask.mean() < 0.02


def test_a_panned_still_is_camera_motion_without_object_motion():
    scene = solve([sample(2000).video[0, :, 5 * frame : 5 * frame + 150] for frame in range(9)])
    assert scene.camera_to_world[-1, 0, 3] > 0.1
    assert scene.dynamic_mask.mean() < 0.01


def unsolvable_videos():
    rng = np.random.default_rng(0)
    return {
        "blank": (lambda video: np.full_like(video, 90), "too little texture"),
        "noise": (lambda video: rng.integers(0, 256, video.shape, np.uint8), "does not continue"),
        "cut": (lambda video: [*video[:9], *sample(2001).video[9:]], "frame 9 does not continue frame 8"),
        "shuffled": (lambda video: video[np.random.default_rng(0).permutation(len(video))], "frame"),
        "swapped": (lambda video: video[np.arange(12) ^ 1], "back and forth"),
        "single": (lambda video: video[:1], "one frame"),
    }


@pytest.mark.parametrize("kind", unsolvable_videos())
def test_what_is_no_single_shot_is_unsolved(kind):
    spoil, reason = unsolvable_videos()[kind]
    with pytest.raises(Unsolved, match=reason):
        solve(spoil(sample(2000).video))


def test_segments_join_in_one_world_and_scale(monkeypatch):
    monkeypatch.setattr(segments, "_SEGMENT_KEYFRAMES", 5)
    longer = sample(2000, Format(37, 128, 192, 8))
    scene = solve(longer.video)
    result = accuracy(scene, longer.scene)
    assert len(np.unique(scene.intrinsics[:, 0, 0])) > 1
    assert result["ate"] < 1 and result["delta"] > 90


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(segments, "_SEGMENT_KEYFRAMES", 4)
    tile = cv2.resize(sample(2000).video[0], (192, 128))

    def peak(length):
        tracemalloc.start()
        reconstruct((np.roll(tile, 4 * frame, axis=1) for frame in range(length)), [0, length - 1])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(48) < 1.3 * peak(16)


def test_frames_beyond_the_clip_are_bad_input(clip):
    with pytest.raises(InputError, match="no frame 8"):
        BundleAnnotator().annotate(clip, [0, 8])
