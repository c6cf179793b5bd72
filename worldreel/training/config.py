"""A training run's TOML file. It may start from a preset, and changes only the keys that it names."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.format_setting import FormatText
from worldreel.plumbing.settings import FolderOrName, LocalPath, Settings, read_toml

PRESETS = Path(__file__).with_name("presets")


class Variant(NamedTuple):
    stream: Literal["rgb", "geo_motion", "depth_video"] | None  # What the DPT reads; None stops at the base.
    joint: bool = False
    freeze_dpt: bool = False

    @property
    def is_wide(self) -> bool:
        return self.stream not in ("rgb", None)

    @property
    def is_static(self) -> bool:
        """Whether it takes the world to stand still, as GeoVideo does."""
        return self.stream == "depth_video"


VariantName = Literal[
    "base-finetuned", "without-geo-motion", "without-joint", "freeze-dpt", "full", "base", "geovideo"
]
VARIANTS: dict[VariantName, Variant] = {
    "base-finetuned": Variant("rgb"),
    "without-geo-motion": Variant("rgb", joint=True),
    "without-joint": Variant("geo_motion"),
    "freeze-dpt": Variant("geo_motion", joint=True, freeze_dpt=True),
    "full": Variant("geo_motion", joint=True),
    "base": Variant(None),
    "geovideo": Variant("depth_video", joint=True, freeze_dpt=True),
}


class DataSource(Settings):
    folder: LocalPath | None = None  # Of `worldreel prepare`.
    procedural: PositiveInt | None = None  # How many scenes.
    weight: NonNegativeFloat = 1.0

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.folder is None) == (self.procedural is None):
            raise ValueError("give either `folder` or `procedural`")
        return self


class Stage(Settings):
    steps: PositiveInt
    batch: PositiveInt  # Clips a step, over all processes.
    learning_rate: PositiveFloat
    schedule: Literal["constant", "cosine"] = "constant"
    warmup: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 1e-4


class VaeArchitecture(Settings):
    block_out_channels: Annotated[list[PositiveInt], Field(min_length=3)]
    latent_channels: PositiveInt
    layers_per_block: PositiveInt
    norm_num_groups: PositiveInt


class TransformerArchitecture(Settings):
    num_layers: PositiveInt
    num_attention_heads: PositiveInt
    attention_head_dim: Annotated[PositiveInt, Field(multiple_of=16)]
    time_embed_dim: PositiveInt
    patch_size: PositiveInt


class DptArchitecture(Settings):
    widths: Annotated[list[PositiveInt], Field(min_length=3)]
    head_width: PositiveInt


class VaeStage(Stage):
    architecture: VaeArchitecture
    crop: tuple[PositiveInt, PositiveInt, PositiveInt]  # Frames, height and width, until the last steps.
    whole_steps: NonNegativeInt
    fps: PositiveFloat | None = None  # At which to render its procedural scenes, if not the run's own.


class BaseStage(Stage):
    architecture: TransformerArchitecture


class DptStage(Stage):
    architecture: DptArchitecture


class LossWeights(Settings):
    flow: NonNegativeFloat = 5.0
    dpt: NonNegativeFloat = 0.1
    regularisers: NonNegativeFloat = 0.5


class Sampling(Settings):
    num_inference_steps: PositiveInt = 50
    guidance_scale: PositiveFloat = 6.0


class Execution(Settings):
    """How the work is done. These keys can change between a run and its resumption."""

    precision: Literal["auto", "no", "bf16"] = "auto"  # bf16 where the hardware has it.
    micro_batch: PositiveInt | None = None  # Clips at once in one process; gradients accumulate.
    gradient_checkpointing: bool = False
    checkpoint_every: PositiveInt = 1000
    keep_checkpoints: PositiveInt = 1
    samples: bool = True  # A video at each checkpoint.
    trackers: list[str] = ["tensorboard"]


class TrainConfig(Settings):
    variant: VariantName = "full"
    seed: NonNegativeInt = 0
    format: FormatText
    checkpoint: FolderOrName | None = None  # A CogVideoX pipeline. Without one, `vae` and `base` make it.
    lora_rank: PositiveInt | None = None  # Without one, all of the transformer is tuned.
    prompt_dropout: NonNegativeFloat = 0.1
    half_precision: bool = False  # Of the finished model's files.
    data: list[DataSource]
    vae: VaeStage | None = None
    base: BaseStage | None = None
    diffusion: Stage
    dpt: DptStage
    joint: Stage
    loss_weights: LossWeights = LossWeights()
    reprojection_limit: PositiveFloat = 0.05  # In median depths. GeoVideo's loss passes over larger errors.
    sampling: Sampling = Sampling()
    execution: Execution = Execution()

    @property
    def clip_format(self) -> Format:
        return Format.parse(self.format)

    @model_validator(mode="after")
    def _is_trainable(self) -> Self:
        if self.checkpoint is None and not (self.vae and self.base):
            raise ValueError("name a `checkpoint`, or give [vae] and [base] to train one")
        if self.clip_format.frames % 8 != 1 or self.clip_format.frames == 1:
            raise ValueError(
                f"`format` has {self.clip_format.frames} frames, but CogVideoX takes 9, 17, 25, ..."
            )
        return self


def load_config(source: str | Path, variant: VariantName | None = None) -> TrainConfig:
    """From a TOML file, or the name of a preset."""
    presets = {path.stem: path for path in PRESETS.glob("*.toml")}
    settings = {"preset": source} if source in presets else read_toml(Path(source))
    if (name := settings.pop("preset", None)) is not None:
        if str(name) not in presets:
            raise InputError(
                f"{source}: there is no preset {name!r}; choose from {', '.join(sorted(presets))}"
            )
        settings = _overlaid(tomllib.loads(presets[name].read_text(encoding="utf-8")), settings)
    return TrainConfig.checked(source, settings | ({"variant": variant} if variant else {}))


def _overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    def merged(key: str, value: Any) -> Any:
        return (
            _overlaid(base[key], value)
            if isinstance(value, dict) and isinstance(base.get(key), dict)
            else value
        )

    return base | {key: merged(key, value) for key, value in changes.items()}
