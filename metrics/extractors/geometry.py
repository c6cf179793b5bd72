"""Geometry scores that read scenes and no pixels."""

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.media.clip import Clip
from worldreel.metrics.features import as_arrays
from worldreel.metrics.flags import Flag
from worldreel.metrics.geometry.scores import (
    Scores,
    label_scores,
    metrics_against_reference,
    path_scores,
    reference_scores,
    without_values,
)
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays
from worldreel.scene import Scene

_IN_LENGTHS = {"ate", "rte", "label_ate", "label_rte"}


class SceneScores:
    """An extractor that is done when it is made."""

    scores: Scores

    def feed(self, frames: np.ndarray) -> None:
        """Frames that pass for the sake of other metrics play no part."""

    def finish(self) -> Arrays:
        return as_arrays(self.scores)


def _with_units(scores: Scores, reference: Scene) -> Scores:
    """Flag the lengths that cannot be given in median depths."""
    names = scores.keys() & _IN_LENGTHS if reference.depth is None else ()
    return scores | {
        name: scores[name]._replace(flags=(*scores[name].flags, Flag.REFERENCE_UNITS)) for name in names
    }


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
            self.scores = _with_units(reference_scores(predicted, reference), reference)


class AgainstLabels(SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource, labels: SceneSource) -> None:
        truth = labels.load()
        self.scores = _with_units(label_scores(scene.load(), truth), truth)
