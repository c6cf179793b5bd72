import os
import shutil
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from tests.support.processes import COMMAND
from tests.support.tiny_models import FORMAT, TRAINING, VERSION_1_5, tiny_pipeline
from worldreel.baselines.generator import Request
from worldreel.baselines.registry import generator_named
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.video import write_video
from worldreel.training.config import VARIANTS, LossWeights, load_config
from worldreel.training.train import train

# The processes meet through a file, and talk over loopback alone.
WORKER = """
import os, sys, torch
torch.distributed.init_process_group("gloo", sys.argv.pop(1), rank=int(os.environ["RANK"]), world_size=2)
from worldreel.benchmark.cli.app import main
main()
"""


@pytest.fixture(scope="module")
def toml(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "tiny.toml"
    path.write_text(TRAINING)
    return path


@pytest.fixture(scope="module")
def config(toml):
    return load_config(toml)


@pytest.fixture(scope="module")
def models(config, toml):
    return {
        name: train(config.model_copy(update={"variant": name}), toml.parent / "out")
        for name in list(VARIANTS)[:5]
    }


def weights(model, *parts):
    parts = parts or ("vae", "transformer", "dpt")
    return {
        f"{part}.{key}": tensor
        for part in parts
        for key, tensor in load_file(next((model / part).glob("*.safetensors"))).items()
    }


def same(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[key], b[key]) for key in a)


def mean_gap(a, b):
    return torch.cat([(a[key] - b[key]).flatten() for key in a]).abs().mean()


def test_five_variants_are_seven_jobs_on_one_base(models, toml):
    stages = sorted(path.name.split("-")[0] for path in (toml.parent / "out/stages").iterdir())
    assert stages == ["base", *["diffusion"] * 2, *["dpt"] * 2, *["joint"] * 3, "untrained", "vae"]
    request = Request(procedural_sample(0, FORMAT).video[0])
    for name, model in models.items():
        generation = generator_named(str(model)).generate(request)
        assert generation.scene.depth.shape == (3, 32, 48) and (generation.optical_flow is not None) == (
            VARIANTS[name].stream == "geo_motion"
        )


def test_geovideo_and_the_base_model_share_the_first_stages(config, models, toml, tmp_path):
    out = shutil.copytree(toml.parent / "out", tmp_path / "out")
    base, geovideo = (
        train(config.model_copy(update={"variant": name}), out) for name in ("base", "geovideo")
    )
    added = {path.name for path in out.glob("stages/*")} - {
        path.name for path in toml.parent.glob("out/stages/*")
    }
    assert sorted(name.split("-")[0] for name in added) == ["diffusion", "dpt", "joint"]
    request = Request(procedural_sample(0, FORMAT).video[0])
    assert generator_named(str(base)).generate(request).scene is None
    generation = generator_named(str(geovideo)).generate(request)
    assert generation.scene.arrays.keys() == {"frames", "camera_to_world", "depth", "intrinsics"}
    assert generation.optical_flow is None

    silenced = config.model_copy(update={"variant": "geovideo", "loss_weights": LossWeights(regularisers=0)})
    without = train(silenced, out)
    assert not same(weights(without, "transformer"), weights(geovideo, "transformer"))
    assert same(weights(without, "dpt"), weights(geovideo, "dpt"))
    with pytest.raises(InputError, match="another latent"):
        train(config.model_copy(update={"checkpoint": str(geovideo)}), out)


def test_a_frozen_dpt_stays_as_it_was(models):
    before = models["without-joint"]
    assert same(weights(models["freeze-dpt"], "dpt"), weights(before, "dpt"))
    assert not same(weights(models["full"], "dpt"), weights(before, "dpt"))


@pytest.mark.parametrize(
    ("variant", "silenced"), [("full", "dpt"), ("full", "regularisers"), ("freeze-dpt", "regularisers")]
)
def test_the_4d_losses_reach_the_transformer(variant, silenced, config, models, toml, tmp_path):
    out = shutil.copytree(toml.parent / "out", tmp_path / "out")
    without = train(
        config.model_copy(update={"variant": variant, "loss_weights": LossWeights(**{silenced: 0})}), out
    )
    key = "transformer.transformer_blocks.0.attn1.to_q.weight"
    assert not torch.equal(weights(without)[key], weights(models[variant])[key])


