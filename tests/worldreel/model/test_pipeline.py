import numpy as np
import pytest
import torch
from diffusers import CogVideoXImageToVideoPipeline, CogVideoXTransformer3DModel
from PIL import Image

from tests.support.tiny_models import FORMAT, VERSION_1_5, tiny_pipeline
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.model.decoding import flow_in_pixels
from worldreel.model.dpt import TemporalDpt
from worldreel.model.loading import load_pipeline
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.streams import geo_motion_stream
from worldreel.model.widening import widen
from worldreel.scene import Scene
from worldreel.training.config import load_config

IMAGES = [Image.fromarray(procedural_sample(seed, FORMAT).video[0]) for seed in range(2)]
PROMPTS = ["the camera moves left", "a red ball"]


def run(pipeline, clips=slice(1), **options):
    generators = [torch.Generator().manual_seed(seed) for seed in range(2)]
    return pipeline(
        IMAGES[clips], PROMPTS[clips], generator=generators[clips], num_inference_steps=2, **options
    )


@pytest.fixture
def complete():
    pipeline = tiny_pipeline()
    widen(pipeline.transformer)
    pipeline.register_modules(dpt=TemporalDpt(2, 4, (8, 8, 16), 8).eval())
    return pipeline


@pytest.mark.parametrize("version", [{}, VERSION_1_5], ids=["1.0", "1.5"])
def test_just_after_widening_the_video_is_the_base_models(version):
    ours = tiny_pipeline(**version)
    stock = CogVideoXImageToVideoPipeline(
        **{name: part for name, part in ours.components.items() if name != "dpt"}
    )
    expected = run(stock, num_frames=9, max_sequence_length=8, output_type="np").frames
    widen(ours.transformer)
    assert np.abs(run(ours).videos - 255 * expected).max() < 0.51


def test_the_paper_preset_has_the_published_shapes():
    config = load_config("paper")
    stages = config.diffusion, config.dpt, config.joint
    assert [(stage.steps, stage.batch, stage.learning_rate) for stage in stages] == [
        (n, 8, 2e-5) for n in (20_000, 100_000, 10_000)
    ]
    with torch.device("meta"):
        transformer = CogVideoXTransformer3DModel(
            48,
            64,
            32,
            num_layers=42,
            use_rotary_positional_embeddings=True,
            use_learned_positional_embeddings=True,
        )
        assert round(transformer.num_parameters() / 1e9, 2) == 5.57
        widen(transformer)
        assert transformer.patch_embed.proj.weight.shape == (
            3072,
            64,
            2,
            2,
        ) and transformer.proj_out.weight.shape == (128, 3072)
        latents = transformer(
            torch.empty(1, 13, 64, 60, 90), torch.empty(1, 226, 4096), torch.empty(1)
        ).sample
        geometry = TemporalDpt(16, 8, **config.dpt.architecture.model_dump())(latents[:, :, 16:])
    assert config.clip_format == Format(49, 480, 720, 8) and latents.shape == (1, 13, 32, 60, 90)
    assert geometry.depth.shape == (1, 13, 480, 720) and geometry.cameras.shape == (1, 13, 9)
    assert geometry.points.shape == geometry.scene_flow.shape == (1, 13, 3, 480, 720)


def test_a_saved_pipeline_gives_the_same_video_flow_and_scene(complete, tmp_path):
    complete.save_pretrained(tmp_path)
    before, after = run(complete), run(WorldReelPipeline.from_pretrained(tmp_path))
    np.testing.assert_array_equal(after.videos, before.videos)
    np.testing.assert_array_equal(after.scenes[0].points, before.scenes[0].points)
    assert after.optical_flow[0].shape == (9, 32, 48, 2) and after.scenes[0].frames.tolist() == [0, 4, 8]
    assert len(Scene.checked("output", after.scenes[0].arrays).arrays) == 8
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".bin", ".pt", ".pkl")]


def test_a_clip_is_the_same_alone_and_in_a_batch(complete):
    alone, batch = run(complete, slice(1, 2)), run(complete, slice(2))
    assert np.abs(alone.videos[0] - batch.videos[1].astype(int)).max() <= 1
    np.testing.assert_allclose(alone.scenes[0].depth, batch.scenes[1].depth, atol=1e-4)


def test_guidance_tiling_and_offloading(complete):
    plain = run(complete).videos
    assert not np.array_equal(run(complete, guidance_scale=1).videos, plain)
    complete.enable_model_cpu_offload(device="cpu")
    np.testing.assert_array_equal(run(complete).videos, plain)
    complete.vae.enable_tiling(24, 24, 1 / 3, 1 / 3)
    tiled = run(complete).videos
    assert tiled.shape == plain.shape and not np.array_equal(tiled, plain)


def test_what_the_model_cannot_do_is_refused(complete, tmp_path):
    with pytest.raises(InputError, match=r"8N\+1"):
        run(complete, num_frames=13)
    with pytest.raises(InputError, match="9x32x48"):
        complete.adopt_shape(17, 32, 48)
    complete.save_pretrained(tmp_path, safe_serialization=False)
    with pytest.raises(InputError, match="cannot be loaded"):
        load_pipeline(tmp_path)


def test_the_geo_motion_stream_fills_its_range_but_magnifies_no_noise():
    scene = procedural_sample(0, FORMAT).scene
    stream = geo_motion_stream(scene.depth, scene.optical_flow)
    assert [stream[0].min(), stream[0].max(), stream[1:].norm(dim=0).max()] == pytest.approx(
        [-1, 1, 1], abs=1e-6
    )
    assert geo_motion_stream(5 + 1e-7 * scene.depth, 1e-5 * scene.optical_flow).abs().max() < 1e-3
    assert not geo_motion_stream(np.nan * scene.depth, 0 * scene.optical_flow).any()
    holed = geo_motion_stream(np.where(np.eye(32, 48, dtype=bool), np.nan, scene.depth), scene.optical_flow)
    assert (holed - stream).abs().mean() < 0.01


def test_flow_gets_its_scale_back_from_the_scene():
    scene = procedural_sample(0, Format(17, 32, 48, 8)).scene
    flow, _ = flow_in_pixels(scene.optical_flow / 7, scene.on_frames([0, 4, 8, 12, 16]))
    np.testing.assert_allclose(flow, scene.optical_flow, rtol=0.1, atol=1e-4)
