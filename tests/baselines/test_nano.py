"""The shipped model has learnt, on scenes that training never draws."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.records import numbers
from worldreel.baselines.generator import Request
from worldreel.baselines.registry import generator_named
from worldreel.data.prepared import exact_sample
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seeds
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.metrics.extractors.agreement import AgainstVideo
from worldreel.metrics.extractors.motion import CheapMotion
from worldreel.metrics.geometry.scores import label_scores
from worldreel.metrics.recipe import SceneSource
from worldreel.model.loading import load_pipeline
from worldreel.model.locations import NANO, NANO_NAME
from worldreel.scene import Scene
from worldreel.training.latents import encode_sample

FORMAT = Format(17, 64, 96, 24)
CLIP = Clip(NANO, "", "", FORMAT)  # Extractors read only its format.


@pytest.fixture(scope="module")
def samples():
    return [exact_sample(procedural_sample(seed, FORMAT)) for seed in islice(scene_seeds(held_out=True), 32)]


@pytest.fixture(scope="module")
def nano():
    return generator_named(NANO_NAME)


@pytest.fixture(scope="module")
def generated(nano, samples):
    return list(
        nano.generate_all(
            Request(sample.video[0], sample.caption, seed) for seed, sample in enumerate(samples)
        )
    )


def mean_scores(scenes, samples):
    scores = [
        numbers(label_scores(scene, sample.scene)) for scene, sample in zip(scenes, samples, strict=True)
    ]
    return {name: np.nanmean([of_clip[name] for of_clip in scores]) for name in scores[0]}


def test_it_is_small():
    assert sum(path.stat().st_size for path in NANO.rglob("*") if path.is_file()) < 10**7


@torch.no_grad()
def test_the_dpt_reads_clean_latents(samples):
    pipeline = load_pipeline(NANO)
    encoded = [encode_sample(pipeline, sample) for sample in samples]
    scenes = pipeline.decode(
        torch.stack([torch.cat([latents["rgb"], latents["geo_motion"]], 1) for latents in encoded]).float()
    ).scenes
    ours = mean_scores(scenes, samples)
    idle = {"depth": np.ones((5, 64, 96), np.float32), "camera_to_world": np.tile(np.eye(4), (5, 1, 1))}
    trivial = mean_scores(
        [replace(scene, **idle, scene_flow=0 * scene.scene_flow) for scene in scenes], samples
    )
    print({name: (round(ours[name], 4), round(trivial[name], 4)) for name in sorted(ours)})
    assert (
        ours["label_depth_delta1"] > 80 and ours["label_depth_log_rmse"] < trivial["label_depth_log_rmse"] / 2
    )
    assert all(ours[name] < trivial[name] for name in ("label_ate_anchored", "label_scene_flow_error"))


def extracted(extractor, video, name):
    extractor.feed(video)
    return np.mean(extractor.finish()[name])


def test_its_videos_move(generated, samples):
    ours, real = (
        [extracted(CheapMotion(CLIP), clip.video, "camera_motion") for clip in side]
        for side in (generated, samples)
    )
    print(f"motion {800 * np.mean(ours):.1f}, real {800 * np.mean(real):.1f}, least {800 * min(ours):.1f}")
    assert np.mean(ours) > np.mean(real) / 4


def test_its_geometry_agrees_with_its_own_video_better_than_with_anothers(generated):
    def error(scene, video):
        return extracted(
            AgainstVideo(CLIP, SceneSource("", lambda: replace(scene, scene_flow=None))),
            video,
            "rigid_flow_error",
        )

    errors = np.array(
        [
            [error(generation.scene, generated[index - shift].video) for shift in range(5)]
            for index, generation in enumerate(generated)
        ]
    )
    matched, others = errors[:, 0], errors[:, 1:].mean(axis=1)
    print(f"own {matched.mean():.2f}, others' {others.mean():.2f}, better on {(matched < others).sum()}")
    assert (matched < others).all()


def test_the_same_seed_gives_the_same_clip(nano, samples, generated):
    request = Request(samples[1].video[0], samples[1].caption, 1)
    assert np.abs(nano.generate(request).video.astype(int) - generated[1].video).max() <= 1
    assert np.abs(nano.generate(replace(request, seed=2)).video.astype(int) - generated[1].video).mean() > 2
    with pytest.raises(InputError, match="17x64x96@24"):
        nano.generate(replace(request, format=Format(49, 480, 720, 8)))


def test_any_image_gives_a_video_a_scene_a_preview_and_a_recording(cli, tmp_path):
    Image.new("LA", (31, 777), (90, 200)).save(tmp_path / "odd one.png")
    arguments = (
        "generate",
        NANO_NAME,
        "--image",
        tmp_path / "odd one.png",
        "--prompt",
        "猫 in the rain",
        "--out",
        tmp_path / "clips",
    )
    code, out, _ = cli(*arguments)
    video, scene, preview = (tmp_path / line for line in out.splitlines())
    assert code == 0 and Clip.open(video).format == FORMAT and len(Scene.load(scene).arrays) == 8
    assert Clip.open(preview).format == Format(17, 192, 4 * 288, 24)
    assert cli(*arguments)[0] == 2  # It would overwrite the first.

    code, out, _ = cli("view", video)
    assert code == 0 and (tmp_path / out.strip()).stat().st_size > 5 * 64 * 96 * 6
