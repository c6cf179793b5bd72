from dataclasses import replace

import numpy as np
import pytest

from tests.support.footage import write_clips
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.procedural.world import World
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.metrics.extractors.motion import CheapMotion
from worldreel.metrics.motion import camera_motion, moving_pixels, object_motion
from worldreel.scene.cameras import back_project, pixel_grid, project


@pytest.mark.parametrize("seed", range(4))
def test_parallax_is_the_cameras_and_not_the_objects(seed):
    scene, everywhere = procedural_sample(seed, Format(2, 128, 192, 4)).scene, np.ones((128, 192), bool)
    points = back_project(scene.depth[0], scene.intrinsics[0], scene.camera_to_world[0])
    rigid = project(points, scene.intrinsics[1], scene.camera_to_world[1])[0] - pixel_grid(128, 192)
    assert camera_motion(rigid) == pytest.approx(np.linalg.norm(rigid, axis=-1).mean() / 128, rel=0.4)
    assert object_motion(rigid, everywhere) < 1e-3
    objects = scene.optical_flow[0] - rigid
    assert camera_motion(objects) < 1e-3 and object_motion(objects, everywhere) > 3e-3
    assert not moving_pixels(objects)[~scene.dynamic_mask[0]].any()


def test_a_fast_walk_through_an_empty_room_has_no_object_motion(tmp_path, monkeypatch):
    def measured(name, fps):
        video = procedural_sample(1, Format(5, 128, 192, fps), [0]).video
        extractor = CheapMotion(Clip.open(write_clips(tmp_path, {name: video}) / f"{name}.mp4"))
        extractor.feed(video)
        return {name: 100 * series.mean() for name, series in extractor.finish().items()}

    assert measured("busy", 8)["object_motion"] > 1
    world = World.draw(1)
    emptied = replace(world, bodies=[body for body in world.bodies if not body.moves])
    monkeypatch.setattr(World, "draw", lambda seed: emptied)
    empty = measured("empty", 1)
    assert empty["camera_motion"] > 3 and empty["object_motion"] < 0.1
