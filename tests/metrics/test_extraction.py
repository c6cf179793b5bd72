import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.support.footage import footage, write_clips
from worldreel.baselines.controls import Pan
from worldreel.baselines.generator import Request
from worldreel.errors import RunError
from worldreel.media import video as video_files
from worldreel.media.clip import Clip
from worldreel.metrics import extraction
from worldreel.metrics.backbones.dinov2 import Dinov2, input_size
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.extractors import dynamic
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.vbench import dynamic_verdict
from worldreel.metrics.weights import DINOV2_SMALL
from worldreel.networks.runtime import Runtime, exact_inference
from worldreel.weights.store import locate

RECIPES = {metric.name: recipe for metric, recipe in recipes_of(Protocol("lite")).items()}
FEATURES = [*RECIPES["video_fd"].features, *RECIPES["motion_smoothness"].features]


def extract(folder, clip):
    return Extraction("cpu").load(FEATURES, locate([DINOV2_SMALL], folder))(
        clip, [(feature, {}) for feature in FEATURES]
    )


def clip_of(tmp_path, video, fps=8):
    return Clip.open(write_clips(tmp_path, {"a": video}, fps) / "a.mp4")


def test_dinov2_agrees_with_transformers(lite_weights):
    from transformers import Dinov2Model

    frames = footage(frames=2, size=input_size(480, 720))
    network = Dinov2(Runtime.choose("cpu"), locate([DINOV2_SMALL], lite_weights)[DINOV2_SMALL])
    pixels = (torch.tensor(frames) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    with exact_inference():
        tokens = Dinov2Model.from_pretrained("facebook/dinov2-small")(
            pixels.permute(0, 3, 1, 2)
        ).last_hidden_state
        np.testing.assert_allclose(
            network(frames), torch.stack([tokens[:, 0], tokens[:, 1:].mean(1)], 1), atol=2e-4
        )


@pytest.mark.parametrize(("frames", "fps"), [(3, 8), (9, 8), (11, 24)])
def test_one_decode_and_one_value_in_any_batch_size(frames, fps, lite_weights, tmp_path, monkeypatch):
    clip, decode, decodes = clip_of(tmp_path, footage(frames=frames), fps), video_files.decode, []
    monkeypatch.setattr(video_files, "decode", lambda *given: decodes.append(given) or decode(*given))
    whole = extract(lite_weights, clip)
    assert len(decodes) == 1
    for length in (1, 4):
        monkeypatch.setattr(extraction, "CHUNK_FRAMES", length)
        for chunked, expected in zip(extract(lite_weights, clip), whole, strict=True):
            for name in expected:
                np.testing.assert_allclose(chunked[name], expected[name], atol=1e-4)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (0, "zeros")])
def test_a_dead_backbone_is_an_error(value, message, lite_weights, tmp_path):
    state = load_file(lite_weights / DINOV2_SMALL.path)
    save_file(
        state | {f"layernorm.{kind}": torch.full((384,), float(value)) for kind in ("weight", "bias")},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(RunError, match=f"a.mp4.*{message}"):
        extract(tmp_path, clip_of(tmp_path, footage(frames=3)))


class KnownFlow:
    """In RAFT's place: a pair moves if its frames differ."""

    pairs = 0

    def encode(self, frame):
        return frame

    def padded_flow(self, first, first_features, second_features):
        self.pairs += 1
        return torch.full((2, 72, 104), 9.0 * (not np.array_equal(first_features, second_features)))


@pytest.mark.parametrize(
    ("moving", "verdict", "pairs"), [(12, True, 12), (48, True, 12), (11, False, 37), (0, False, 37)]
)
def test_only_the_pairs_that_settle_the_verdict_are_measured(moving, verdict, pairs, tmp_path, monkeypatch):
    pan = Pan(0.5).generate(Request(footage()[0])).video
    video = pan[np.maximum(np.arange(49) - (48 - moving), 0)]

    def run():
        network = KnownFlow()
        extractor = dynamic.LazyStrengths(clip_of(tmp_path, video), network)
        extractor.feed(video)
        assert dynamic_verdict(extractor.finish()["strengths"], 48) is verdict
        return network.pairs

    assert run() == pairs
    monkeypatch.setattr(dynamic, "WINDOW_BYTES", 5 * video[0].nbytes)
    assert pairs <= run() <= 48
