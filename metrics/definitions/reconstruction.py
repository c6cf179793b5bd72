"""A method's scene against an annotator's reconstruction of its video, and the size of its path."""

from functools import partial

from worldreel.metrics.features import EXTRACTORS, stored_value
from worldreel.metrics.geometry.worst import WORST_ABS_REL, WORST_LOG_ERROR
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Feature, Recipe, declare

POSITION = 100

_PATH = Feature("path", f"{EXTRACTORS}.geometry:PathSize", also=("scene",), needs_pixels=False)
_ANNOTATED = Feature(
    "against-annotation",
    f"{EXTRACTORS}.geometry:AgainstAnnotation",
    also=("scene", "annotation"),
    needs_pixels=False,
    version=2,
)
_DEPTH, _CAMERAS = ("depth",), ("camera_to_world",)
_declare = partial(declare, group="geometry")
_depth = partial(stored_value, _ANNOTATED, basis="one median scale a clip", scene_parts=_DEPTH, version=2)
_aligned = partial(stored_value, _ANNOTATED, basis="Sim(3) alignment, RMSE", scene_parts=_CAMERAS, version=2)


@_declare("log-RMSE", "lower", 3, worst=WORST_LOG_ERROR)
def depth_log_rmse(_: Protocol) -> Recipe:
    """The root mean square of the logarithm of the method's depth over the reconstructed depth."""
    return _depth("depth_log_rmse")


@_declare("δ1", "higher", 1, unit="percent", most=100, worst=0, margin=Margin(2))
def depth_delta1(_: Protocol) -> Recipe:
    """The share of pixels whose depth is within a factor of 1.25 of the reconstructed depth."""
    return _depth("depth_delta1")


@_declare("AbsRel", "lower", 3, worst=WORST_ABS_REL)
def depth_abs_rel(_: Protocol) -> Recipe:
    """The mean error of the method's depth, as a share of the reconstructed depth."""
    return _depth("depth_abs_rel")


@_declare("ATE", "lower", 4, unit="median depths", worst=1)
def ate(_: Protocol) -> Recipe:
    """How far the method's cameras are from the reconstructed ones, after the best alignment."""
    return _aligned("ate")


@_declare("RTE", "lower", 4, unit="median depths", worst=1)
def rte(_: Protocol) -> Recipe:
    """How far each step of the method's camera is from the reconstructed step."""
    return _aligned("rte")


@_declare("RRE", "lower", 3, unit="degrees", most=180, worst=180)
def rre(_: Protocol) -> Recipe:
    """How far each turn of the method's camera is from the reconstructed turn."""
    return _aligned("rre")


@_declare("anch. ATE", "lower", 4, unit="median depths", worst=2)
def ate_anchored(_: Protocol) -> Recipe:
    """How far the method's cameras are from the reconstructed ones, if only the first ones coincide."""
    return _aligned(
        "ate_anchored", basis="first cameras coincide, nothing fitted", scene_parts=_DEPTH + _CAMERAS
    )


@_declare("length", None, 3, unit="median depths", margin=Margin(0.005, 0.25))
def trajectory_length(_: Protocol) -> Recipe:
    """How far the method says that its camera travels."""
    return stored_value(_PATH, "trajectory_length", "of the method's own path", _DEPTH + _CAMERAS)


@_declare("rotation", None, 2, unit="degrees", margin=Margin(0.5, 0.25))
def trajectory_rotation(_: Protocol) -> Recipe:
    """How far the method says that its camera turns."""
    return stored_value(_PATH, "trajectory_rotation", "of the method's own path", _CAMERAS)
