"""Each clip goes through the frozen VAE and text encoder once, and is read from the cache after that."""

from collections.abc import Collection, Sequence
from pathlib import Path

import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from worldreel.data.mix import Draw
from worldreel.data.prepared import TrainingSample
from worldreel.model.losses import Labels
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.streams import both_streams
from worldreel.networks.layers import to_channels_last
from worldreel.plumbing.files import atomic_path, cache_path, digest, seed_from
from worldreel.plumbing.progress import progress_bar
from worldreel.training.data import TrainingData

Tensors = dict[str, Tensor]
_VERSION = 1
_HALVED = ("depth", "scene_flow")


def _encode(pipeline: WorldReelPipeline, streams: Tensor) -> Tensor:
    """(B, N, C, h, w), before the VAE's scaling factor."""
    vae = pipeline.vae
    return vae.encode(streams.to(vae.device, vae.dtype)).latent_dist.mode().transpose(1, 2)


def _embed(pipeline: WorldReelPipeline, prompt: str) -> Tensor:
    length = pipeline.transformer.config.max_text_seq_length
    device = pipeline.text_encoder.device
    return pipeline.encode_prompt(prompt, None, False, max_sequence_length=length, device=device)[0][0]


def encode_sample(pipeline: WorldReelPipeline, sample: TrainingSample, second: str = "geo_motion") -> Tensors:
    config = pipeline.vae.config
    streams = both_streams(sample, second)
    # CogVideoX was trained on slightly noisy input images.
    generator = torch.Generator().manual_seed(seed_from(sample.clip))
    sigma = torch.exp(-3 + 0.5 * torch.randn((), generator=generator))
    first = streams[:1, :, :1]
    image = _encode(pipeline, first + sigma * torch.randn(first.shape, generator=generator))[0]
    rgb, other = config.scaling_factor * _encode(pipeline, streams)
    encoded = {
        "rgb": rgb,
        second: other,
        "image": config.scaling_factor ** (-1 if config.invert_scale_latents else 1) * image,
        "prompt": _embed(pipeline, sample.caption),
    }
    labels = Labels.of(sample)._asdict()
    return (
        {name: tensor.half() for name, tensor in encoded.items()}
        | labels
        | {name: labels[name].half() for name in _HALVED}
    )


class LatentCache:
    def __init__(self, data: TrainingData, encoders_key: str, second: str) -> None:
        """`second` names the stream beside RGB."""
        self.data, self.key, self.second = data, digest(_VERSION, encoders_key), second

    def _path(self, draw: Draw | None) -> Path:
        """None stands for the empty prompt."""
        return cache_path(
            f"latents/{self.second}", digest(self.key, draw and self.data.keys[draw]), ".safetensors"
        )

    @torch.no_grad()
    def fill(self, draws: Collection[Draw], pipeline: WorldReelPipeline, accelerator: Accelerator) -> None:
        share = [None, *sorted(draws)][accelerator.process_index :: accelerator.num_processes]
        if missing := [draw for draw in share if not self._path(draw).exists()]:
            encoders = (
                to_channels_last(pipeline.vae).to(accelerator.device),
                pipeline.text_encoder.to(accelerator.device),
            )
            with progress_bar("Encoding", len(missing)) as advance:
                for draw in missing:
                    tensors = (
                        encode_sample(pipeline, self.data.load(draw), self.second)
                        if draw
                        else {"prompt": _embed(pipeline, "").half()}
                    )
                    with atomic_path(self._path(draw)) as partial:
                        save_file(
                            {name: tensor.contiguous().cpu() for name, tensor in tensors.items()}, partial
                        )
                    advance()
            for encoder in encoders:
                encoder.cpu()
        accelerator.wait_for_everyone()

    def read(self, draw: Draw | None, names: Sequence[str]) -> Tensors:
        with safe_open(self._path(draw), "pt") as file:
            tensors = {name: file.get_tensor(name) for name in names}
        return {
            name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()
        }
