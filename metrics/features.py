"""The features that metrics in several files share."""

from collections.abc import Mapping

import numpy as np

from worldreel.media.format import Format
from worldreel.metrics import weights
from worldreel.metrics.flags import ClipValue
from worldreel.metrics.recipe import Backbone, Feature, Recipe
from worldreel.metrics.vbench import motion_stride
from worldreel.plumbing.files import Arrays

EXTRACTORS, BACKBONES = "worldreel.metrics.extractors", "worldreel.metrics.backbones"

CONTENT = Feature("content", f"{EXTRACTORS}.content:Content")
DIS_MOTION = Feature("dis-motion", f"{EXTRACTORS}.motion:CheapMotion", needs_rate=True)
DINOV2_TOKENS = Feature(
    "pooled-tokens",
    f"{EXTRACTORS}.embeddings:PooledTokens",
    Backbone("dinov2-small", f"{BACKBONES}.dinov2:Dinov2", (weights.DINOV2_SMALL,)),
)


def embeddings(backbone: Backbone, view: str, **settings: bool) -> Feature:
    return Feature("embeddings", f"{EXTRACTORS}.embeddings:Embeddings", backbone, {"view": view, **settings})


def one_motion_pair(format: Format) -> int:
    """Return the fewest frames that hold a pair on which motion is judged."""
    return motion_stride(format.fps) + 1


def as_arrays(values: Mapping[str, ClipValue]) -> Arrays:
    """Store finished values by name, for `stored_value` to read."""
    remarks = {f"{name} flag": np.array(value.remark) for name, value in values.items()}
    return {name: np.array(value.value) for name, value in values.items()} | remarks


def stored_value(
    feature: Feature, name: str, basis: str, scene_parts: tuple[str, ...] = (), version: int = 1
) -> Recipe:
    """Return the recipe of a value that the feature's extractor has finished."""

    def formula(_: Format, arrays: Arrays) -> ClipValue | None:
        return ClipValue.stored(float(arrays[name]), str(arrays[f"{name} flag"])) if name in arrays else None

    return Recipe((feature,), formula, basis, lambda _: 1, scene_parts=scene_parts, version=version)
