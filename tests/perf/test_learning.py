"""`video_fd` along a run of `worldreel train nano`, whose --out is named by WORLDREEL_NANO_RUN."""

import os
import shutil
from itertools import islice
from pathlib import Path

import pytest

from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.worldreel_model import WorldReel
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seeds
from worldreel.metrics.protocols import Protocol
from worldreel.model.locations import NANO

RUN = os.environ.get("WORLDREEL_NANO_RUN")
CHECKPOINTS = [
    "untrained-*",
    "base-*/step-0001000",
    "base-*/step-0004000",
]


@pytest.mark.skipif(not RUN, reason="needs a finished training run")
def test_video_fd_falls_with_training(lite_weights, report, tmp_path):
    format = WorldReel().format
    samples = [procedural_sample(seed, format, [0]) for seed in islice(scene_seeds(held_out=True), 12)]
    for sample in samples:
        Generation(sample.video, sample.fps).save(tmp_path / "real", sample.clip)
    stages = [max(Path(RUN).absolute().glob(f"stages/{pattern}")) for pattern in CHECKPOINTS]
    for number, stage in enumerate([*stages, NANO]):
        model = shutil.copytree(
            NANO, tmp_path / f"model{number}", ignore=shutil.ignore_patterns("transformer")
        )
        (model / "transformer").symlink_to(stage / "transformer")
        requests = (Request(sample.video[0], sample.caption, seed) for seed, sample in enumerate(samples))
        for sample, generation in zip(samples, WorldReel(model).generate_all(requests), strict=True):
            generation.save(tmp_path / str(number), sample.clip)
    options = ScoreOptions(
        tmp_path / "real", protocol=Protocol("lite"), metrics=["video_fd"], weights=lite_weights
    )
    summary = score(
        [tmp_path / str(number) for number in range(len(CHECKPOINTS) + 1)], tmp_path / "out", options
    ).summary
    for pattern, row in zip([*CHECKPOINTS, "finished"], summary.itertuples(), strict=True):
        report(f"{pattern}: video_fd {row.value:.0f} [{row.low:.0f}, {row.high:.0f}]")
    assert summary["value"].iloc[-1] < summary["value"].iloc[:2].min()
