"""How a metric is computed, as data: reading a recipe loads no network."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from worldreel.media.format import MAX_PIXELS, Format
from worldreel.metrics.metric import Metric
from worldreel.metrics.protocols import Protocol
from worldreel.scene import Scene
from worldreel.weights.file import WeightFile

Input = Literal[
    "video",
    "image",
    "reference",
    "prompt",
    "cameras",  # The requested path, on every frame.
    "scene",  # The method's own, on the geometry frames.
    "annotation",  # The annotator's scene, on those.
    "solution",  # The annotator's cameras; on every frame if there is a requested path.
    "labels",  # The real clip's scene, on all frames that it and the methods' scenes have.
    "labelled_scene",  # The method's scene, on those.
]


@dataclass(frozen=True)
class SceneSource:
    """A scene that is read only if its scores are not in the cache. `load` may raise Unsolved."""

    key: str
    load: Callable[[], Scene]


@dataclass(frozen=True)
class Backbone:
    """`loader` is the import path of a class. One with weights takes a runtime, and then the files."""

    id: str
    loader: str
    weights: tuple[WeightFile, ...] = ()


@dataclass(frozen=True)
class Feature:
    """Arrays that are extracted from one clip, and cached under `id` and `version`.

    `extractor` is a class, or its import path if it needs torch. It is given the clip `of`, and by keyword
    the backbone, the inputs in `also` and the settings. Raise `version` with any change to what it yields.
    """

    id: str
    extractor: str | Callable[..., Any]
    backbone: Backbone | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    of: Input = "video"
    also: tuple[Input, ...] = ()
    needs_rate: bool = False
    needs_pixels: bool = True
    version: int | str = 1

    @property
    def weights(self) -> tuple[WeightFile, ...]:
        return self.backbone.weights if self.backbone else ()

    @property
    def identity(self) -> dict[str, Any]:
        backbone = {"backbone": self.backbone.id} if self.backbone else {}
        return {"id": self.id, "version": self.version, **backbone, **self.settings}


@dataclass(frozen=True)
class Recipe:
    """`formula` takes the clip's format and each feature's arrays.

    It gives a number, a ClipValue, or None if the metric does not apply to the method. For a Fréchet
    distance, which has a `ddof`, it gives the clip's (N, D) rows. Raise `version` when any value changes.
    """

    features: tuple[Feature, ...]
    formula: Callable[..., Any]
    basis: str  # For the paragraph that states the protocol.
    min_frames: Callable[[Format], int] = lambda _: 2
    min_side: int = 16
    max_pixels: int = MAX_PIXELS
    scene_parts: tuple[str, ...] = ()  # The arrays that it reads of the method's scene.
    solves_with_bundle: bool = (
        False  # Whether its extractor can find a clip unsolved, whatever the annotator.
    )
    ddof: int | None = None
    version: int = 1

    @property
    def inputs(self) -> set[Input]:
        read = {name for feature in self.features for name in (feature.of, *feature.also)}
        return read if self.ddof is None else read | {"reference"}

    @property
    def is_annotated(self) -> bool:
        return not self.inputs.isdisjoint({"annotation", "solution"})

    @property
    def weights(self) -> list[WeightFile]:
        return [file for feature in self.features for file in feature.weights]

    @property
    def identity(self) -> dict[str, Any]:
        """Every choice that changes the number, flat, so that a difference can be named."""
        choices: dict[str, Any] = {"version": self.version}
        if self.ddof is not None:
            choices["ddof"] = self.ddof
        for number, feature in enumerate(self.features, 1):
            choices |= {f"feature {number} {key}": value for key, value in feature.identity.items()}
        return choices


@dataclass(frozen=True)
class Definition:
    """A metric, and its recipe under each protocol that has it."""

    metric: Metric
    recipe: Callable[[Protocol], Recipe | None]


def declare(
    heading: str, better: Literal["higher", "lower"] | None, digits: int, **details: Any
) -> Callable[[Callable[[Protocol], Recipe | None]], Definition]:
    """Declare a metric. The function gives its name and its recipe, and the docstring its meaning."""

    def define(recipe: Callable[[Protocol], Recipe | None]) -> Definition:
        meaning = " ".join((inspect.getdoc(recipe) or "").split())
        return Definition(Metric(recipe.__name__, meaning, heading, better, digits, **details), recipe)

    return define
