"""How a metric is computed, as data: reading a recipe loads no network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from worldreel.media.format import MAX_PIXELS, Format
from worldreel.metrics.catalog import METRICS, Metric
from worldreel.scene import Scene
from worldreel.weights.file import WeightFile

Input = Literal["video", "image", "reference", "scene", "annotation", "labels"]


@dataclass(frozen=True)
class SceneSource:
    """A scene that is read only if its scores are not in the cache. `load` may raise Unsolved."""

    key: str
    load: Callable[[], Scene]


@dataclass(frozen=True)
class Backbone:
    """`loader` names a class in `metrics.backbones`. One with weights takes a runtime, then the files."""

    loader: str
    weights: tuple[WeightFile, ...] = ()


@dataclass(frozen=True)
class Feature:
    """Arrays extracted from one clip, and cached.

    `extractor` names a class in `metrics.extractors`. It is given the clip `of`, and by keyword the backbone,
    the inputs in `also` and the settings. Raise `version` with any change to what it yields.
    """

    extractor: str
    backbone: Backbone | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    of: Input = "video"
    also: tuple[Input, ...] = ()
    needs_rate: bool = False
    needs_pixels: bool = True
    version: int = 1

    @property
    def weights(self) -> tuple[WeightFile, ...]:
        return self.backbone.weights if self.backbone else ()

    @property
    def identity(self) -> dict[str, Any]:
        backbone = {"backbone": self.backbone.loader} if self.backbone else {}
        return {"extractor": self.extractor, "version": self.version, **backbone, **self.settings}


@dataclass(frozen=True)
class Recipe:
    """`formula` takes the clip's format and each feature's arrays.

    It gives the clip's value, or a value and a flag, or None if the metric does not apply to the method.
    A flagged value may be NaN. For a Fréchet distance it gives the clip's (N, D) rows.
    """

    name: str
    features: tuple[Feature, ...]
    formula: Callable[..., Any]
    basis: str  # For the paragraph that states the protocol.
    min_frames: Callable[[Format], int] = lambda _: 2
    min_side: int = 16
    max_pixels: int = MAX_PIXELS
    ddof: int = 1
    version: int = 1

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @property
    def inputs(self) -> set[Input]:
        read = {name for feature in self.features for name in (feature.of, *feature.also)}
        return read | {"reference"} if self.metric.kind == "frechet" else read

    @property
    def weights(self) -> list[WeightFile]:
        return [file for feature in self.features for file in feature.weights]

    @property
    def identity(self) -> dict[str, Any]:
        """Every choice that changes the number, flat, so that a difference can be named."""
        choices: dict[str, Any] = {"version": self.version}
        if self.metric.kind == "frechet":
            choices["ddof"] = self.ddof
        for number, feature in enumerate(self.features, 1):
            choices |= {f"feature {number} {key}": value for key, value in feature.identity.items()}
        return choices
