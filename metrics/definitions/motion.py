"""The amounts of motion. Tables do not rank them, but the gate holds them up."""

from typing import Any

import numpy as np

from worldreel.media.format import Format
from worldreel.metrics.features import DIS_MOTION, one_motion_pair
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Recipe, declare
from worldreel.metrics.vbench import motion_stride
from worldreel.plumbing.files import Arrays

POSITION = 80

_SPEED: dict[str, Any] = {
    "unit": "percent of the short side a second",
    "margin": Margin(0.5, 0.25),
    "on_still_video": "falls",
}


def _speed(series: str, version: int) -> Recipe:
    def per_second(format: Format, clip: Arrays) -> float:
        return float(100 * np.mean(clip[series]) * format.fps / motion_stride(format.fps))

    return Recipe(
        (DIS_MOTION,), per_second, f"DIS flow, in {_SPEED['unit']}", one_motion_pair, version=version
    )


@declare("cam. motion", None, 1, **_SPEED)
def camera_motion(_: Protocol) -> Recipe:
    """How fast the camera's motion moves the picture."""
    return _speed("camera_motion", version=2)


@declare("obj. motion", None, 1, **_SPEED)
def object_motion(_: Protocol) -> Recipe:
    """How fast the fastest things move, beyond what the camera explains."""
    return _speed("object_motion", version=2)
