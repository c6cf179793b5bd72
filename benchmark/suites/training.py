"""The training that a suite's methods need."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from worldreel.baselines.builtin import Trained
from worldreel.errors import InputError, RunError
from worldreel.media.format import Format
from worldreel.model.locations import local_pipeline
from worldreel.plumbing.files import digest
from worldreel.training.config import TrainConfig
from worldreel.training.data import TrainingData
from worldreel.training.jobs import Origin, TrainingPlan, plan_jobs

_BAD_INPUT = 2


def _data_key(config: TrainConfig, format: Format) -> str:
    if all(source.folder.exists() for source in config.data if source.folder):
        return TrainingData(config.data, format).identity
    return digest([source.model_dump(mode="json") for source in config.data], str(format))


def training_plan(method: Trained, out: Path) -> TrainingPlan:
    """Weights and data that are not here yet count by name, which still shows what the variants share."""
    config, given = method.training, None
    if name := config.checkpoint:
        folder = local_pipeline(name)
        given = Origin.of(folder) if folder else Origin(Path(name), name, name)
    return plan_jobs(config, out / "training", given, partial(_data_key, config))


def trained_model(method: Trained, out: Path, launcher: list[str]) -> Path:
    """In a process of its own, which a launcher can spread over GPUs, and which then frees them."""
    if not training_plan(method, out).model.exists():
        variant = ["--variant", method.variant] if method.variant else []
        command = [sys.executable, "-P", "-m", "worldreel.benchmark", "train", method.config, *variant]
        status = subprocess.call([*launcher, *command, "--out", out / "training"], stdout=subprocess.DEVNULL)
        if status:
            raise (InputError if status == _BAD_INPUT else RunError)(f"{method.config}: its training failed")
    return training_plan(method, out).model
