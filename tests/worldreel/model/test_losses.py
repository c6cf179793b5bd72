import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from torch.utils.data import default_collate

from worldreel.data.prepared import exact_sample
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.model.camera import decode_cameras, encode_cameras
from worldreel.model.dpt import Geometry
from worldreel.model.losses import Labels, dpt_losses, regularisers
from worldreel.scene.cameras import pinhole, pose_matrix

PARTNERS = torch.tensor([[1, 2, 0], [2, 0, 1]])


@pytest.fixture(scope="module")
def samples():
    return [exact_sample(procedural_sample(seed, Format(9, 64, 96, 8))) for seed in range(2)]


@pytest.fixture(scope="module")
def labels(samples):
    return default_collate([Labels.of(sample) for sample in samples])


@pytest.fixture
def exact(labels):
    return Geometry(
        labels.depth, labels.points, labels.cameras, labels.scene_flow, 60 * labels.dynamic - 30.0
    )


@given(st.integers(0, 999))
def test_cameras_survive_their_nine_numbers(seed):
    rng = np.random.default_rng(seed)
    poses = pose_matrix(Rotation.random(3, rng).as_matrix(), rng.normal(size=(3, 3)))
    intrinsics = pinhole(rng.uniform(30, 200, 3), rng.uniform(30, 200, 3), 47.5, 31.5)
    decoded = decode_cameras(encode_cameras(poses, intrinsics, (64, 96)), (64, 96))
    np.testing.assert_allclose(decoded[0], poses, atol=1e-5)
    np.testing.assert_allclose(decoded[1], intrinsics, rtol=1e-5)


def test_the_nine_numbers_are_vggts():
    pose = pose_matrix(Rotation.from_euler("y", 90, degrees=True).as_matrix(), (1, 0, 0))
    cameras = encode_cameras(pose[None], pinhole(48, 32 / np.sqrt(3), 47.5, 31.5)[None], (64, 96))
    np.testing.assert_allclose(
        cameras[0], [0, 0, -1, 0, -(0.5**0.5), 0, 0.5**0.5, 2 * np.pi / 3, np.pi / 2], atol=1e-6
    )


def test_labels_are_the_scene_in_median_depths(samples, labels):
    scene = samples[0].scene
    np.testing.assert_allclose(
        labels.points[0].permute(0, 2, 3, 1), scene.points / np.median(scene.depth), atol=1e-5
    )


def test_exact_labels_cost_nothing(exact, labels):
    assert max(dpt_losses(exact, labels).values()) < 1e-6


def test_unknown_depth_and_untrusted_flow_are_left_out(exact, labels):
    known = torch.arange(96) < 48
    holed = labels._replace(depth=labels.depth * known, flow_valid=labels.flow_valid & known)
    wrong = exact._replace(
        depth=exact.depth + ~known, points=exact.points + ~known, scene_flow=exact.scene_flow + ~known
    )
    assert max(dpt_losses(wrong, holed).values()) < 1e-6 < dpt_losses(wrong, labels)["depth"]


def test_the_foreground_weighs_as_much_as_the_rest(exact, labels):
    errors = [
        exact._replace(scene_flow=exact.scene_flow + region[:, :, None])
        for region in (labels.dynamic, ~labels.dynamic)
    ]
    assert [dpt_losses(wrong, labels)["flow"] for wrong in errors] == pytest.approx([1.5, 1.5])


def test_the_depth_regulariser_is_near_zero_and_grows_with_a_wrong_camera(exact, labels):
    drift = torch.arange(3.0)[:, None] * torch.tensor([1, 0, 1, 0, 0.3, 0, 0, 0, 0])
    terms = [
        regularisers(exact._replace(cameras=exact.cameras + size * drift), labels, PARTNERS)
        for size in (0, 0.01, 0.03, 0.1)
    ]
    values = [float(term["depth_regulariser"]) for term in terms]
    assert values[0] < 0.002 and values == sorted(values) and values[1] > 10 * values[0]


def test_the_flow_regulariser_sees_roughness_on_the_foreground_only(exact, labels):
    noise = 0.05 * torch.randn(exact.scene_flow.shape, generator=torch.Generator().manual_seed(0))
    smooth, behind, before = (
        regularisers(
            exact._replace(scene_flow=exact.scene_flow + noise * region[:, :, None]), labels, PARTNERS
        )["flow_regulariser"]
        for region in (labels.dynamic & False, ~labels.dynamic, labels.dynamic)
    )
    assert smooth == behind and before > 10 * smooth
