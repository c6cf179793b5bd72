"""A diffusers pipeline by name, and DimensionX, which is one with a LoRA."""

from typing import Any

from pydantic import JsonValue, field_validator

from worldreel.baselines.generator import Generator
from worldreel.baselines.method import Method, Need, pipeline_need
from worldreel.baselines.pipelines.rules import check_format
from worldreel.errors import InputError
from worldreel.media.format import Format, Window
from worldreel.media.format_setting import FormatText
from worldreel.model.locations import local_pipeline, pipeline_configs, pipeline_folder
from worldreel.plumbing.extras import require_extra
from worldreel.plumbing.files import file_digest, folder_digest
from worldreel.plumbing.settings import FolderOrName, LocalPath

COGVIDEOX = "THUDM/CogVideoX-5b-I2V"
_SET_BY_US = {"image", "prompt", "generator", "height", "width", "num_frames", "output_type", "return_dict"}


class Pipeline(Method):
    model: FolderOrName = COGVIDEOX
    format: FormatText | None = None  # What it generates, if not the suite's format.
    scheduler: str | None = None
    lora: LocalPath | None = None
    lora_scale: float = 1.0
    options: dict[str, JsonValue] = {}
    offload: bool = False

    @field_validator("options")
    @classmethod
    def _leave_the_request_alone(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(options.keys() & _SET_BY_US):
            raise ValueError(f"{', '.join(taken)}: set from the clip, the seed and `format`; leave it out")
        return options

    @field_validator("lora")
    @classmethod
    def _is_no_pickle(cls, lora: Any) -> Any:
        if lora and lora.suffix != ".safetensors":
            raise ValueError("name a .safetensors file; other formats can run code")
        return lora

    @property
    def call_options(self) -> dict[str, Any]:
        return dict(self.options)

    def needs(self) -> list[Need]:
        return [pipeline_need(self.model), *([Need.at(self.lora, "a LoRA")] if self.lora else [])]

    def check(self, format: Format, online: bool) -> None:
        if self.lora:
            require_extra("lora", "a LoRA")
        made = Format.parse(self.format) if self.format else format
        resized = Format(made.frames, *format.size, made.fps)
        if reason := Window.fit(resized, format).misfit(resized):
            raise InputError(f"its `format`, {made}, cannot be fitted to the suite's {format}: {reason}")
        if folder := pipeline_configs(self.model) if online else local_pipeline(self.model):
            check_format(folder, made, rate_is_chosen=self.format is not None)

    def choices(self) -> dict[str, Any]:
        named = self.model_dump(include={"format", "scheduler"}, exclude_none=True)
        return named | self.call_options | ({"lora_scale": self.lora_scale} if self.lora else {})

    def content(self) -> object:
        return folder_digest(pipeline_folder(self.model)), self.lora and file_digest(self.lora)

    def load(self) -> Generator:
        from worldreel.baselines.pipelines.generator import Diffusers

        return Diffusers(self)


class DimensionX(Pipeline):
    director: str  # Which of its LoRAs this is.
    lora: LocalPath
    lora_scale: float = 1 / 256  # Its files carry no alpha, so diffusers takes it to be the rank, 256.

    @property
    def call_options(self) -> dict[str, Any]:
        return {"use_dynamic_cfg": True, **self.options}

    def choices(self) -> dict[str, Any]:
        return {"director": self.director, **super().choices()}
