"""A scene against the flow that is measured in its own video."""

from collections import defaultdict

import cv2
import numpy as np

from worldreel.flow.dis import to_grey, working_size
from worldreel.flow.measured import measure_flow
from worldreel.media.clip import Clip
from worldreel.media.resize import resize_flow
from worldreel.metrics.features import as_arrays
from worldreel.metrics.flags import Flag
from worldreel.metrics.geometry.agreement import Agreement, Evidence
from worldreel.metrics.geometry.depth import resize_maps
from worldreel.metrics.geometry.scores import flagged, has_full_cameras, is_cropped, mean_of
from worldreel.metrics.motion import moving_pixels
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays
from worldreel.scene.cameras import is_valid_depth
from worldreel.scene.cutting import covered_crop

_PATCH = np.ones((7, 7), np.uint8)
_MIN_CONTRAST = 4  # Grey levels within a patch. With less, as in a clear sky, flow is a guess.
_UNKNOWN_SHARE = 0.01  # Of the depth. More than this is flagged.


class AgainstVideo:
    def __init__(self, clip: Clip, scene: SceneSource) -> None:
        self.scene = scene.load()
        self.covered = covered_crop(self.scene.coverage, clip.format.size)
        self.size = working_size((self.covered.height, self.covered.width))
        self.agreement = Agreement(self.scene) if has_full_cameras(self.scene) else None
        self.errors: dict[str, list[float]] = defaultdict(list)
        self.number, self.row = -1, -1  # Of the latest frame, and of the latest one that the scene has.
        self.keyframe = np.empty(0)

    def feed(self, frames: np.ndarray) -> None:
        for frame in frames:
            self.number += 1
            if self.agreement and self.row + 1 < len(self.scene.frames):
                self._look_at(frame, self.agreement)

    def _look_at(self, frame: np.ndarray, agreement: Agreement) -> None:
        scene, row = self.scene, self.row
        is_key = self.number == scene.frames[row + 1]
        follows_key = row >= 0 and self.number == scene.frames[row] + 1 and scene.scene_flow is not None
        if not (is_key or follows_key):
            return
        grey = to_grey(frame[self.covered.slices], self.size)
        if row >= 0:
            evidence, flow = self._evidence(self.keyframe, grey)
            if follows_key:
                moving = self._on_maps(moving_pixels(flow))
                self.errors["scene_flow_error"].append(agreement.scene_flow(row, evidence, moving))
            if is_key:
                self.errors["rigid_flow_error"].append(agreement.rigid_flow(row, evidence))
                self.errors["depth_reprojection_error"].append(agreement.reprojection(row, evidence))
                if scene.points is not None:
                    self.errors["point_map_error"].append(agreement.point_map(row, row + 1, evidence))
        if is_key and row + 2 == len(scene.frames) and scene.points is not None:
            # The last frame has no next one, so it looks back.
            evidence, _ = self._evidence(grey, self.keyframe if row >= 0 else grey)
            self.errors["point_map_error"].append(agreement.point_map(row + 1, max(row, 0), evidence))
        if is_key:
            self.keyframe, self.row = grey, row + 1

    def _evidence(self, first: np.ndarray, second: np.ndarray) -> tuple[Evidence, np.ndarray]:
        """Return what the video shows on the scene's maps, and the flow at the size of the frames."""
        assert self.scene.size
        measured = measure_flow(first, second, self.size)
        is_textured = cv2.morphologyEx(first, cv2.MORPH_GRADIENT, _PATCH) >= _MIN_CONTRAST
        counted = self._on_maps(measured.trusted & is_textured)
        return Evidence(counted, resize_flow(measured.flow, self.scene.size)), measured.flow

    def _on_maps(self, mask: np.ndarray) -> np.ndarray:
        assert self.scene.size
        return resize_maps(mask[None], self.scene.size)[0]

    def finish(self) -> Arrays:
        is_partial = self.agreement and is_valid_depth(self.agreement.depth).mean() < 1 - _UNKNOWN_SHARE
        scores = {name: mean_of(errors, Flag.NO_FLOW) for name, errors in self.errors.items()}
        scores = flagged(scores, Flag.UNKNOWN_DEPTH, scores) if is_partial else scores
        return as_arrays(flagged(scores, Flag.PART_OF_FRAME, scores) if is_cropped(self.scene) else scores)
