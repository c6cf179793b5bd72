"""Whether a method's scene agrees with its video and with itself. These need no annotator."""

from functools import partial

from worldreel.metrics.features import EXTRACTORS, stored_value
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Feature, Recipe, declare

POSITION = 110

_AGREEMENT = Feature("agreement", f"{EXTRACTORS}.agreement:AgainstVideo", also=("scene",), version=2)
_WITH_VIDEO, _WITHIN = "against DIS flow in the video", "within the method's own scene"
_declare = partial(declare, group="agreement")


def _recipe(name: str, basis: str, *parts: str) -> Recipe:
    return stored_value(
        _AGREEMENT, name, basis, ("depth", "intrinsics", "camera_to_world", *parts), version=2
    )


@_declare("rigid flow", "lower", 3, unit="percent of the short side", worst=100)
def rigid_flow_error(_: Protocol) -> Recipe:
    """How far the flow that the depth and the cameras imply is from the flow in the video."""
    return _recipe("rigid_flow_error", _WITH_VIDEO)


@_declare("scene flow", "lower", 3, unit="percent of the short side", worst=100)
def scene_flow_error(_: Protocol) -> Recipe:
    """How far the scene flow, seen through the cameras, is from the flow in the video."""
    return _recipe("scene_flow_error", _WITH_VIDEO, "scene_flow")


@_declare("reprojection", "lower", 4, worst=1)
def depth_reprojection_error(_: Protocol) -> Recipe:
    """The relative error of each depth map when the cameras carry it into the next one."""
    return _recipe("depth_reprojection_error", _WITHIN)


@_declare("points", "lower", 4, unit="median depths", worst=1)
def point_map_error(_: Protocol) -> Recipe:
    """How far the point map is from the points that the depth and the cameras give."""
    return _recipe("point_map_error", _WITHIN, "points")
