"""A scene's scores by metric name: on its own, against a reference reconstruction, and against exact labels.

A score that the scenes lack the parts for is absent. One that they leave undefined is NaN, with a flag.
"""

from collections.abc import Container, Iterable

import numpy as np

from worldreel.metrics.flags import ClipValue, Flag
from worldreel.metrics.geometry import trajectory
from worldreel.metrics.geometry.agreement import Agreement, Evidence, capped_distance
from worldreel.metrics.geometry.depth import DepthErrors, depth_errors, median_depth, resize_maps
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth

Scores = dict[str, ClipValue]

_DEPTH_METRICS = ("depth_log_rmse", "depth_delta1", "depth_abs_rel")
_POSE_METRICS = ("ate", "rte", "rre")
_WHOLE_FRAME = 0.9
_PREDICTED_FLAGS = {"still": Flag.STILL_PREDICTED, "straight": Flag.STRAIGHT_PREDICTED}
_REFERENCE_FLAGS = {"still": Flag.STILL_REFERENCE, "straight": Flag.STRAIGHT_REFERENCE}


def without_values(names: Iterable[str], flag: Flag, reason: str = "") -> Scores:
    return dict.fromkeys(names, ClipValue(flags=(flag,), reason=reason))


def flagged(scores: Scores, flag: Flag, names: Container[str]) -> Scores:
    return {
        name: score._replace(flags=(*score.flags, flag)) if name in names else score
        for name, score in scores.items()
    }


def is_cropped(scene: Scene) -> bool:
    """Whether its maps leave out more than a margin of the frame."""
    return scene.coverage is not None and (scene.coverage[2:] - scene.coverage[:2]).prod() < _WHOLE_FRAME


def mean_of(values: Iterable[float], flag_for_none: Flag) -> ClipValue:
    known = [value for value in values if not np.isnan(value)]
    return ClipValue(float(np.mean(known))) if known else ClipValue(flags=(flag_for_none,))


def has_full_cameras(scene: Scene) -> bool:
    """Whether its depth can be carried from one view to another."""
    return {"depth", "intrinsics", "camera_to_world"} <= scene.arrays.keys()


def _path(scene: Scene) -> np.ndarray | None:
    return scene.camera_to_world if len(scene.frames) > 1 else None


def path_scores(scene: Scene) -> Scores:
    """The length is in median depths. A scene without depth has it in its own units."""
    if (path := _path(scene)) is None:
        return {}
    unit = 1.0 if scene.depth is None else median_depth(scene.depth)
    return {
        "trajectory_length": mean_of([trajectory.path_length(path) / unit], Flag.NO_DEPTH),
        "trajectory_rotation": ClipValue(trajectory.path_rotation(path)),
    }


def internal_scores(scene: Scene, reference: Scene) -> Scores:
    """Score whether the scene's parts agree. Without a video, the reference says which pixels count."""
    if not has_full_cameras(scene):
        return {}
    agreement, scores = Agreement(scene), {}
    valid = seen_again = np.ones(agreement.depth.shape, bool)
    rows = range(len(scene.frames))
    if reference.depth is not None:
        valid = seen_again = resize_maps(is_valid_depth(reference.depth), valid.shape[1:])
    if len(rows) > 1:
        if has_full_cameras(reference):
            carried = np.stack(list(map(Agreement(reference).carried_errors, rows[:-1])))
            seen_again = resize_maps(np.isfinite(carried), valid.shape[1:])
        errors = (agreement.reprojection(row, Evidence(seen_again[row])) for row in rows[:-1])
        scores["depth_reprojection_error"] = mean_of(errors, Flag.NO_REFERENCE_DEPTH)
    if scene.points is not None:
        errors = (agreement.point_map(row, row, Evidence(valid[row])) for row in rows)
        scores["point_map_error"] = mean_of(errors, Flag.NO_REFERENCE_DEPTH)
    return scores


def metrics_against_reference(scene: Scene) -> tuple[str, ...]:
    """Return the names that `reference_scores` gives for this scene when the reference is complete."""
    has_depth, has_path = scene.depth is not None, _path(scene) is not None
    return (
        _DEPTH_METRICS * has_depth + _POSE_METRICS * has_path + ("ate_anchored",) * (has_depth and has_path)
    )


