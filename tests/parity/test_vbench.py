"""Against VBench 0.1.5, on the same files. Each test ends by changing one step, which must break parity."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from torchvision.transforms import functional as TF

from tests.support import oracles
from tests.support.footage import footage, write_clips
from worldreel.flow import raft
from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.media.clip import Clip
from worldreel.media.images import write_image
from worldreel.metrics.backbones import amt, dino
from worldreel.metrics.extractors import embeddings
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.vbench import flow_strength
from worldreel.networks.runtime import Runtime, exact_inference
from worldreel.weights.store import locate

BF16 = Protocol(precision="bf16")
SMALL = (132, 170)  # Neither side is a multiple of 8 or 16.


@pytest.fixture(scope="module")
def theirs(seeded_weights):
    return oracles.vbench_scorers(seeded_weights)


def clip_files(folder, frames, size, fps=8):
    """Compressed, so that both sides also have to decode alike."""
    video = footage("bigbuckbunny", 10, frames + 1, size, step=4)
    write_clips(folder / "method", {"clip": video[1:]}, fps, lossless=False)
    write_image(folder / "images" / "clip.png", video[0])
    return folder / "method" / "clip.mp4", folder / "images" / "clip.png"


def assert_parity(name, value, expected, tolerance):
    print(f"{name}: {value:.8f} against {expected:.8f}, off by {abs(value - expected):.1e}")
    assert value == pytest.approx(expected, abs=tolerance)


def test_subject_consistency(ours, theirs, has_bf16, tmp_path, monkeypatch):
    video, _ = clip_files(tmp_path, 4, (480, 720))
    expected = theirs["subject_consistency"]()(video, None)
    assert_parity("subject_consistency", ours("subject_consistency", video.parent), expected, 1e-5)
    if has_bf16:
        assert_parity("in bf16", ours("subject_consistency", video.parent, BF16), expected, 5e-3)

    with monkeypatch.context() as changed:
        changed.setattr(dino, "POSITION_OFFSET", 0.0)
        assert ours("subject_consistency", video.parent) != pytest.approx(expected, abs=1e-5)
    monkeypatch.setitem(embeddings.VIEWS, "whole", lambda x, _: TF.resize(x, [224], antialias=True))
    assert ours("subject_consistency", video.parent) != pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("metric", ["i2v_subject", "i2v_background"])
def test_image_consistency(metric, ours, theirs, tmp_path):
    video, image = clip_files(tmp_path, 3, (480, 720))
    expected = theirs[metric]()(video, image)
    assert_parity(metric, ours(metric, video.parent, images=image.parent), expected, 1e-5)
    assert ours(metric, video.parent, Protocol(antialias=False), images=image.parent) != pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("frames", [5, 6])
def test_motion_smoothness(frames, ours, theirs, has_bf16, tmp_path, monkeypatch):
    video, _ = clip_files(tmp_path, frames, SMALL)
    expected = theirs["motion_smoothness"]()(video, None)
    assert_parity("motion_smoothness", ours("motion_smoothness", video.parent), expected, 1e-4)
    if has_bf16:
        assert_parity("in bf16", ours("motion_smoothness", video.parent, BF16), expected, 1e-3)

    interpolate = amt.Amt.__call__
    monkeypatch.setattr(
        amt.Amt, "__call__", lambda self, a, b: interpolate(self, a[..., ::-1], b[..., ::-1])[..., ::-1]
    )
    assert ours("motion_smoothness", video.parent) != pytest.approx(expected, abs=1e-4)


def test_interpolated_pixels(seeded_weights):
    """A mean error would hide a wrong correlation or warp."""
    from vbench.third_party.amt.utils.build_utils import build_from_cfg

    from worldreel.metrics.weights import AMT

    pair = torch.tensor(footage(size=(128, 176), step=4)[:2]).permute(0, 3, 1, 2) / 255
    reference = build_from_cfg({"name": "networks.AMT-S.Model", "params": {}}).eval()
    reference.load_state_dict(torch.load(seeded_weights / AMT.path)["state_dict"])
    network = amt.Amt(Runtime.choose("cpu"), locate([AMT], seeded_weights)[AMT]).network
    with exact_inference():
        expected = reference(pair[:1], pair[1:], torch.full((1, 1, 1, 1), 0.5), eval=True)["imgt_pred"]
        assert (network(pair).clamp(0, 1) - expected).abs().max() < 1e-4


def reference_flows(network, video):
    from vbench.third_party.RAFT.core.utils_core.utils import InputPadder

    frames = network.get_frames(str(video))
    padded = InputPadder(frames[0].shape).pad(*frames)
    with torch.no_grad():
        return [network.model(a, b, iters=20, test_mode=True)[1] for a, b in pairwise(padded)]


def test_flow(seeded_weights, tmp_path, monkeypatch):
    video, _ = clip_files(tmp_path, 2, SMALL)
    reference = oracles.dynamic_degree(seeded_weights)
    (expected,) = reference_flows(reference, video)
    network = raft.Raft(Runtime.choose("cpu"), locate([RAFT_THINGS], seeded_weights)[RAFT_THINGS])
    first, second = Clip.open(video).read()

    def flow():
        with exact_inference():
            return network.padded_flow(first, network.encode(first), network.encode(second))

    assert expected.abs().max() > 3
    assert_parity("flow", float((flow() - expected[0]).abs().max()), 0, 1e-2)
    strength = reference.get_score(expected, expected) / (6 * SMALL[0] / 256)
    assert flow_strength(flow().permute(1, 2, 0).numpy(), SMALL[0]) == pytest.approx(strength, rel=1e-4)

    def zero_padded(frames, _):
        return torch.nn.functional.pad(frames, (3, 3, 2, 2)), None

    monkeypatch.setattr(raft, "pad_to_multiple", zero_padded)
    assert (flow() - expected[0]).abs().max() > 1e-2


@pytest.mark.parametrize(("frames", "fps"), [(7, 8), (13, 20)])
def test_verdicts_on_both_sides_of_the_threshold(frames, fps, ours, tmp_path):
    """The network is rescaled until the pair that decides lies within 2% of the threshold."""
    video, _ = clip_files(tmp_path, frames, SMALL, fps)

    def deciding_strength(gain):
        oracles.write_raft(tmp_path, gain)
        reference = oracles.dynamic_degree(tmp_path)
        scores = [reference.get_score(flow, flow) for flow in reference_flows(reference, video)]
        return np.sort(scores)[-2] / (6 * SMALL[0] / 256)

    gain = 0.1
    for _ in range(2):
        gain /= deciding_strength(gain)
    verdicts = []
    for factor in (0.98, 1.02):
        oracles.write_raft(tmp_path, gain * factor)
        verdicts.append(oracles.dynamic_degree(tmp_path).infer(str(video)))
        assert ours("dynamic_degree", video.parent, weights=tmp_path) == verdicts[-1]
    assert verdicts == [False, True]
