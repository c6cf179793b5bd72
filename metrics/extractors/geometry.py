"""Geometry scores that read scenes and no pixels."""

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.media.clip import Clip
from worldreel.metrics.geometry.scores import (
    Scores,
    internal_scores,
    label_scores,
    metrics_against_reference,
    path_scores,
    reference_scores,
)
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays


def as_arrays(scores: Scores) -> Arrays:
    flags = {f"{name} flag": np.array(flag) for name, flag in scores.flags.items()}
    return {name: np.array(value) for name, value in scores.values.items()} | flags


class _SceneScores:
    scores: Scores

    def feed(self, frames: np.ndarray) -> None:
        """Frames that pass for the sake of other metrics play no part."""

    def finish(self) -> Arrays:
        return as_arrays(self.scores)


class OnItsOwn(_SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource) -> None:
        own = scene.load()
        self.scores = path_scores(own) | internal_scores(own)
        if own.depth is None:  # A length in the method's own units cannot stand beside the others.
            self.scores.values.pop("trajectory_length", None)


class AgainstAnnotation(_SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource, annotation: SceneSource) -> None:
        own = scene.load()
        try:
            self.scores = reference_scores(own, annotation.load())
        except Unsolved as reason:
            self.scores = Scores()
            self.scores.add_missing(metrics_against_reference(own), f"unsolved: {reason}")


class AgainstLabels(_SceneScores):
    def __init__(self, clip: Clip, scene: SceneSource, labels: SceneSource) -> None:
        self.scores = label_scores(scene.load(), labels.load())
