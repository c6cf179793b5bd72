"""A scene's scores by metric name: on its own, against a reference reconstruction, and against exact labels.

A score that the scenes lack the parts for is absent. One that they leave undefined is NaN, with a flag.
"""

from dataclasses import dataclass, field

import numpy as np

from worldreel.metrics.geometry import trajectory
from worldreel.metrics.geometry.agreement import capped_distance, point_map_error, reprojection_errors
from worldreel.metrics.geometry.depth import depth_errors, median_depth, resize_maps
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth

DEPTH_METRICS = ("depth_log_rmse", "depth_delta1")
POSE_METRICS = ("ate", "rte", "rre")


@dataclass
class Scores:
    values: dict[str, float] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: Scores) -> Scores:
        return Scores(self.values | other.values, self.flags | other.flags)

    def add_missing(self, names: tuple[str, ...], reason: str) -> None:
        self.values |= dict.fromkeys(names, np.nan)
        self.flags |= dict.fromkeys(names, reason)

    def add_mean(self, name: str, values: list[float], reason_for_none: str) -> None:
        if known := [value for value in values if not np.isnan(value)]:
            self.values[name] = float(np.mean(known))
        else:
            self.add_missing((name,), reason_for_none)


def _path(scene: Scene) -> np.ndarray | None:
    return scene.camera_to_world if len(scene.frames) > 1 else None


def path_scores(scene: Scene) -> Scores:
    """The length is in median depths. A scene without depth has it in its own units."""
    scores = Scores()
    if (path := _path(scene)) is not None:
        unit = 1.0 if scene.depth is None else median_depth(scene.depth)
        scores.add_mean("trajectory_length", [trajectory.path_length(path) / unit], "no valid depth")
        scores.values["trajectory_rotation"] = trajectory.path_rotation(path)
    return scores


def internal_scores(scene: Scene) -> Scores:
    """Whether the scene's parts agree with each other."""
    scores = Scores()
    if scene.depth is None or scene.intrinsics is None or scene.camera_to_world is None:
        return scores
    if len(scene.frames) > 1:
        scores.add_mean("depth_reprojection_error", reprojection_errors(scene), "no frames overlap")
    if scene.points is not None:
        scores.add_mean("point_map_error", [point_map_error(scene)], "no valid depth")
    return scores


def metrics_against_reference(scene: Scene) -> tuple[str, ...]:
    """What `reference_scores` gives for this scene when the reference is complete."""
    has_depth, has_path = scene.depth is not None, _path(scene) is not None
    return DEPTH_METRICS * has_depth + POSE_METRICS * has_path + ("ate_anchored",) * (has_depth and has_path)


def reference_scores(predicted: Scene, reference: Scene) -> Scores:
    """Of two scenes on the same frames. Lengths are in median depths, or else in the reference's units."""
    scores = Scores()
    errors = None
    if predicted.depth is not None and reference.depth is not None:
        if errors := depth_errors(predicted.depth, reference.depth):
            scores.values |= {"depth_log_rmse": errors.log_rmse, "depth_delta1": errors.delta1}
        else:
            scores.add_missing(DEPTH_METRICS, "no valid reference depth")
    ours, theirs = _path(predicted), _path(reference)
    if ours is None or theirs is None:
        return scores

    shapes = {"predicted": trajectory.path_shape(ours), "reference": trajectory.path_shape(theirs)}
    if reference.depth is not None and shapes["reference"] != "still":  # A still path needs no scale.
        unit = errors.reference_median if errors else median_depth(reference.depth)
        if np.isnan(unit):
            scores.values["rre"] = trajectory.pose_errors(ours, theirs)["rre"]
            in_lengths = set(metrics_against_reference(predicted)) & {"ate", "rte", "ate_anchored"}
            scores.add_missing(tuple(sorted(in_lengths)), "no valid reference depth")
            return scores
        theirs = trajectory.scaled(theirs, 1 / unit)
    scores.values |= trajectory.pose_errors(ours, theirs)
    if flag := ", ".join(f"{shape} {side} path" for side, shape in shapes.items() if shape != "curved"):
        scores.flags |= dict.fromkeys(("ate", "rte"), flag)
    if predicted.depth is not None and reference.depth is not None:
        unit = errors.predicted_median if errors else median_depth(predicted.depth)
        # A path with no valid depth has no scale, and counts as not having moved.
        scale = 0.0 if np.isnan(unit) else 1 / unit
        scores.values["ate_anchored"] = trajectory.anchored_error(trajectory.scaled(ours, scale), theirs)
    return scores


def label_scores(predicted: Scene, labels: Scene) -> Scores:
    """Against the real clip's labels, on the same frames."""
    plain = reference_scores(predicted, labels)
    scores = Scores()
    for name in plain.values.keys() & {*DEPTH_METRICS, "ate_anchored"}:
        scores.add_mean(f"label_{name}", [plain.values[name]], plain.flags.get(name, ""))
    if predicted.dynamic_mask is not None and labels.dynamic_mask is not None:
        mask = resize_maps(predicted.dynamic_mask, labels.dynamic_mask.shape[1:])
        union = np.count_nonzero(mask | labels.dynamic_mask)
        scores.values["label_mask_iou"] = (
            np.count_nonzero(mask & labels.dynamic_mask) / union if union else 1.0
        )
    if predicted.depth is None or labels.depth is None:
        return scores
    if first := depth_errors(predicted.depth[:1], labels.depth[:1]):
        scores.values["label_first_log_rmse"] = first.log_rmse
    if errors := depth_errors(predicted.depth, labels.depth):
        valid = is_valid_depth(labels.depth)
        moving = valid if labels.dynamic_mask is None else valid & labels.dynamic_mask
        for name, part, pixels in (
            ("label_point_error", "points", valid),
            ("label_scene_flow_error", "scene_flow", moving),
        ):
            if part in predicted.arrays and part in labels.arrays:
                ours = _in_first_camera(predicted, part, pixels) / errors.predicted_median
                theirs = _in_first_camera(labels, part, pixels) / errors.reference_median
                mean = [float(capped_distance(ours, theirs).mean())] if len(ours) else []
                scores.add_mean(name, mean, "nothing moves")
    return scores


def _in_first_camera(scene: Scene, part: str, pixels: np.ndarray) -> np.ndarray:
    vectors = resize_maps(scene.arrays[part], pixels.shape[1:])[pixels]
    first = (np.eye(4) if scene.camera_to_world is None else scene.camera_to_world[0]).astype(np.float32)
    return (vectors - first[:3, 3] if part == "points" else vectors) @ first[:3, :3]
