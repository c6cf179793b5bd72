"""A configuration's jobs. Each is named by all that its weights depend on, so variants share them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from worldreel.media.format import Format
from worldreel.plumbing.files import digest, folder_digest
from worldreel.training.config import VARIANTS, Stage, TrainConfig

ENCODERS = ("vae", "text_encoder", "tokenizer")


def checkpoint_name(step: int) -> str:
    return f"step-{step:07d}"


def checkpoints_in(folder: Path) -> dict[int, Path]:
    return {int(path.name.removeprefix("step-")): path for path in sorted(folder.glob("step-*"))}


@dataclass(frozen=True)
class Origin:
    """The pipeline that supplies the frozen encoders, the scheduler and the first transformer."""

    folder: Path
    key: str
    encoders_key: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls(folder, folder_digest(folder), digest([folder_digest(folder / name) for name in ENCODERS]))

    @property
    def has_dpt(self) -> bool:
        return (self.folder / "dpt").is_dir()


@dataclass(frozen=True)
class Job:
    name: str
    stage: Stage
    key: str
    folder: Path

    @property
    def result(self) -> Path:
        return self.folder / checkpoint_name(self.stage.steps)


@dataclass(frozen=True)
class TrainingPlan:
    origin: Origin
    jobs: dict[str, Job]
    model: Path


def vae_format(config: TrainConfig) -> Format:
    return replace(config.clip_format, fps=(config.vae and config.vae.fps) or config.clip_format.fps)


def plan_jobs(
    config: TrainConfig, out: Path, given: Origin | None, data_key: Callable[[Format], str]
) -> TrainingPlan:
    variant, jobs, data = VARIANTS[config.variant], {}, data_key(config.clip_format)

    def add(name: str, stage: Stage, reads: list[object], data: str = data) -> str:
        key = digest(name, stage.model_dump(), config.seed, data, reads)
        jobs[name] = Job(name, stage, key, out / "stages" / f"{name}-{key[:12]}")
        return key

    if given:
        origin, transformer = given, given.key
    else:
        assert config.vae and config.base
        vae = add("vae", config.vae, [], data_key(vae_format(config)))
        key = digest(vae, config.base.architecture.model_dump())
        origin = Origin(out / "stages" / f"untrained-{key[:12]}", key, key)
        transformer = add("base", config.base, [key, config.prompt_dropout])
    dpt, weights = None, config.loss_weights
    if variant.stream:
        reads: list[object] = [transformer, variant.stream, config.lora_rank, config.prompt_dropout]
        transformer = add("diffusion", config.diffusion, reads)
        start = origin.key if origin.has_dpt else origin.encoders_key
        dpt = add("dpt", config.dpt, [start, variant.stream, weights.flow])
    if variant.joint:
        limit = config.reprojection_limit if variant.is_static else None
        reads = [transformer, dpt, variant.freeze_dpt, weights.model_dump(), limit]
        transformer = dpt = add("joint", config.joint, reads)
    key = digest(transformer, dpt, config.sampling.model_dump(), config.half_precision)
    return TrainingPlan(origin, jobs, out / "models" / f"{config.variant}-{key[:12]}")
