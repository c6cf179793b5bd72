"""`worldreel geometry` as a function."""

import math
from pathlib import Path

from worldreel.errors import InputError
from worldreel.formats.pairs import read_pair
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.geometry.scores import internal_scores, label_scores, path_scores, reference_scores

_MOTION_METRICS = ("label_point_error", "label_scene_flow_error", "label_mask_iou")


def score_pair(predicted: Path, reference: Path) -> dict[str, object]:
    """Values by metric name, None where there is none, and under `flags` what to know about them."""
    ours, theirs = read_pair(predicted, reference)
    scores = reference_scores(ours, theirs)
    if not scores.values:
        raise InputError(f"{predicted} and {reference} share neither depth nor a path of at least 2 cameras")
    scores |= path_scores(ours) | internal_scores(ours)
    names = [name for name in METRICS if METRICS[name].group == "geometry" or name in scores.values]
    if ours.arrays.keys() & theirs.arrays.keys() & {"points", "scene_flow", "dynamic_mask"}:
        scores |= label_scores(ours, theirs)
        names += [name for name in _MOTION_METRICS if name in scores.values]
    values = {name: scores.values.get(name, math.nan) for name in names}
    flags = {name: scores.flags[name] for name in names if name in scores.flags}
    return {name: None if math.isnan(value) else value for name, value in values.items()} | {"flags": flags}
