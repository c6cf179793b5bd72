"""`worldreel train` as a function: which stages a variant takes, and what each starts from."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from worldreel.data.mix import Draw
from worldreel.errors import InputError
from worldreel.files import atomic_folder, digest, folder_digest, write_text
from worldreel.model.dpt import TemporalDpt
from worldreel.model.loading import load_model, load_pipeline
from worldreel.model.locations import pipeline_folder
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.widening import widen
from worldreel.runtime import keep_freed_memory
from worldreel.training import scratch
from worldreel.training.checkpoints import add_lora
from worldreel.training.config import VARIANTS, TrainConfig
from worldreel.training.data import TrainingData
from worldreel.training.latents import LatentCache
from worldreel.training.objectives import Denoising, Joint, Objective, Perception, Reconstruction
from worldreel.training.stages import Stages, Trained

_CALIBRATION_CLIPS = 16
_ENCODERS = ("vae", "text_encoder", "tokenizer")
_RECORD = "training.json"


def train(config: TrainConfig, out: Path) -> Path:
    """Train what `out` does not hold yet, and return the folder of the finished pipeline."""
    keep_freed_memory()
    data = TrainingData(config.data, config.clip_format)
    data.load(data.mix(config.seed)[0])  # Clips of another format are refused before any download.
    accelerator = Accelerator(
        mixed_precision=config.execution.precision,
        log_with=config.execution.trackers or None,
        project_dir=out,
        # One process may wait for hours while the others encode clips or draw samples.
        kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(days=1))],
    )
    stages = Stages(config, data, out, accelerator)
    with accelerator.main_process_first():
        given = pipeline_folder(config.checkpoint) if config.checkpoint else None
    accelerator.init_trackers("logs")
    origin = Trained(given, folder_digest(given)) if given else _untrained(stages)
    run = _Run(stages, origin)
    transformer = run.diffusion(origin if given else run.base())
    dpt = run.dpt()
    if run.variant.joint:
        transformer = dpt = run.joint(transformer, dpt)

    key = digest(transformer.key, dpt.key, config.sampling.model_dump(), config.half_precision)
    model = out / "models" / f"{config.variant}-{key[:12]}"
    if accelerator.is_main_process and not model.exists():
        _save_model(run.pipeline(transformer, dpt), config, model)
    accelerator.wait_for_everyone()
    for tracker in accelerator.trackers:
        tracker.finish()
    return model


def _save_model(pipeline: WorldReelPipeline, config: TrainConfig, folder: Path) -> None:
    networks = pipeline.vae, pipeline.transformer, pipeline.dpt
    for part in (pipeline, *networks):
        part.register_to_config(_name_or_path="")  # diffusers would publish this machine's paths.
    for network in networks if config.half_precision else ():
        network.half()
    with atomic_folder(folder) as partial:
        pipeline.save_pretrained(partial)
        write_text(partial / _RECORD, config.model_dump_json(indent=1, exclude={"execution"}))


def _untrained(stages: Stages) -> Trained:
    """A pipeline with a trained VAE and a random transformer."""
    config = stages.config
    vae_stage, base_stage = config.vae, config.base
    assert vae_stage and base_stage
    data = TrainingData(config.data, replace(config.clip_format, fps=vae_stage.fps or config.clip_format.fps))
    trained = replace(stages, data=data).run(
        "vae",
        vae_stage,
        [],
        lambda _: Reconstruction(
            scratch.new_vae(vae_stage.architecture.model_dump(), data.format), data, vae_stage
        ),
    )
    key = digest(trained.key, base_stage.architecture.model_dump())
    folder = stages.out / "stages" / f"untrained-{key[:12]}"
    if stages.accelerator.is_main_process and not folder.exists():
        vae, mix = load_model(trained.folder, "vae"), data.mix(config.seed)
        scratch.calibrate(vae, (data.load(mix[position]) for position in range(_CALIBRATION_CLIPS)))
        torch.manual_seed(config.seed)
        with atomic_folder(folder) as partial:
            scratch.new_pipeline(vae, base_stage.architecture.model_dump(), data.format).save_pretrained(
                partial
            )
    stages.accelerator.wait_for_everyone()
    return Trained(folder, key)


class _Run:
    """The stages that follow the VAE. `origin` supplies the frozen encoders and the scheduler."""

    def __init__(self, stages: Stages, origin: Trained) -> None:
        self.stages, self.origin, self.config = stages, origin, stages.config
        self.variant = VARIANTS[self.config.variant]
        self.stream = "geo_motion" if self.variant.geo_motion else "rgb"
        self.cache = LatentCache(
            stages.data, digest([folder_digest(origin.folder / name) for name in _ENCODERS])
        )

    def pipeline(self, transformer: Trained, dpt: Trained | None = None) -> WorldReelPipeline:
        format = self.config.clip_format
        pipeline = load_pipeline(
            self.origin.folder,
            transformer=load_model(transformer.folder, "transformer"),
            dpt=dpt and load_model(dpt.folder, "dpt"),
            fps=format.fps,
            **self.config.sampling.model_dump(),
        )
        pipeline.adopt_shape(format.frames, *format.size)
        return pipeline

    def _ready(self, draws: set[Draw], transformer: Trained, dpt: Trained | None = None) -> WorldReelPipeline:
        pipeline = self.pipeline(transformer, dpt)
        self.cache.fill(draws, pipeline, self.stages.accelerator)
        return pipeline

    def _tunable(self, pipeline: WorldReelPipeline) -> WorldReelPipeline:
        is_wide = pipeline.transformer.config.out_channels > pipeline.vae.config.latent_channels
        if is_wide and not self.variant.geo_motion:
            raise InputError(
                f"{self.config.checkpoint}: has a geo-motion latent, which {self.config.variant} lacks"
            )
        if self.variant.geo_motion and not is_wide:
            widen(pipeline.transformer)
        if self.config.lora_rank:
            add_lora(pipeline.transformer, self.config.lora_rank)
        return pipeline

    def base(self) -> Trained:
        def build(draws: set[Draw]) -> Objective:
            return Denoising(self._ready(draws, self.origin), self.cache, self.config.prompt_dropout)

        assert self.config.base
        return self.stages.run(
            "base", self.config.base, [self.origin.key, self.config.prompt_dropout], build, self.origin
        )

    def diffusion(self, start: Trained) -> Trained:
        def build(draws: set[Draw]) -> Objective:
            return Denoising(self._tunable(self._ready(draws, start)), self.cache, self.config.prompt_dropout)

        reads: list[object] = [start.key, self.stream, self.config.lora_rank, self.config.prompt_dropout]
        return self.stages.run("diffusion", self.config.diffusion, reads, build, self.origin)

    def dpt(self) -> Trained:
        inherits = (self.origin.folder / "dpt").is_dir()

        def build(draws: set[Draw]) -> Objective:
            pipeline = self._ready(draws, self.origin, self.origin if inherits else None)
            shape = pipeline.vae.config.latent_channels, pipeline.vae_scale_factor_spatial
            dpt = (
                pipeline.dpt if inherits else TemporalDpt(*shape, **self.config.dpt.architecture.model_dump())
            )
            return Perception(dpt, self.cache, self.stream, self.config.loss_weights)

        reads: list[object] = [
            self.cache.key,
            inherits and self.origin.key,
            self.stream,
            self.config.loss_weights.flow,
        ]
        return self.stages.run("dpt", self.config.dpt, reads, build)

    def joint(self, transformer: Trained, dpt: Trained) -> Trained:
        config, freeze = self.config, self.variant.freeze_dpt

        def build(draws: set[Draw]) -> Objective:
            pipeline = self._tunable(self._ready(draws, transformer, dpt))
            return Joint(pipeline, self.cache, config.prompt_dropout, config.loss_weights, freeze)

        reads: list[object] = [transformer.key, dpt.key, freeze, config.loss_weights.model_dump()]
        return self.stages.run("joint", config.joint, reads, build, self.origin)
