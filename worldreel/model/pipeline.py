"""WorldReel as a diffusers pipeline: CogVideoX's own sampling loop, on a wider latent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from diffusers import (
    AutoencoderKLCogVideoX,
    CogVideoXDDIMScheduler,
    CogVideoXDPMScheduler,
    CogVideoXImageToVideoPipeline,
    CogVideoXTransformer3DModel,
)
from diffusers.utils.torch_utils import randn_tensor
from torch import Tensor
from transformers import PreTrainedTokenizerBase, T5EncoderModel

from worldreel.errors import InputError
from worldreel.model.decoding import flow_in_pixels, to_scene
from worldreel.model.dpt import Geometry, TemporalDpt
from worldreel.scene import Scene


@dataclass(frozen=True)
class WorldReelOutput:
    """One entry a clip. A model without a DPT has no scenes, and one without geo-motion no optical flow."""

    videos: np.ndarray  # (B, T, H, W, 3) uint8
    optical_flow: list[np.ndarray] | None  # (T, H, W, 2) pixels, from frame f to f + 1
    scenes: list[Scene] | None


class WorldReelPipeline(CogVideoXImageToVideoPipeline):
    _optional_components = ["dpt"]
    model_cpu_offload_seq = "text_encoder->transformer->dpt->vae"

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        text_encoder: T5EncoderModel,
        vae: AutoencoderKLCogVideoX,
        transformer: CogVideoXTransformer3DModel,
        scheduler: CogVideoXDDIMScheduler | CogVideoXDPMScheduler,
        dpt: TemporalDpt | None = None,
        num_inference_steps: int = 50,
        guidance_scale: float = 6.0,
        fps: float = 8.0,
    ) -> None:
        super().__init__(tokenizer, text_encoder, vae, transformer, scheduler)
        self.register_modules(dpt=dpt)
        self.register_to_config(
            num_inference_steps=num_inference_steps, guidance_scale=guidance_scale, fps=fps
        )

    @property
    def clip_shape(self) -> tuple[int, int, int]:
        """The frames, height and width that the transformer was trained at."""
        config, stride = self.transformer.config, self.vae_scale_factor_spatial
        return config.sample_frames, config.sample_height * stride, config.sample_width * stride

    def adopt_shape(self, frames: int, height: int, width: int) -> None:
        """Record the clips that the transformer is about to be trained on as its own."""
        config, stride = self.transformer.config, self.vae_scale_factor_spatial
        multiple = stride * config.patch_size
        if (frames, height, width) == self.clip_shape:
            return
        if config.use_learned_positional_embeddings:
            shape = "x".join(map(str, self.clip_shape))
            raise InputError(
                f"this checkpoint has learnt positions for clips of {shape}, and takes no others"
            )
        if height % multiple or width % multiple:
            raise InputError(f"this checkpoint takes heights and widths that are multiples of {multiple}")
        self.transformer.register_to_config(
            sample_frames=frames,
            sample_height=height // stride,
            sample_width=width // stride,
            _use_default_values=[],
        )

    def prepare_latents(
        self, image: Tensor, batch_size: int, channels: int, *rest: Any, **named: Any
    ) -> tuple[Tensor, Tensor]:
        """The RGB noise is drawn as CogVideoX draws it, so a freshly widened model gives the same video."""
        *shape, dtype, device, generator, given = rest
        rgb_channels = self.vae.config.latent_channels
        noise, image_latents = super().prepare_latents(
            image, batch_size, rgb_channels, *shape, dtype, device, generator, given
        )
        if noise.shape[2] < channels:
            noise = torch.cat([noise, randn_tensor(noise.shape, generator, device, dtype)], dim=2)
        return noise, F.pad(image_latents, (0, 0, 0, 0, 0, channels - rgb_channels))

    @torch.no_grad()
    def __call__(self, image: Any, prompt: str | list[str] | None = None, **options: Any) -> WorldReelOutput:
        """Takes the options of CogVideoX's pipeline. Those left out are the model's own."""
        defaults = {
            "num_frames": self.clip_shape[0],
            "num_inference_steps": self.config.num_inference_steps,
            "guidance_scale": self.config.guidance_scale,
            "max_sequence_length": self.transformer.config.max_text_seq_length,
        }
        options = defaults | options | {"output_type": "latent", "return_dict": True}
        if options["num_frames"] % 8 != 1:
            raise InputError(f"CogVideoX's VAE makes 8N+1 frames, not {options['num_frames']}")
        latents = super().__call__(image, prompt, **options).frames
        # CogVideoX 1.5 pads the start to a whole number of patches in time.
        output = self.decode(
            latents[:, -((options["num_frames"] - 1) // self.vae_scale_factor_temporal + 1) :]
        )
        self.maybe_free_model_hooks()
        return output

    @torch.no_grad()
    def decode(self, latents: Tensor) -> WorldReelOutput:
        """The VAE takes one clip at a time, with both of its streams: more would only cost memory."""
        streams = latents.unflatten(2, (-1, self.vae.config.latent_channels)).transpose(1, 2)
        scenes = flows = None
        static = self.dpt is not None and self.dpt.config.static
        has_flow = self.dpt is not None and not static and streams.shape[1] == 2
        if self.dpt is not None:
            predictions = (self.dpt(clip[-1:].to(self.dpt.dtype)) for clip in streams)
            scenes = [
                to_scene(Geometry(*(part[0].cpu() for part in prediction)), static)
                for prediction in predictions
            ]
        decoded = [self._pixels(clip if has_flow else clip[:1]) for clip in streams]
        videos = np.stack(
            [(clip[0] * 127.5 + 127.5).round().clip(0, 255).astype(np.uint8) for clip in decoded]
        )
        if scenes and has_flow:
            pairs = [
                flow_in_pixels(clip[1, ..., 1:], scene) for clip, scene in zip(decoded, scenes, strict=True)
            ]
            flows, scenes = [flow for flow, _ in pairs], [scene for _, scene in pairs]
        return WorldReelOutput(videos, flows, scenes)

    def _pixels(self, latents: Tensor) -> np.ndarray:
        decoded = self.decode_latents(latents.to(self.vae.dtype))
        return decoded.permute(0, 2, 3, 4, 1).float().contiguous().cpu().numpy()
