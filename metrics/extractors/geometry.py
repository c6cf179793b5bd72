"""Geometry scores that read scenes and no pixels."""

from collections.abc import Callable

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.media.clip import Clip
from worldreel.metrics.features import as_arrays
from worldreel.metrics.flags import Flag
from worldreel.metrics.geometry.scores import (
    Scores,
    flagged,
    is_cropped,
    label_scores,
    metrics_against_reference,
    path_scores,
    reference_scores,
    without_values,
)
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays
from worldreel.scene import Scene
from worldreel.scene.cutting import on_common_part

_IN_LENGTHS = {"ate", "rte", "label_ate", "label_rte"}


class SceneScores:
    """An extractor that is done when it is made."""

    scores: Scores

    def feed(self, frames: np.ndarray) -> None:
        """Frames that pass for the sake of other metrics play no part."""

    def finish(self) -> Arrays:
        return as_arrays(self.scores)


def _compared(score: Callable[[Scene, Scene], Scores], predicted: Scene, reference: Scene) -> Scores:
    """Score on the part of the frame that both cover, and flag what a reader must know of the values."""
    scores = score(*on_common_part(predicted, reference))
    if reference.depth is None:
        scores = flagged(scores, Flag.REFERENCE_UNITS, _IN_LENGTHS)
    return flagged(scores, Flag.PART_OF_FRAME, scores) if is_cropped(predicted) else scores


class PathSize(SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource) -> None:
        self.scores = path_scores(scene.load())


class AgainstAnnotation(SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource, annotation: SceneSource) -> None:
        predicted = scene.load()
        try:
            reference = annotation.load()
        except Unsolved as reason:
            self.scores = without_values(metrics_against_reference(predicted), Flag.UNSOLVED, str(reason))
        else:
            self.scores = _compared(reference_scores, predicted, reference)


class AgainstLabels(SceneScores):
    def __init__(self, clip: Clip, labelled_scene: SceneSource, labels: SceneSource) -> None:
        self.scores = _compared(label_scores, labelled_scene.load(), labels.load())
