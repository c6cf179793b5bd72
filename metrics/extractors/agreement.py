"""A scene against the flow that is measured in its own video."""

import numpy as np

from worldreel.flow.dis import to_grey, working_size
from worldreel.flow.measured import measure_flow
from worldreel.media.clip import Clip
from worldreel.metrics.extractors.geometry import as_arrays
from worldreel.metrics.geometry.agreement import (
    cameras_one_frame_on,
    rigid_flow_error,
    scene_flow_error,
)
from worldreel.metrics.geometry.scores import Scores
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays


class AgainstVideo:
    def __init__(self, clip: Clip, scene: SceneSource) -> None:
        self.scene, self.size = scene.load(), working_size(clip.format.size)
        self.errors: dict[str, list[float]] = {}
        if (
            len(self.scene.frames) > 1
            and {"depth", "intrinsics", "camera_to_world"} <= self.scene.arrays.keys()
        ):
            self.errors["rigid_flow_error"] = []
            if self.scene.scene_flow is not None:
                self.errors["scene_flow_error"] = []
                self.next_poses = cameras_one_frame_on(self.scene)
        self.number, self.row = -1, -1  # Of the latest frame, and of the latest one that the scene has.
        self.keyframe = np.empty(0)

    def feed(self, frames: np.ndarray) -> None:
        for frame in frames:
            self.number += 1
            if self.errors and self.row + 1 < len(self.scene.frames):
                self._look_at(frame)

    def _look_at(self, frame: np.ndarray) -> None:
        scene, row = self.scene, self.row
        is_key = self.number == scene.frames[row + 1]
        follows_key = row >= 0 and self.number == scene.frames[row] + 1 and "scene_flow_error" in self.errors
        if not (is_key or follows_key):
            return
        grey = to_grey(frame, self.size)
        if row >= 0:
            assert scene.size is not None
            measured = measure_flow(self.keyframe, grey, scene.size)
            if follows_key:
                self.errors["scene_flow_error"].append(
                    scene_flow_error(scene, row, self.next_poses[row], measured)
                )
            if is_key:
                self.errors["rigid_flow_error"].append(rigid_flow_error(scene, row, measured))
        if is_key:
            self.keyframe, self.row = grey, row + 1

    def finish(self) -> Arrays:
        scores = Scores()
        for name, errors in self.errors.items():
            scores.add_mean(name, errors, "no pixels with measurable flow of that kind")
        return as_arrays(scores)
