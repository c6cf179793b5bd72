"""WorldReel behind the generator interface."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from diffusers import CogVideoXImageToVideoPipeline
from PIL import Image

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.method import clips_at_once
from worldreel.baselines.pipelines.rules import check_options
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.resize import cover
from worldreel.model.loading import load_pipeline
from worldreel.model.locations import NANO_NAME, pipeline_folder
from worldreel.networks.layers import Dense, replace_linear_layers, to_channels_last
from worldreel.networks.runtime import Runtime


class WorldReel(Generator):
    """On CUDA in bfloat16, as CogVideoX was trained; elsewhere in float32.

    `offload` keeps only the model in use on the GPU, and decodes in tiles. `options` go to the pipeline.
    """

    def __init__(
        self,
        model: str | Path = NANO_NAME,
        offload: bool = False,
        options: Mapping[str, Any] = {},
        device: str = "auto",
    ) -> None:
        accepted = inspect.signature(CogVideoXImageToVideoPipeline.__call__).parameters.keys()
        check_options("WorldReel", options, accepted)
        self.options = options
        runtime = Runtime.choose(device)
        dtype = torch.bfloat16 if runtime.device.type == "cuda" else torch.float32
        self.pipeline = load_pipeline(pipeline_folder(model), dtype)
        self.format = Format(*self.pipeline.clip_shape, self.pipeline.config.fps)
        for network in filter(None, (self.pipeline.vae, self.pipeline.dpt)):
            to_channels_last(network)
        if runtime.device.type == "cpu":
            for layers in (block.ff.net for block in self.pipeline.transformer.transformer_blocks):
                if getattr(layers[0], "approximate", None) == "tanh":
                    layers[0] = Dense(layers[0].proj.weight, layers[0].proj.bias, "gelu tanh")
            replace_linear_layers(self.pipeline.transformer)
        elif offload:
            self.pipeline.enable_model_cpu_offload(device=runtime.device)
            self.pipeline.vae.enable_slicing()
            self.pipeline.vae.enable_tiling()
        else:
            self.pipeline.to(runtime.device)

    def generate(self, request: Request) -> Generation:
        return next(self.generate_all([request]))

    def generate_all(self, requests: Iterable[Request]) -> Iterator[Generation]:
        format, waiting = self.format, iter(requests)
        while batch := list(islice(waiting, clips_at_once(format))):
            if other := next(
                (asked.format for asked in batch if asked.format and not asked.format.is_like(format)), None
            ):
                raise InputError(f"this model makes clips of {format}, not of {other}")
            output = self.pipeline(
                [Image.fromarray(cover(request.image, format.size)) for request in batch],
                [request.prompt for request in batch],
                generator=[torch.Generator().manual_seed(request.seed) for request in batch],
                **self.options,
            )
            nothing = [None] * len(batch)
            for video, scene, flow in zip(
                output.videos, output.scenes or nothing, output.optical_flow or nothing, strict=True
            ):
                yield Generation(video, format.fps, scene, flow)
