"""The labels against each other and against the pixels. Geometry is recomputed here in plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates, minimum_filter

from worldreel.data.procedural.render import procedural_sample
from worldreel.data.procedural.world import World
from worldreel.media.format import Format

FORMAT = Format(3, 120, 180, 8)
seeds = st.integers(0, 10**6)
few = settings(max_examples=8)


def at(maps, flow):
    """`maps` (H, W, C) where the flow points; NaN outside."""
    rows, columns = np.indices(flow.shape[:2])
    where = [rows + flow[..., 1], columns + flow[..., 0]]
    return np.dstack(
        [
            map_coordinates(plane, where, order=1, cval=np.nan)
            for plane in maps.astype(float).transpose(2, 0, 1)
        ]
    )


def seen_twice(scene):
    """Pixels of frame 0 whose surface point is in view in frame 1, by depth alone."""
    moved = scene.points[0] + scene.scene_flow[0]
    depth = (moved - scene.camera_to_world[1, :3, 3]) @ scene.camera_to_world[1, :3, 2]
    return minimum_filter(
        np.abs(at(scene.depth[1, ..., None], scene.optical_flow[0])[..., 0] / depth - 1) < 0.01, 3
    )


@few
@given(seeds, st.integers(16, 90), st.integers(16, 90))
def test_points_project_onto_their_own_pixels_at_any_size(seed, height, width):
    scene = procedural_sample(seed, Format(2, height, width, 1)).scene
    np.testing.assert_allclose(scene.camera_to_world[0], np.eye(4), atol=1e-12)
    pose = scene.camera_to_world[1]
    seen = (scene.points[1] - pose[:3, 3]) @ pose[:3, :3] @ scene.intrinsics[1].T
    np.testing.assert_allclose(seen[..., 2], scene.depth[1], rtol=1e-5)
    np.testing.assert_allclose(
        seen[..., 1::-1] / seen[..., 2:], np.dstack(np.indices((height, width))), atol=1e-3
    )


@few
@given(seeds)
def test_optical_flow_leads_to_the_point_that_scene_flow_leads_to(seed):
    scene = procedural_sample(seed, FORMAT).scene
    visible = seen_twice(scene)
    gap = np.linalg.norm(
        at(scene.points[1], scene.optical_flow[0]) - scene.points[0] - scene.scene_flow[0], axis=-1
    )
    moving = visible & scene.dynamic_mask[0]
    assert visible.mean() > 0.7 and np.median(gap[visible]) < 1e-3
    assert np.median(gap[moving]) < 0.02 * np.median(np.linalg.norm(scene.scene_flow[0][moving], axis=-1))


@few
@given(seeds)
def test_colour_travels_with_the_flow(seed):
    sample = procedural_sample(seed, FORMAT)
    flow, visible = sample.scene.optical_flow[0], seen_twice(sample.scene)
    for region in (visible & sample.scene.dynamic_mask[0], visible & ~sample.scene.dynamic_mask[0]):
        errors = [
            np.nanmean(np.abs(at(sample.video[1], flow + slip) - sample.video[0])[region])
            for slip in (0, 1.5)
        ]
        assert errors[0] < 0.45 * errors[1]


@few
@given(seeds)
def test_the_mask_marks_just_what_moves(seed):
    sample = procedural_sample(seed, FORMAT)
    np.testing.assert_array_equal(sample.scene.dynamic_mask, sample.scene.scene_flow.any(axis=-1))
    np.testing.assert_array_equal(sample.scene.dynamic_mask, sample.instances > 0)


def test_one_object_keeps_its_shape_and_one_does_not():
    sample = procedural_sample(1, Format(1, 120, 180, 8))
    stretch = []
    for body in (5, 6):
        on_body = sample.instances[0] == body
        before = sample.scene.points[0][on_body]
        after = before + sample.scene.scene_flow[0][on_body]
        stretch.append(
            np.abs(
                np.linalg.norm(after - after[0], axis=1) - np.linalg.norm(before - before[0], axis=1)
            ).max()
        )
    assert stretch[0] < 1e-5 and stretch[1] > 5e-3


def test_a_seed_fixes_the_scene_whatever_is_asked_of_it():
    whole, part = procedural_sample(3, FORMAT), procedural_sample(3, FORMAT, [2])
    np.testing.assert_array_equal(whole.video, part.video)
    np.testing.assert_array_equal(whole.scene.scene_flow[2:], part.scene.scene_flow)
    assert not np.array_equal(whole.video, procedural_sample(4, FORMAT).video)


@pytest.mark.parametrize("seed", range(6))
def test_the_caption_tells_the_camera_and_the_objects(seed):
    sample = procedural_sample(seed, Format(9, 16, 24, 4))
    x, _, z = sample.scene.camera_to_world[-1, :3, 3]
    travel = {"right": x, "left": -x, "forward": z, "backward": -z}
    assert f"moves {max(travel, key=travel.get)}" in sample.caption and "blob wobbles" in sample.caption


@given(seeds, st.floats(0, 1000))
def test_the_camera_never_enters_an_object_nor_leaves_the_room(seed, time):
    world = World.draw(seed)
    room, *others = (
        np.linalg.solve(body.to_world(time), world.camera_to_world(time)[:, 3])[:3] for body in world.bodies
    )
    assert np.abs(room).max() < 1 and all(np.abs(local).max() > 1 for local in others)
