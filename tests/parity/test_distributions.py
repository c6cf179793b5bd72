"""FVD against cd-fvd, FID against torchmetrics and LPIPS against lpips, on the same files."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F

from tests.support import oracles
from tests.support.footage import footage, shots, with_grain, write_clips
from worldreel.media.clip import Clip
from worldreel.metrics.backbones import inception
from worldreel.metrics.backbones.i3d import I3d
from worldreel.metrics.extractors import i3d
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.weights import I3D
from worldreel.networks.runtime import Runtime, exact_inference
from worldreel.weights.store import locate

SIZE = (240, 330)


def two_sets(folder, clips, frames):
    real = shots(clips, frames=frames, size=SIZE)
    generated = {name: with_grain(video[::-1, :, ::-1], 12) for name, video in real.items()}
    write_clips(folder / "real", real), write_clips(folder / "method", generated)
    return list(real.values()), list(generated.values())


def assert_parity(name, value, expected):
    print(f"{name}: {value:.6f} against {expected:.6f}, off by {abs(value / expected - 1):.1e}")
    assert value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("preset", "frames", "kept"), [("cd-fvd", 11, 11), ("stylegan-v", 18, 16)])
def test_fvd(preset, frames, kept, ours, seeded_weights, tmp_path, monkeypatch):
    real, generated = two_sets(tmp_path, 3, frames)
    (expected,) = oracles.cd_fvd(
        seeded_weights, *([video[:kept] for video in side] for side in (real, generated))
    )
    arguments = "fvd", tmp_path / "method", Protocol(fvd=preset)
    assert_parity(preset, ours(*arguments, reference=tmp_path / "real"), expected)

    monkeypatch.setattr(
        i3d, "to_square", lambda x, _: F.interpolate(x, (224, 224), mode="bilinear", antialias=True)
    )
    assert ours(*arguments, reference=tmp_path / "real") != pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("preset", ["default", "videogpt"])
def test_fvd_with_unbiased_covariance(preset, ours, seeded_weights, tmp_path):
    """cd-fvd carries VideoGPT's network and Fréchet distance, but not its crop."""
    from cdfvd.third_party.i3d.utils import frechet_distance, load_i3d_model, preprocess_i3d

    network = load_i3d_model("cpu", str(seeded_weights / I3D.path))
    width = 224 if preset == "default" else math.ceil(SIZE[1] * 224 / SIZE[0])
    left = (width - 224) // 2
    with torch.no_grad():
        sides = [preprocess_i3d(np.stack(side), (224, width)) for side in two_sets(tmp_path, 3, 9)]
        expected = float(
            frechet_distance(*(network(side[..., left : left + 224]).double() for side in sides))
        )
    assert_parity(
        preset, ours("fvd", tmp_path / "method", Protocol(fvd=preset), reference=tmp_path / "real"), expected
    )


@pytest.mark.parametrize("frames", [250, 257])
def test_a_long_clip_in_windows_has_the_logits_of_one_pass(frames, seeded_weights, tmp_path, monkeypatch):
    monkeypatch.setattr(i3d, "SIDE", 32)
    video = footage(start=0, frames=240, size=(32, 32))
    video = np.concatenate([video, video])[:frames]
    clip = Clip.open(write_clips(tmp_path, {"long": video}) / "long.mp4")
    network = I3d(Runtime.choose("cpu"), locate([I3D], seeded_weights)[I3D])
    extractor = i3d.I3dLogits(clip, network, None, "stretch")
    with exact_inference():
        for chunk in np.array_split(video, 19):
            extractor.feed(chunk)
        assert extractor.dropped > 0
        whole = network.logits(network.features(2 * network.runtime.pixels(video) / 255 - 1))
        np.testing.assert_allclose(extractor.finish()["logits"], whole, atol=1e-5 * float(whole.abs().max()))


def test_fid(ours, seeded_weights, tmp_path, monkeypatch):
    (expected,) = oracles.torchmetrics_fid(seeded_weights, *two_sets(tmp_path, 3, 4))
    assert_parity("fid", ours("fid", tmp_path / "method", reference=tmp_path / "real"), expected)

    network = inception.NoTrainInceptionV3
    monkeypatch.setattr(
        inception, "NoTrainInceptionV3", lambda *given, antialias: network(*given, antialias=False)
    )
    assert ours("fid", tmp_path / "method", reference=tmp_path / "real") != pytest.approx(expected, rel=1e-4)


def test_lpips(ours, seeded_weights, tmp_path, monkeypatch):
    real, generated = two_sets(tmp_path, 1, 4)
    expected = oracles.lpips_distance(seeded_weights, generated[0], real[0])
    assert_parity("lpips", ours("lpips", tmp_path / "method", reference=tmp_path / "real"), expected)

    pixels = Runtime.pixels
    monkeypatch.setattr(Runtime, "pixels", lambda self, frames: pixels(self, frames) / 2 + 127.5)
    assert ours("lpips", tmp_path / "method", reference=tmp_path / "real") != pytest.approx(
        expected, rel=1e-4
    )


def test_every_metric_runs_in_bfloat16_near_its_float32_value(cli, seeded_weights, has_bf16, tmp_path):
    if not has_bf16:
        pytest.skip("this machine has no bfloat16")
    real = shots(2, frames=9, size=(128, 160))
    write_clips(tmp_path / "real", real)
    write_clips(
        tmp_path / "method", {name: with_grain(video[:, :, ::-1], 12) for name, video in real.items()}
    )
    summaries = []
    for precision in ("fp32", "bf16"):
        options = "--reference", tmp_path / "real", "--weights", seeded_weights, "--precision", precision
        code, out, _ = cli("score", tmp_path / "method", *options, "--out", tmp_path / precision)
        assert code == 0 and "NOT the published ones" in " ".join(out.split())
        summaries.append(pd.read_csv(tmp_path / precision / "summary.csv"))
    assert len(summaries[0]) == 11 and summaries[0]["protocol"][0] != summaries[1]["protocol"][0]
    np.testing.assert_allclose(summaries[1]["value"], summaries[0]["value"], rtol=0.03)
    code, _, err = cli("table", tmp_path / "fp32", tmp_path / "bf16")
    assert code == 2 and "precision: fp32 against bf16" in err
