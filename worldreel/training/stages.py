"""Running one job, unless it is done."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from PIL import Image

from worldreel.data.mix import Draw, Mix
from worldreel.errors import InputError
from worldreel.media.video import write_video
from worldreel.model.loading import load_model, load_pipeline
from worldreel.networks.layers import to_channels_last
from worldreel.plumbing.files import seed_from
from worldreel.plumbing.progress import note
from worldreel.training.config import TrainConfig
from worldreel.training.data import TrainingData
from worldreel.training.jobs import Job, checkpoint_name
from worldreel.training.loop import optimise
from worldreel.training.objectives import Objective


@dataclass(frozen=True)
class Stages:
    config: TrainConfig
    data: TrainingData
    accelerator: Accelerator

    def run(self, job: Job, build: Callable[[set[Draw]], Objective], origin: Path | None = None) -> Path:
        """`build` is given the clips that will be drawn. With an `origin`, checkpoints get a sample video."""
        name, stage = job.name, job.stage
        if stage.batch % self.accelerator.num_processes:
            raise InputError(f"{name}: a batch of {stage.batch} does not divide among the processes")
        if job.result.exists():
            note(f"{name}: already trained")
            return job.result
        seed = seed_from(self.config.seed, name)
        mix = self.data.mix(seed)
        torch.manual_seed(seed)
        objective = to_channels_last(build(_drawn(mix, stage.steps * stage.batch)))

        def sample(step: int) -> None:
            if origin and self.config.execution.samples and self.accelerator.is_main_process:
                self._sample(name, origin, job.folder, step, mix[0])

        optimise(name, objective, stage, mix, job.folder, self.config.execution, self.accelerator, sample)
        return job.result

    def _sample(self, name: str, origin: Path, folder: Path, step: int, draw: Draw) -> None:
        """From the saved checkpoint, which is whole however the live model is sharded."""
        device = self.accelerator.device
        dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
        transformer = load_model(folder / checkpoint_name(step), "transformer", dtype)
        pipeline = load_pipeline(
            origin, dtype, transformer=transformer, dpt=None, **self.config.sampling.model_dump()
        )
        real = self.data.load(draw)
        video = pipeline.to(device)(
            Image.fromarray(real.video[0]), real.caption, generator=torch.Generator().manual_seed(0)
        ).videos[0]
        write_video(folder / "samples" / f"{checkpoint_name(step)}.mp4", video, real.fps)
        strip = np.hstack(list(video[:: max(1, len(video) // 4)]))
        for tracker in self.accelerator.trackers:
            layout = {"dataformats": "NHWC"} if tracker.name == "tensorboard" else {}
            if hasattr(tracker, "log_images"):
                tracker.log_images({f"{name}/sample": strip[None]}, step, **layout)


def _drawn(mix: Mix, count: int) -> set[Draw]:
    total, drawn = sum(map(len, mix.sets.values())), set()
    for position in range(count):
        drawn.add(mix[position])
        if len(drawn) == total:
            break
    return drawn