def reference_scores(predicted: Scene, reference: Scene) -> Scores:
    """Score two scenes on the same frames. Lengths are in median depths, or else in the reference's units."""
    scores, errors = {}, None
    if predicted.depth is not None and reference.depth is not None:
        if errors := depth_errors(predicted.depth, reference.depth):
            values = map(ClipValue, (errors.log_rmse, errors.delta1, errors.abs_rel))
            scores = dict(zip(_DEPTH_METRICS, values, strict=True))
        else:
            scores = without_values(_DEPTH_METRICS, Flag.NO_REFERENCE_DEPTH)
    return scores | _path_errors(predicted, reference, errors)


def _path_errors(predicted: Scene, reference: Scene, depth: DepthErrors | None) -> Scores:
    ours, theirs = _path(predicted), _path(reference)
    if ours is None or theirs is None:
        return {}
    unit = (
        1.0 if reference.depth is None else depth.reference_median if depth else median_depth(reference.depth)
    )
    shape = trajectory.measured_shape(theirs, np.nan if reference.depth is None else unit)
    if np.isnan(unit) and shape != "still":
        in_lengths = sorted({"ate", "rte", "ate_anchored"} & set(metrics_against_reference(predicted)))
        rotation = ClipValue(trajectory.pose_errors(ours, theirs)["rre"])
        return {"rre": rotation} | without_values(in_lengths, Flag.NO_REFERENCE_DEPTH)
    theirs = trajectory.scaled(theirs, 0 if np.isnan(unit) else 1 / unit)  # A still path needs no scale.
    flags = tuple(
        filter(None, (_PREDICTED_FLAGS.get(trajectory.path_shape(ours)), _REFERENCE_FLAGS.get(shape)))
    )
    scores = {
        name: ClipValue(value, () if name == "rre" else flags)
        for name, value in trajectory.pose_errors(ours, theirs).items()
    }
    if predicted.depth is not None and reference.depth is not None:
        our_unit = depth.predicted_median if depth else median_depth(predicted.depth)
        if not np.isfinite(our_unit):
            return scores | without_values(["ate_anchored"], Flag.NO_DEPTH)
        scores["ate_anchored"] = ClipValue(
            trajectory.anchored_error(trajectory.scaled(ours, 1 / our_unit), theirs)
        )
    return scores


def label_scores(predicted: Scene, labels: Scene) -> Scores:
    """Score a scene against the real clip's labels, on the same frames."""
    scores = {f"label_{name}": value for name, value in reference_scores(predicted, labels).items()}
    if predicted.dynamic_mask is not None and labels.dynamic_mask is not None:
        mask = resize_maps(predicted.dynamic_mask, labels.dynamic_mask.shape[1:])
        union = np.count_nonzero(mask | labels.dynamic_mask)
        scores["label_mask_iou"] = ClipValue(
            np.count_nonzero(mask & labels.dynamic_mask) / union if union else 1.0
        )
    if predicted.depth is None or labels.depth is None:
        return scores
    first = depth_errors(predicted.depth[:1], labels.depth[:1])
    scores["label_first_log_rmse"] = mean_of([first.log_rmse] if first else [], Flag.NO_REFERENCE_DEPTH)
    errors, valid = depth_errors(predicted.depth, labels.depth), is_valid_depth(labels.depth)
    moving = valid if labels.dynamic_mask is None else valid & labels.dynamic_mask
    for name, part, pixels in (
        ("label_point_error", "points", valid),
        ("label_scene_flow_error", "scene_flow", moving),
    ):
        if part not in predicted.arrays or part not in labels.arrays:
            continue
        if not errors or not pixels.any():
            scores |= without_values([name], Flag.NOTHING_MOVES if errors else Flag.NO_REFERENCE_DEPTH)
        elif np.isinf(errors.predicted_median):
            scores |= without_values([name], Flag.NO_DEPTH)
        else:
            ours = _in_first_camera(predicted, part, pixels) / errors.predicted_median
            theirs = _in_first_camera(labels, part, pixels) / errors.reference_median
            scores[name] = ClipValue(float(capped_distance(ours, theirs).mean()))
    return scores


def _in_first_camera(scene: Scene, part: str, pixels: np.ndarray) -> np.ndarray:
    vectors = resize_maps(scene.arrays[part], pixels.shape[1:])[pixels]
    first = (np.eye(4) if scene.camera_to_world is None else scene.camera_to_world[0]).astype(np.float32)
    return (vectors - first[:3, 3] if part == "points" else vectors) @ first[:3, :3]
