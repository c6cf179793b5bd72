"""A method's scene against the labels of the real clip."""

from functools import partial

from worldreel.metrics.features import EXTRACTORS, stored_value
from worldreel.metrics.geometry.worst import WORST_ABS_REL, WORST_LOG_ERROR
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Feature, Recipe, declare

POSITION = 120

_LABELLED = Feature(
    "against-labels",
    f"{EXTRACTORS}.geometry:AgainstLabels",
    also=("labelled_scene", "labels"),
    needs_pixels=False,
    version=2,
)
_declare = partial(declare, group="labels")


def _recipe(name: str, *parts: str) -> Recipe:
    return stored_value(_LABELLED, name, "against the real clip's labels", parts, version=2)


@_declare("1st log-RMSE", "lower", 3, worst=WORST_LOG_ERROR)
def label_first_log_rmse(_: Protocol) -> Recipe:
    """The log-RMSE of the first frame's depth against the true depth of the input image."""
    return _recipe("label_first_log_rmse", "depth")


@_declare("GT log-RMSE", "lower", 3, worst=WORST_LOG_ERROR)
def label_depth_log_rmse(_: Protocol) -> Recipe:
    """The root mean square of the logarithm of the method's depth over the true depth."""
    return _recipe("label_depth_log_rmse", "depth")


@_declare("GT δ1", "higher", 1, unit="percent", most=100, worst=0, margin=Margin(2))
def label_depth_delta1(_: Protocol) -> Recipe:
    """The share of pixels whose depth is within a factor of 1.25 of the true depth."""
    return _recipe("label_depth_delta1", "depth")


@_declare("GT AbsRel", "lower", 3, worst=WORST_ABS_REL)
def label_depth_abs_rel(_: Protocol) -> Recipe:
    """The mean error of the method's depth, as a share of the true depth."""
    return _recipe("label_depth_abs_rel", "depth")


@_declare("GT ATE", "lower", 4, unit="median depths", worst=1)
def label_ate(_: Protocol) -> Recipe:
    """How far the method's cameras are from the true ones, after the best alignment."""
    return _recipe("label_ate", "camera_to_world")


@_declare("GT RTE", "lower", 4, unit="median depths", worst=1)
def label_rte(_: Protocol) -> Recipe:
    """How far each step of the method's camera is from the true step."""
    return _recipe("label_rte", "camera_to_world")


@_declare("GT RRE", "lower", 3, unit="degrees", most=180, worst=180)
def label_rre(_: Protocol) -> Recipe:
    """How far each turn of the method's camera is from the true turn."""
    return _recipe("label_rre", "camera_to_world")


@_declare("GT anch. ATE", "lower", 4, unit="median depths", worst=2)
def label_ate_anchored(_: Protocol) -> Recipe:
    """How far the method's cameras are from the true ones, if only the first ones coincide."""
    return _recipe("label_ate_anchored", "depth", "camera_to_world")


@_declare("GT points", "lower", 4, unit="median depths", worst=1)
def label_point_error(_: Protocol) -> Recipe:
    """How far the point map is from the true points."""
    return _recipe("label_point_error", "depth", "points")


@_declare("GT scene flow", "lower", 4, unit="median depths", worst=1)
def label_scene_flow_error(_: Protocol) -> Recipe:
    """How far the scene flow of what moves is from the true scene flow."""
    return _recipe("label_scene_flow_error", "depth", "scene_flow")


@_declare("mask IoU", "higher", 3, most=1, worst=0, margin=Margin(0.05))
def label_mask_iou(_: Protocol) -> Recipe:
    """How well the dynamic mask overlaps the true one."""
    return _recipe("label_mask_iou", "dynamic_mask")
