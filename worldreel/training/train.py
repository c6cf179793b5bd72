"""`worldreel train` as a function: what each job starts from, and what it minimises."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from safetensors import SafetensorError

from worldreel.data.mix import Draw
from worldreel.errors import InputError, RunError
from worldreel.model.dpt import TemporalDpt
from worldreel.model.loading import hide_library_progress, load_model, load_pipeline
from worldreel.model.locations import pipeline_folder
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.widening import widen
from worldreel.networks.runtime import Runtime, has_bf16
from worldreel.plumbing.files import atomic_folder, digest, folder_digest, locked, write_text
from worldreel.plumbing.memory import keep_freed_memory
from worldreel.training import scratch
from worldreel.training.checkpoints import add_lora
from worldreel.training.config import VARIANTS, TrainConfig
from worldreel.training.data import TrainingData
from worldreel.training.jobs import ENCODERS, Origin, TrainingPlan, plan_jobs, vae_format
from worldreel.training.latents import LatentCache
from worldreel.training.objectives import Denoising, Joint, Objective, Perception, Reconstruction
from worldreel.training.stages import Stages

_CALIBRATION_CLIPS = 16
_RECORD = "training.json"
_UNRECORDED: Any = {
    "execution": True,
    "checkpoint": True,
    "data": {"__all__": {"folder"}},
}  # They hold paths.


def train(config: TrainConfig, out: Path) -> Path:
    """Train what `out` does not hold yet, and return the folder of the finished pipeline."""
    keep_freed_memory()
    hide_library_progress()
    try:
        return _train(config, out)
    except SafetensorError as error:  # It is no OSError, even for a full disk.
        raise RunError(f"{out}: {error}") from error


def _train(config: TrainConfig, out: Path) -> Path:
    data = TrainingData(config.data, config.clip_format)
    data.load(data.mix(config.seed)[0])  # Clips of another format are refused before any download.
    accelerator = Accelerator(
        mixed_precision=_precision(config.execution.precision),
        log_with=config.execution.trackers or None,
        project_dir=out,
        # One process may wait for hours while the others encode clips or draw samples.
        kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(days=1))],
    )
    with locked(out) if accelerator.is_main_process else nullcontext():
        with accelerator.main_process_first():
            given = Origin.of(pipeline_folder(config.checkpoint)) if config.checkpoint else None
        plan = plan_jobs(config, out, given, lambda format: TrainingData(config.data, format).identity)
        accelerator.init_trackers("logs")
        stages = Stages(config, data, accelerator)
        if not given:
            _make_origin(stages, plan)
        run = _Run(stages, plan)
        transformer, dpt = plan.origin.folder if given else run.base(), None
        if run.variant.stream:
            transformer, dpt = run.diffusion(transformer), run.dpt()
            if run.variant.joint:
                transformer = dpt = run.joint(transformer, dpt)
        if accelerator.is_main_process and not plan.model.exists():
            _save_model(run.pipeline(transformer, dpt), config, plan.model)
        accelerator.wait_for_everyone()
    for tracker in accelerator.trackers:
        tracker.finish()
    return plan.model


def _precision(asked: str) -> str:
    if asked == "auto":
        return "bf16" if has_bf16(Runtime.choose().device) else "no"
    return asked


def _save_model(pipeline: WorldReelPipeline, config: TrainConfig, folder: Path) -> None:
    networks = [model for model in (pipeline.vae, pipeline.transformer, pipeline.dpt) if model is not None]
    for part in (pipeline, *networks):
        part.register_to_config(_name_or_path="")  # diffusers would publish this machine's paths.
    for network in networks if config.half_precision else ():
        network.half()
    with atomic_folder(folder) as partial:
        pipeline.save_pretrained(partial)
        write_text(partial / _RECORD, config.model_dump_json(indent=1, exclude=_UNRECORDED))


def _make_origin(stages: Stages, plan: TrainingPlan) -> None:
    """A pipeline with a trained VAE and a random transformer."""
    config = stages.config
    vae_stage, base_stage = config.vae, config.base
    assert vae_stage and base_stage
    data = TrainingData(config.data, vae_format(config))
    trained = replace(stages, data=data).run(
        plan.jobs["vae"],
        lambda _: Reconstruction(
            scratch.new_vae(vae_stage.architecture.model_dump(), data.format), data, vae_stage
        ),
    )
    if stages.accelerator.is_main_process and not plan.origin.folder.exists():
        vae, mix = load_model(trained, "vae"), data.mix(config.seed)
        scratch.calibrate(vae, (data.load(mix[position]) for position in range(_CALIBRATION_CLIPS)))
        torch.manual_seed(config.seed)
        pipeline = scratch.new_pipeline(vae, base_stage.architecture.model_dump(), data.format)
        with atomic_folder(plan.origin.folder) as partial:
            pipeline.save_pretrained(partial)
    stages.accelerator.wait_for_everyone()


class _Run:
    """The jobs that follow the VAE. Each takes and gives folders with models in diffusers' layout."""

    def __init__(self, stages: Stages, plan: TrainingPlan) -> None:
        self.stages, self.jobs, self.config = stages, plan.jobs, stages.config
        self.origin, self.inherits_dpt = plan.origin.folder, plan.origin.has_dpt
        self.variant = VARIANTS[self.config.variant]
        encoders = digest([folder_digest(self.origin / name) for name in ENCODERS])
        second = "depth_video" if self.variant.is_static else "geo_motion"
        self.cache = LatentCache(stages.data, encoders, second)

    def pipeline(self, transformer: Path, dpt: Path | None = None) -> WorldReelPipeline:
        format = self.config.clip_format
        pipeline = load_pipeline(
            self.origin,
            transformer=load_model(transformer, "transformer"),
            dpt=dpt and load_model(dpt, "dpt"),
            fps=format.fps,
            **self.config.sampling.model_dump(),
        )
        pipeline.adopt_shape(format.frames, *format.size)
        return pipeline

    def _ready(self, draws: set[Draw], transformer: Path, dpt: Path | None = None) -> WorldReelPipeline:
        pipeline = self.pipeline(transformer, dpt)
        self.cache.fill(draws, pipeline, self.stages.accelerator)
        return pipeline

    def _tunable(self, pipeline: WorldReelPipeline) -> WorldReelPipeline:
        is_wide = pipeline.transformer.config.out_channels > pipeline.vae.config.latent_channels
        is_static = self.inherits_dpt and TemporalDpt.load_config(self.origin / "dpt").get("static", False)
        if is_wide > self.variant.is_wide or (self.inherits_dpt and is_static != self.variant.is_static):
            raise InputError(f"{self.config.checkpoint}: has another latent than {self.config.variant}")
        if self.variant.is_wide and not is_wide:
            widen(pipeline.transformer, copy_outputs=self.variant.is_static)
        if self.config.lora_rank:
            add_lora(pipeline.transformer, self.config.lora_rank)
        return pipeline

    def base(self) -> Path:
        def build(draws: set[Draw]) -> Objective:
            return Denoising(self._ready(draws, self.origin), self.cache, self.config.prompt_dropout)

        return self.stages.run(self.jobs["base"], build, self.origin)

    def diffusion(self, start: Path) -> Path:
        def build(draws: set[Draw]) -> Objective:
            return Denoising(self._tunable(self._ready(draws, start)), self.cache, self.config.prompt_dropout)

        return self.stages.run(self.jobs["diffusion"], build, self.origin)

    def dpt(self) -> Path:
        def build(draws: set[Draw]) -> Objective:
            pipeline = self._ready(draws, self.origin, self.origin if self.inherits_dpt else None)
            shape = pipeline.vae.config.latent_channels, pipeline.vae_scale_factor_spatial
            architecture = self.config.dpt.architecture.model_dump()
            dpt = pipeline.dpt or TemporalDpt(*shape, **architecture, static=self.variant.is_static)
            assert self.variant.stream
            return Perception(dpt, self.cache, self.variant.stream, self.config.loss_weights)

        return self.stages.run(self.jobs["dpt"], build)

    def joint(self, transformer: Path, dpt: Path) -> Path:
        def build(draws: set[Draw]) -> Objective:
            return Joint(self._tunable(self._ready(draws, transformer, dpt)), self.cache, self.config)

        return self.stages.run(self.jobs["joint"], build, self.origin)
