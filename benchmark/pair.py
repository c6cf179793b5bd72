"""`worldreel geometry` as a function."""

import math
from collections.abc import Iterable
from pathlib import Path

from worldreel.errors import InputError
from worldreel.formats.conventions import parse_declarations
from worldreel.formats.pairs import read_pair
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.flags import ClipValue
from worldreel.metrics.geometry.scores import internal_scores, label_scores, path_scores, reference_scores

_MOTION_METRICS = ("label_point_error", "label_scene_flow_error", "label_mask_iou")


def score_pair(predicted: Path, reference: Path, conventions: Iterable[str] = ()) -> dict[str, object]:
    """Return the values by metric name, None where there is none, and under `flags` what to know of them."""
    declared = parse_declarations(conventions, ["predicted", "reference"], ["predicted"])
    ours, theirs = read_pair(predicted, reference, declared["predicted"], declared["reference"])
    if not (scores := reference_scores(ours, theirs)):
        raise InputError(f"{predicted} and {reference} share neither depth nor a path of at least 2 cameras")
    scores |= path_scores(ours) | internal_scores(ours, theirs)
    if ours.arrays.keys() & theirs.arrays.keys() & {"points", "scene_flow", "dynamic_mask"}:
        scores |= {
            name: score for name, score in label_scores(ours, theirs).items() if name in _MOTION_METRICS
        }
    shown = {
        name: scores.get(name, ClipValue())
        for name, metric in METRICS.items()
        if metric.group == "geometry" or name in scores
    }
    flags = {name: score.remark for name, score in shown.items() if score.flags}
    return {name: None if math.isnan(score.value) else score.value for name, score in shown.items()} | {
        "flags": flags
    }
