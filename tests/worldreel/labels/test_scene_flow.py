import numpy as np
import pytest

from worldreel.data.procedural.render import procedural_sample
from worldreel.flow.estimators import FlowField, estimator_named
from worldreel.labels.label import label_sample, views_of
from worldreel.labels.scene_flow import FrameGeometry, lift_flow, scene_flow_label
from worldreel.media.format import Format
from worldreel.scene.cameras import is_inside, pixel_grid
from worldreel.scene.resample import sample_labels

SIZE = 128, 192


@pytest.fixture(scope="module")
def pairs():
    return [procedural_sample(seed, Format(2, *SIZE, 8)) for seed in range(8)]


def test_exact_flow_and_depth_give_the_exact_scene_flow(pairs):
    for pair in pairs:
        (first, second), flow, exact = views_of(pair), pair.scene.optical_flow[0], pair.scene.scene_flow[0]
        targets = pixel_grid(*SIZE) + flow
        valid = (first.instances > 0) & is_inside(targets, SIZE)
        valid &= sample_labels(second.instances, targets) == first.instances
        lifted = lift_flow(first, second, flow)
        error = np.linalg.norm(lifted - exact, axis=-1)[valid] / np.linalg.norm(exact[valid], axis=-1)
        assert np.median(error) < 0.01
        assert not lifted[first.instances == 0].any()


def test_the_mask_at_least_halves_the_error_of_dis_flow(pairs):
    for pair in pairs:
        label = label_sample(pair, estimator_named("dis"))
        moving, valid = label.scene.dynamic_mask[0], label.flow_valid[0]
        error = np.linalg.norm(label.scene.scene_flow[0] - pair.scene.scene_flow[0], axis=-1)
        assert error[moving & valid].mean() < error[moving].mean() / 2
        assert valid[moving].mean() > 0.3


@pytest.mark.parametrize(
    "fault", [None, "instance", "forward doubt", "backward doubt", "round trip", "hole", "outside"]
)
def test_each_check_rejects_on_its_own(fault):
    shift = np.full((8, 8, 2), (6 if fault == "outside" else 2, 0), np.float32)
    first = FrameGeometry(np.ones((8, 8), np.float32), np.eye(3), np.eye(4), np.ones((8, 8), np.uint8))
    second = first._replace(
        depth=first.depth * np.float32(np.nan if fault == "hole" else 1),
        instances=first.instances + (fault == "instance"),
    )
    forward = FlowField(shift, first.depth * 2 * (fault == "forward doubt"))
    backward = FlowField((fault == "round trip") - shift, first.depth * 2 * (fault == "backward doubt"))
    scene_flow, valid = scene_flow_label(first, second, forward, backward)
    assert valid[3, 3] == (fault is None)
    assert np.isfinite(scene_flow).all()
    if fault is None:
        np.testing.assert_allclose(scene_flow[3, 3], (2, 0, 0))


def test_the_extra_frame_gives_the_last_frame_its_flow():
    sample = procedural_sample(0, Format(6, 64, 96, 8))
    label = label_sample(sample, estimator_named("dis"))
    assert len(label.video) == len(label.depth) == len(label.optical_flow) == 5
    assert label.scene.frames.tolist() == [0, 4]
    assert np.median(np.abs(label.optical_flow[4] - sample.scene.optical_flow[4])) < 0.2
    np.testing.assert_allclose(label.scene.points, sample.scene.points[[0, 4]], atol=1e-4)
