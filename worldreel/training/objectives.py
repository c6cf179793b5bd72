"""What each stage minimises.

An objective draws all of an example's randomness from the generator that it is handed. So the weights do
not depend on how examples are spread over processes, nor on where a run was interrupted.
"""

import torch
import torch.nn.functional as F
from diffusers import AutoencoderKLCogVideoX
from torch import Tensor, nn

from worldreel.data.mix import Draw
from worldreel.model.dpt import TemporalDpt
from worldreel.model.losses import Labels, diffusion_losses, dpt_losses, regularisers, static_reprojection
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.streams import both_streams
from worldreel.training.config import VARIANTS, LossWeights, TrainConfig, VaeStage
from worldreel.training.data import TrainingData
from worldreel.training.latents import LatentCache, Tensors

_PRIOR_WEIGHT = 1e-3
_OFFSET_EMBEDDING = 2.0  # What CogVideoX 1.5's pipeline always passes.


class Objective(nn.Module):
    """Its children are diffusers models. `forward` gives the named losses of a batch, weights applied."""

    _no_split_modules = ("CogVideoXBlock",)  # The units that FSDP shards.

    def example(self, draw: Draw, generator: torch.Generator, step: int) -> Tensors:
        raise NotImplementedError


def _below(limit: int, generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randint(limit, shape, generator=generator)


class Reconstruction(Objective):
    """One VAE learns both streams. Crops are far cheaper; the last steps fit its norms to whole clips."""

    def __init__(self, vae: AutoencoderKLCogVideoX, data: TrainingData, stage: VaeStage) -> None:
        super().__init__()
        self.vae, self.data, self.stage = vae, data, stage

    def example(self, draw: Draw, generator: torch.Generator, step: int) -> Tensors:
        sample = self.data.load(draw)
        streams = both_streams(sample)
        if step < self.stage.steps - self.stage.whole_steps:
            for axis, length in enumerate(self.stage.crop, 2):
                streams = streams.narrow(
                    axis, int(_below(streams.shape[axis] - length + 1, generator)), length
                )
        return {"streams": streams}

    def forward(self, batch: Tensors) -> Tensors:
        streams = batch["streams"].flatten(0, 1)
        # Decoding the mean needs no noise. The prior then only keeps the latents small and centred.
        posterior = self.vae.encode(streams).latent_dist
        error = self.vae.decode(posterior.mean).sample.float() - streams
        losses = (error.abs() + error.square()).unflatten(0, (-1, 2)).transpose(0, 1).flatten(1).mean(dim=1)
        # The variance is held near zero, so that a pipeline which samples the posterior gets its mean.
        prior = posterior.mean.float().square().mean() + (posterior.logvar.float() + 12).square().mean()
        return {"rgb": losses[0], "geo_motion": losses[1] / 2, "prior": _PRIOR_WEIGHT * prior}


def _weighted_dpt_losses(dpt_terms: Tensors, weights: LossWeights) -> Tensors:
    return dpt_terms | {"flow": weights.flow * dpt_terms["flow"]}


def _labels(batch: Tensors) -> Labels:
    return Labels(*(batch[name] for name in Labels._fields))


class Perception(Objective):
    """Stage 1 of the DPT: Eq. 2, from clean latents."""

    def __init__(self, dpt: TemporalDpt, cache: LatentCache, stream: str, weights: LossWeights) -> None:
        super().__init__()
        self.dpt, self.cache, self.stream, self.weights = dpt, cache, stream, weights

    def example(self, draw: Draw, generator: torch.Generator, step: int) -> Tensors:
        return self.cache.read(draw, [self.stream, *Labels._fields])

    def forward(self, batch: Tensors) -> Tensors:
        geometry = self.dpt(batch[self.stream])
        with torch.autocast(geometry.depth.device.type, enabled=False):
            losses = _weighted_dpt_losses(dpt_losses(geometry, _labels(batch)), self.weights)
        return {name: losses[name] for name in ("depth", "camera")} if self.dpt.config.static else losses


class Denoising(Objective):
    """Stage 1 of the transformer: Eq. 1."""

    reads: tuple[str, ...] = ()

    def __init__(self, pipeline: WorldReelPipeline, cache: LatentCache, prompt_dropout: float) -> None:
        super().__init__()
        self.transformer, self.pipeline, self.cache = pipeline.transformer, pipeline, cache
        self.channels, self.prompt_dropout = pipeline.vae.config.latent_channels, prompt_dropout
        self.streams = ("rgb", cache.second)[: self.transformer.config.out_channels // self.channels]
        self.empty_prompt = cache.read(None, ["prompt"])

    def example(self, draw: Draw, generator: torch.Generator, step: int) -> Tensors:
        example = self.cache.read(draw, [*self.streams, "image", "prompt", *self.reads])
        if torch.rand((), generator=generator) < self.prompt_dropout:
            example |= self.empty_prompt
        clean = torch.cat([example.pop(name) for name in self.streams], dim=1)
        padding = -len(clean) % (self.transformer.config.patch_size_t or 1)
        clean = torch.cat([clean[:1]] * padding + [clean])
        return example | {
            "clean": clean,
            "noise": torch.randn(clean.shape, generator=generator),
            "timestep": _below(self.pipeline.scheduler.config.num_train_timesteps, generator),
        }

    def forward(self, batch: Tensors) -> Tensors:
        return self.denoise(batch)[0]

    def denoise(self, batch: Tensors) -> tuple[Tensors, Tensor]:
        """The losses, and the clean latents as predicted."""
        clean, noise, timestep = batch["clean"], batch["noise"], batch["timestep"]
        scheduler, config = self.pipeline.scheduler, self.transformer.config
        noisy = scheduler.add_noise(clean, noise, timestep)
        frames, channels = clean.shape[1:3]
        image = F.pad(batch["image"], (0, 0, 0, 0, 0, channels - self.channels, 0, frames - 1))
        rotary = None
        if config.use_rotary_positional_embeddings:
            size = self.cache.data.format.size
            rotary = self.pipeline._prepare_rotary_positional_embeddings(*size, frames, clean.device)
        predicted = self.transformer(
            hidden_states=torch.cat([noisy, image], dim=2),
            encoder_hidden_states=batch["prompt"],
            timestep=timestep,
            ofs=clean.new_full((1,), _OFFSET_EMBEDDING) if config.ofs_embed_dim else None,
            image_rotary_emb=rotary,
        ).sample.float()
        losses = diffusion_losses(predicted, scheduler.get_velocity(clean, noise, timestep), self.channels)
        # With these arguments the same formula, sqrt(a) z - sqrt(1 - a) v, gives the clean latent.
        return losses, scheduler.get_velocity(predicted, noisy, timestep)


class Joint(Denoising):
    """Stage 2: Eq. 4. The DPT reads the predicted clean latent, so its losses reach the transformer."""

    reads = Labels._fields

    def __init__(self, pipeline: WorldReelPipeline, cache: LatentCache, config: TrainConfig) -> None:
        super().__init__(pipeline, cache, config.prompt_dropout)
        self.variant, self.weights = VARIANTS[config.variant], config.loss_weights
        self.dpt = pipeline.dpt.requires_grad_(not self.variant.freeze_dpt)
        self.reprojection_limit = config.reprojection_limit

    def example(self, draw: Draw, generator: torch.Generator, step: int) -> Tensors:
        example = super().example(draw, generator, step)
        frames = len(example["depth"])
        return example | {
            "partners": (torch.arange(frames) + 1 + _below(frames - 1, generator, frames)) % frames
        }

    def forward(self, batch: Tensors) -> Tensors:
        losses, clean = self.denoise(batch)
        labels = _labels(batch)
        geometry = self.dpt(clean[:, -labels.depth.shape[1] :, -self.channels :])
        with torch.autocast(clean.device.type, enabled=False):
            if self.variant.is_static:
                terms = static_reprojection(geometry, batch["partners"], self.reprojection_limit)
            else:
                terms = regularisers(geometry, labels, batch["partners"])
            losses |= {name: self.weights.regularisers * term for name, term in terms.items()}
            if not self.variant.freeze_dpt:
                terms = _weighted_dpt_losses(dpt_losses(geometry, labels), self.weights)
                losses |= {name: self.weights.dpt * term for name, term in terms.items()}
        return losses
