"""What the cameras that are recovered from a video say of it."""

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.metrics.extractors.geometry import SceneScores
from worldreel.metrics.features import as_arrays
from worldreel.metrics.flags import ClipValue, Flag
from worldreel.metrics.geometry.camera_control import control_errors, normalised, worst_errors
from worldreel.metrics.geometry.depth import median_depth
from worldreel.metrics.geometry.rigidity import rigidity_error
from worldreel.metrics.geometry.scores import mean_of, without_values
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays


class IsSolved(SceneScores):
    def __init__(self, clip: Clip, solution: SceneSource) -> None:
        try:
            self.scores = {"solved": ClipValue(float(solution.load().camera_to_world is not None))}
        except Unsolved as reason:
            self.scores = without_values(["solved"], Flag.UNSOLVED, str(reason))


class AgainstRequest(SceneScores):
    """Also keeps both paths, for the figure."""

    def __init__(self, clip: Clip, cameras: SceneSource, solution: SceneSource) -> None:
        requested = normalised(cameras.load().arrays["camera_to_world"])
        self.paths = {"requested": requested}
        try:
            scene = solution.load()
        except Unsolved as reason:
            errors = worst_errors(len(requested))
            self.scores = {
                name: ClipValue(value, (Flag.UNSOLVED,), str(reason)) for name, value in errors.items()
            }
            return
        if scene.camera_to_world is None:
            raise InputError(f"{clip.path}: its annotation has no cameras to compare with the requested ones")
        unit = np.nan if scene.depth is None else median_depth(scene.depth)
        self.paths["estimated"] = normalised(scene.camera_to_world, unit)
        self.scores = {
            name: ClipValue(value)
            for name, value in control_errors(self.paths["estimated"], requested).items()
        }

    def finish(self) -> Arrays:
        return as_arrays(self.scores) | self.paths


class Rigidity(SceneScores):
    """It decodes the clip itself, so that it can run beside other clips and apart from any network."""

    def __init__(self, clip: Clip) -> None:
        try:
            self.scores = {"rigidity_error": mean_of([rigidity_error(clip.frames())], Flag.NOTHING_MOVES)}
        except Unsolved as reason:
            self.scores = without_values(["rigidity_error"], Flag.UNSOLVED, str(reason))