def test_a_killed_run_ends_with_the_same_weights(config, models, toml, tmp_path):
    with subprocess.Popen([*COMMAND, "train", toml, "--out", tmp_path], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("stages/diffusion-*/step-0000002")):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -9 and not list(tmp_path.glob("stages/joint-*"))
    assert same(weights(train(config, tmp_path)), weights(models["full"]))


@pytest.mark.parametrize("rank", [None, 2])
def test_every_stage_resumes_exactly(rank, config, tmp_path):
    config = config.model_copy(update={"lora_rank": rank})
    unbroken = weights(train(config, tmp_path))
    for finished in [*tmp_path.glob("stages/*/step-0000004"), tmp_path / "models"]:
        shutil.rmtree(finished)
    assert same(weights(train(config, tmp_path)), unbroken)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback device")
def test_two_processes_train_as_one(models, toml, tmp_path):
    environment = {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    environment |= {"ACCELERATE_USE_CPU": "1", "OMP_NUM_THREADS": "1"}
    command = [
        sys.executable,
        "-P",
        "-c",
        WORKER,
        (tmp_path / "meeting").as_uri(),
        "train",
        toml,
        "--out",
        tmp_path,
    ]
    workers = [
        subprocess.Popen(command, env=os.environ | environment | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [worker.wait(200) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    one, two = weights(models["full"]), weights(next((tmp_path / "models").iterdir()))
    assert mean_gap(one, two) < 0.05 * mean_gap(one, weights(models["without-joint"]))


def test_accumulation_and_checkpointing_change_nothing(config, models, tmp_path):
    execution = config.execution.model_copy(update={"micro_batch": 3, "gradient_checkpointing": True})
    one, other = (
        weights(models["full"]),
        weights(train(config.model_copy(update={"execution": execution}), tmp_path)),
    )
    assert mean_gap(one, other) < 0.05 * mean_gap(one, weights(models["without-joint"]))


@pytest.mark.parametrize("version", [{}, VERSION_1_5], ids=["1.0", "1.5"])
def test_lora_on_a_checkpoint_with_curves_and_samples(version, config, tmp_path):
    tiny_pipeline(**version).save_pretrained(tmp_path / "base")
    execution = config.execution.model_copy(
        update={"samples": True, "trackers": ["tensorboard"], "checkpoint_every": 4}
    )
    changes = {"checkpoint": str(tmp_path / "base"), "lora_rank": 2, "execution": execution}
    before, after = (
        weights(tmp_path / "base", "transformer"),
        weights(train(config.model_copy(update=changes), tmp_path), "transformer"),
    )
    changed = {key.split(".")[-2] for key in before if not torch.equal(before[key].float(), after[key])}
    assert before.keys() == after.keys() and changed == {"to_q", "to_k", "to_v", "0", "proj", "proj_out"}
    events = b"".join(path.read_bytes() for path in (tmp_path / "logs").glob("events*"))
    assert b"joint/depth_regulariser" in events and b"diffusion/sample" in events
    assert len(list(tmp_path.glob("stages/*/samples/*.mp4"))) == 2


def test_two_videos_of_ones_own_are_enough(cli, tmp_path):
    for seed in range(2):
        write_video(tmp_path / f"videos/{seed}.mp4", procedural_sample(seed, Format(12, 96, 144, 8)).video, 8)
    assert (
        cli("prepare", "videos", tmp_path / "videos", "--format", FORMAT, "--out", tmp_path / "prepared")[0]
        == 0
    )
    (tmp_path / "mine.toml").write_text(TRAINING.replace("procedural = 6", 'folder = "prepared"'))
    code, model, _ = cli("train", tmp_path / "mine.toml", "--out", tmp_path / "out")
    assert code == 0 and all(tensor.isfinite().all() for tensor in weights(tmp_path / model.strip()).values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('preset = "nano"\n[joint]\nlearning_rat = 1', "joint.learning_rat: .*did you mean `learning_rate`"),
        ('preset = "nano"\nformat = "13x64x96@8"', "9, 17, 25"),
        ('preset = "nano"\ndata = [{}]', "data.0: give either"),
        ('preset = "nano"\ndpt.architecture.width = 3', "dpt.architecture.*did you mean `widths`"),
        ('preset = "huge"', "nano, paper"),
        ("steps = ", "not TOML"),
    ],
)
def test_a_mistake_names_its_key(text, message, tmp_path):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "run.toml")
