"""Any diffusers image-to-video pipeline behind the generator interface."""

import inspect
from typing import TYPE_CHECKING, Any

import diffusers
import numpy as np
import torch
from PIL import Image

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.pipelines.rules import check_format, check_options, family_of, read_config
from worldreel.errors import InputError, RunError
from worldreel.media.format import Format
from worldreel.media.resize import cover, resize_image
from worldreel.model.loading import read_pipeline
from worldreel.model.locations import pipeline_folder
from worldreel.networks.runtime import Runtime

if TYPE_CHECKING:
    from worldreel.baselines.pipelines.method import Pipeline


def _diffusers_class(name: object) -> Any:
    if not isinstance(found := getattr(diffusers, str(name), None), type):
        raise InputError(f"diffusers {diffusers.__version__} has no class {name}")
    return found


class Diffusers(Generator):
    """At another size than the one asked for, frames are stretched, which keeps the view whole."""

    def __init__(self, method: Pipeline) -> None:
        self.method, self.folder = method, pipeline_folder(method.model)
        self.family, self.options = family_of(self.folder), method.call_options
        kind = _diffusers_class(read_config(self.folder).get("_class_name"))
        self.accepted = inspect.signature(kind.__call__).parameters.keys()
        if not {"image", "num_frames"} <= self.accepted:
            raise InputError(f"{method.model}: {kind.__name__} is not an image-to-video pipeline")
        check_options(kind.__name__, self.options, self.accepted)

        device = Runtime.choose().device
        dtypes = {"default": torch.bfloat16 if device.type == "cuda" else torch.float32}
        self.pipeline = read_pipeline(
            kind, self.folder, dtypes | dict.fromkeys(self.family.float32, torch.float32)
        )
        if method.scheduler:
            self.pipeline.scheduler = _diffusers_class(method.scheduler).from_config(
                self.pipeline.scheduler.config
            )
        if method.lora:
            self._fuse_lora()
        transformer = self.pipeline.components.get("transformer")
        if text_length := transformer and transformer.config.get("max_text_seq_length"):
            self.options = {"max_sequence_length": text_length} | self.options
        if method.offload and device.type != "cpu":
            self.pipeline.enable_model_cpu_offload(device=device)
            if hasattr(self.pipeline.vae, "use_tiling"):
                self.pipeline.vae.enable_tiling()
        else:
            self.pipeline.to(device)

    def _fuse_lora(self) -> None:
        lora = self.method.lora
        assert lora
        try:
            self.pipeline.load_lora_weights(lora.parent, weight_name=lora.name, use_safetensors=True)
        except (OSError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(f"{lora}: not a LoRA of this pipeline ({str(error).splitlines()[0]})") from error
        # diffusers only warns of a file that holds nothing for the transformer.
        if "transformer" not in self.pipeline.get_list_adapters():
            raise InputError(f"{lora}: holds no LoRA weights for this pipeline's transformer")
        self.pipeline.fuse_lora(components=["transformer"], lora_scale=self.method.lora_scale)
        self.pipeline.unload_lora_weights()

    def generate(self, request: Request) -> Generation:
        chosen = Format.parse(self.method.format) if self.method.format else None
        made = chosen or request.format or self.family.usual
        check_format(self.folder, made, rate_is_chosen=chosen is not None)
        size = (request.format or made).size
        arguments = {
            "image": Image.fromarray(resize_image(cover(request.image, size), made.size)),
            "prompt": request.prompt,
            "num_frames": made.frames,
            "height": made.height,
            "width": made.width,
            "generator": torch.Generator().manual_seed(request.seed),
            "output_type": "np",
            self.family.rate_option or "": round(made.fps),
        }
        accepted = {name: value for name, value in arguments.items() if name in self.accepted}
        video = self.pipeline(**accepted | self.options).frames[0]
        if len(video) != made.frames or ("height" in accepted and video.shape[1:3] != made.size):
            raise InputError(f"asked for {made}, the pipeline made {'x'.join(map(str, video.shape[:3]))}")
        if not np.isfinite(video).all():
            raise RunError("the pipeline's frames are not finite")
        frames = [resize_image((255 * frame).round().astype(np.uint8), size) for frame in video]
        return Generation(np.stack(frames), made.fps)
