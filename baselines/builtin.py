"""The methods that are part of worldreel: its controls, and its model."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from pydantic import JsonValue, model_validator

from worldreel.baselines.generator import Generator
from worldreel.baselines.method import Method, Need, clips_at_once, pipeline_need
from worldreel.baselines.pipelines.rules import check_cogvideox, read_config
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.model.locations import NANO_NAME, local_pipeline, pipeline_folder
from worldreel.plumbing.extras import require_extra
from worldreel.plumbing.files import folder_digest
from worldreel.plumbing.settings import FolderOrName, PathOrName, choices_hint
from worldreel.training.config import TrainConfig, VariantName, load_config

CONTROLS = {
    "real": "controls:Real",
    "frozen": "controls:Frozen",
    "pan": "controls:Pan",
    "shuffled": "controls:Shuffled",
    "blurred": "controls:Blurred",
    "flicker": "controls:Flicker",
    "melting": "melting:Melting",
    "exact-labels": "geometry_controls:ExactLabels",
    "noisy-depth": "geometry_controls:NoisyDepth",
    "reversed-path": "geometry_controls:ReversedPath",
    "claimed-motion": "geometry_controls:ClaimedMotion",
}


class Control(Method):
    control: str
    options: dict[str, float] = {}

    is_control: ClassVar[bool] = True

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.control not in CONTROLS:
            raise ValueError(f"there is no control {self.control!r}; {choices_hint(self.control, CONTROLS)}")
        try:
            self.load()
        except TypeError as error:
            raise ValueError(f"{self.control} does not take the options {list(self.options)}") from error
        return self

    @property
    def makes_scenes(self) -> bool:
        return CONTROLS[self.control].startswith("geometry")

    def choices(self) -> dict[str, Any]:
        return {"control": self.control, **self.options}

    def load(self) -> Generator:
        return resolve_name(f"worldreel.baselines.{CONTROLS[self.control]}")(**self.options)


class _Sampled(Method):
    options: dict[str, JsonValue] = {}
    offload: bool = False

    @property
    def makes_scenes(self) -> bool:
        return True

    def choices(self) -> dict[str, Any]:
        return dict(self.options)

    def batch(self, format: Format) -> int:
        return clips_at_once(format)


class FinishedModel(_Sampled):
    """A finished WorldReel pipeline."""

    model: FolderOrName = NANO_NAME

    def needs(self) -> list[Need]:
        return [pipeline_need(self.model)]

    def check(self, format: Format, online: bool) -> None:
        if folder := local_pipeline(self.model):
            check_cogvideox(folder, format)
            if not format.is_like(
                made := Format(format.frames, *format.size, read_config(folder).get("fps", 8))
            ):
                raise InputError(f"it makes clips of {made}, not of {format}")

    def content(self) -> object:
        return folder_digest(pipeline_folder(self.model))

    def load(self) -> Generator:
        from worldreel.baselines.worldreel_model import WorldReel

        return WorldReel(self.model, self.offload, self.options)


class Trained(_Sampled):
    """A WorldReel pipeline that the suite trains first."""

    config: PathOrName
    variant: VariantName | None = None

    @property
    def training(self) -> TrainConfig:
        return load_config(self.config, self.variant)

    def needs(self) -> list[Need]:
        config = self.training
        folders = [source.folder for source in config.data if source.folder]
        data = [Need.at(folder, "training samples, from `worldreel prepare`") for folder in folders]
        return [pipeline_need(config.checkpoint), *data] if config.checkpoint else data

    def check(self, format: Format, online: bool) -> None:
        require_extra("train", "training")
        if not format.is_like(trained := self.training.clip_format):
            raise InputError(f"it trains on clips of {trained}, not of {format}")

    def choices(self) -> dict[str, Any]:
        return {"variant": self.training.variant, **self.options}

    def load(self) -> Generator:
        raise InputError(
            "this method is trained by `worldreel run`; name its folder under OUT/training/models"
        )

    def as_model(self, folder: Path) -> FinishedModel:
        shared = self.model_dump(include={"seeds", "options", "offload"})
        return FinishedModel(kind="worldreel", model=str(folder), **shared)
