"""A user's metric: one function of a clip, with a decorator."""

import inspect
import math
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.metric import Margin, Metric
from worldreel.metrics.recipe import Definition, Feature, Input, Recipe, SceneSource
from worldreel.plumbing.code_digest import CodeDigest
from worldreel.plumbing.files import Arrays, digest

_INPUTS: tuple[Input, ...] = ("reference", "image", "scene", "cameras", "prompt")
_ARGUMENTS = ("video", *_INPUTS, "fps")
_ONE_AT_A_TIME = threading.Lock()  # Clips are scored in threads, which a user's function may not expect.
DECORATED: dict[str, UserMetric] = {}  # In this process, so that they can be asked for by name.


@dataclass(frozen=True, eq=False)
class UserMetric:
    """What `metric` makes of a function. Calling it calls that function."""

    metric: Metric
    function: Callable[..., float]
    code: CodeDigest
    version: object

    def __call__(self, *arguments: Any, **named: Any) -> float:
        return self.function(*arguments, **named)

    @property
    def definition(self) -> Definition:
        parameters = inspect.signature(self.function).parameters
        feature = Feature(
            f"plug-in {self.metric.name}",
            partial(_WholeClip, self),
            also=tuple(name for name in _INPUTS if name in parameters),
            needs_rate="fps" in parameters,
            version=digest(self.code.current(), str(self.version))[:16],
        )
        recipe = Recipe(
            (feature,), lambda _, clip: float(clip["value"]), "a plug-in", lambda _: 1, min_side=1
        )
        return Definition(self.metric, lambda _: recipe)


def metric(
    *,
    higher_is_better: bool | None,
    name: str | None = None,
    heading: str | None = None,
    digits: int = 3,
    unit: str = "",
    margin: float | str | None = None,
    version: object = None,
) -> Callable[[Callable[..., float]], UserMetric]:
    """Make a metric of a function that returns one number for a clip. Its docstring says what that means.

    The function asks by name for any of `video`, `reference`, `image`, `scene`, `cameras`, `prompt`, `fps`.
    `margin` is the loss that the gate allows, as 0.02 or "5%". Change `version` when its data files change.
    """

    def declare(function: Callable[..., float]) -> UserMetric:
        called = name or function.__name__
        if called in METRICS or not re.fullmatch(r"\w{1,60}", called):
            raise InputError(
                f"{called!r} cannot name a plug-in metric; use letters, digits and _, and no built-in name"
            )
        parameters = inspect.signature(function).parameters
        if unknown := [
            key for key, given in parameters.items() if key not in _ARGUMENTS and given.default is given.empty
        ]:
            raise InputError(
                f"the metric {called} asks for `{unknown[0]}`; it can have {', '.join(_ARGUMENTS)}"
            )
        declared = Metric(
            called,
            " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()),
            heading or called.replace("_", " "),
            None if higher_is_better is None else "higher" if higher_is_better else "lower",
            digits,
            "agreement" if "scene" in parameters else "video",
            unit=unit,
            margin=None if margin is None else Margin.parse(str(margin)),
            least=None,
        )
        DECORATED[called] = UserMetric(declared, function, CodeDigest(function), version)
        return DECORATED[called]

    return declare


class _WholeClip:
    """The extractor that gathers a clip's frames, and hands them to the user's function."""

    def __init__(self, plugin: UserMetric, clip: Clip, **inputs: Clip | SceneSource | str) -> None:
        clip.format.check_fits_memory(clip.path)
        self.plugin, self.clip, self.inputs = plugin, clip, inputs
        self.chunks: list[np.ndarray] = []

    def feed(self, frames: np.ndarray) -> None:
        self.chunks.append(frames)

    def finish(self) -> Arrays:
        given = {"video": np.concatenate(self.chunks), "fps": self.clip.format.fps}
        given |= {name: _loaded(name, input) for name, input in self.inputs.items()}
        asked = {
            name: given[name] for name in inspect.signature(self.plugin.function).parameters if name in given
        }
        failure = f"{self.clip.path}: the plug-in metric {self.plugin.metric.name}"
        try:
            with _ONE_AT_A_TIME:
                value = float(self.plugin(**asked))
        # It is the user's code, and can fail in any way.
        except (Exception, SystemExit) as error:
            raise InputError(f"{failure} raised {error!r}") from error
        if not math.isfinite(value):
            raise InputError(
                f"{failure} returned {'NaN' if math.isnan(value) else value}, and not a finite number"
            )
        return {"value": np.array(value)}


def _loaded(name: str, input: Clip | SceneSource | str) -> Any:
    if isinstance(input, Clip):
        return input.read()[0] if name == "image" else input.read()
    if isinstance(input, SceneSource) and name == "cameras":
        return input.load().camera_to_world
    return input.load() if isinstance(input, SceneSource) else input
