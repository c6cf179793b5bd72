"""nano beside diffusers' own CogVideoX pipeline on an RGB model of the same size, and the demo."""

import pytest
import torch
from diffusers import CogVideoXImageToVideoPipeline, CogVideoXTransformer3DModel
from PIL import Image

from worldreel.baselines.generator import Request
from worldreel.baselines.worldreel_model import WorldReel
from worldreel.data.procedural.render import procedural_sample
from worldreel.model.loading import load_pipeline
from worldreel.model.locations import NANO


@pytest.fixture(scope="module")
def stock():
    nano = load_pipeline(NANO)
    channels = nano.vae.config.latent_channels
    narrow = CogVideoXTransformer3DModel.from_config(
        nano.transformer.config, in_channels=2 * channels, out_channels=channels
    )
    pipeline = CogVideoXImageToVideoPipeline(
        nano.tokenizer, nano.text_encoder, nano.vae, narrow.eval(), nano.scheduler
    )
    pipeline.set_progress_bar_config(disable=True)
    settings = {
        "num_frames": nano.clip_shape[0],
        "guidance_scale": nano.config.guidance_scale,
        "output_type": "np",
    }
    settings |= {
        "num_inference_steps": nano.config.num_inference_steps,
        "max_sequence_length": narrow.config.max_text_seq_length,
    }
    return lambda request, **changes: pipeline(
        Image.fromarray(request.image), request.prompt, **settings | changes
    )


@pytest.fixture(scope="module")
def requests():
    format = WorldReel(device="cpu").format
    return [
        Request(sample.video[0], sample.caption)
        for sample in (procedural_sample(seed, format) for seed in range(20))
    ]


def test_a_denoising_step(stock, requests, once, timed, report):
    """The pipeline as it is loaded, without the generator's faster layers."""
    ours = load_pipeline(NANO)

    def wide(request, **changes):
        return ours(Image.fromarray(request.image), request.prompt, **changes)

    def per_step(run):
        long, short = (
            min(timed(lambda n=steps: run(requests[0], num_inference_steps=n))[0] for _ in range(3))
            for steps in (110, 10)
        )
        return (long - short) / 100

    _, (step, theirs) = once(lambda: (per_step(wide), per_step(stock)))
    report(
        f"a denoising step: {step * 1000:.1f} ms;",
        f"CogVideoX's {theirs * 1000:.1f} ms: {step / theirs:.2f} of it",
    )
    assert step > 0


@torch.no_grad()
def test_clips_a_second(stock, requests, once, timed, report):
    generator = WorldReel(device="cpu")
    generator.generate(requests[0]), stock(requests[0])
    seconds, clips = once(lambda: list(generator.generate_all(requests)))
    theirs, _ = timed(lambda: [stock(request) for request in requests])
    report(
        f"nano: {len(clips) / seconds:.2f} clips a second;",
        f"CogVideoX clip by clip {len(clips) / theirs:.2f}: {theirs / seconds:.2f}x",
    )
    assert all(clip.scene for clip in clips)


def test_demo(fresh_cache, command, once, report, tmp_path):
    command("weights", "fetch", "--protocol", "lite")
    seconds, finished = once(lambda: command("demo", "--out", tmp_path / "demo"))
    report(f"demo: {seconds:.0f} s")
    assert b"worldreel-nano" in finished.stdout
