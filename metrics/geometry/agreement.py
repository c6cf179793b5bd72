"""Whether a scene agrees with itself and with its video. None of this needs a reconstruction.

Evidence from outside the scene decides which pixels count, so a method cannot excuse its worst ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from worldreel.metrics.geometry.depth import median, median_depth
from worldreel.metrics.geometry.worst import FAR
from worldreel.scene import Scene
from worldreel.scene.cameras import (
    back_project,
    is_inside,
    is_valid_depth,
    pixel_grid,
    pose_matrix,
    project,
    sample,
)

_SKY_PARALLAX = 0.1  # Of the parallax of the known depth: less than this shows that a pixel is far away.
_FEWEST_MOVING = 0.01  # Of the pixels that count. Fewer are faults of the flow.


@dataclass(frozen=True)
class Evidence:
    """What is known of a frame's pixels from outside the scene, on the grid of its maps."""

    counted: np.ndarray  # (H, W) bool: the pixels that can be found again in the other frame.
    flow: np.ndarray | None = None  # (H, W, 2) to that frame, where a video shows it.


def capped_distance(a: np.ndarray, b: np.ndarray, unit: float = 1.0) -> np.ndarray:
    """Return distances in `unit`, at most 1. What is not finite is as wrong as can be."""
    with np.errstate(all="ignore"):
        difference = a - b
        return np.fmin(np.sqrt(np.einsum("...i,...i", difference, difference)) / unit, 1)


class Agreement:
    """The errors of a scene with depth, intrinsics and cameras, one frame at a time.

    An error is NaN where no pixel counts. That depends on the evidence alone.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.depth, self.intrinsics, self.poses = (
            scene.arrays[name] for name in ("depth", "intrinsics", "camera_to_world")
        )
        self.unit = median_depth(self.depth)

    def rigid_flow(self, row: int, evidence: Evidence) -> float:
        """Return the median error of the flow to the scene's next frame, in percent of the short side."""
        errors = self._flow_errors(self._points(row), self.intrinsics[row + 1], self.poses[row + 1], evidence)
        return 100 * median(errors[evidence.counted])

    def scene_flow(self, row: int, evidence: Evidence, moving: np.ndarray) -> float:
        """Return the mean error over one video frame, in percent of the short side.

        The pixels that move in the video weigh as much as all the others.
        """
        points = self._points(row) + self.scene.arrays["scene_flow"][row]
        errors = self._flow_errors(points, self.intrinsics[row], self._one_frame_on[row], evidence)
        errors, moving = errors[evidence.counted], moving[evidence.counted]
        if not errors.size:
            return np.nan
        parts = [errors[moving], errors[~moving]] if _FEWEST_MOVING <= moving.mean() < 1 else [errors]
        return 100 * float(np.mean([part.mean() for part in parts]))

    def reprojection(self, row: int, evidence: Evidence) -> float:
        """Return the median relative error of the depth, carried into the scene's next frame."""
        return median(self._with_sky(self.carried_errors(row), row, row + 1, evidence)[evidence.counted])

    def carried_errors(self, row: int) -> np.ndarray:
        """Return each pixel's relative error, at most 1; NaN unless it lands on known depth."""
        pixels, carried = project(self._points(row), self.intrinsics[row + 1], self.poses[row + 1])
        following = np.where(is_valid_depth(self.depth[row + 1]), self.depth[row + 1], np.float32(np.nan))
        found = sample(following, np.nan_to_num(pixels))
        is_seen = is_inside(pixels, carried.shape) & (carried > 0) & is_valid_depth(self.depth[row])
        return np.where(is_seen, np.minimum(np.abs(carried / found - 1), 1), np.nan)

    def point_map(self, row: int, other: int, evidence: Evidence) -> float:
        """Return the mean distance of the point map from the back-projected depth, in median depths."""
        errors = capped_distance(self.scene.arrays["points"][row], self._points(row), self.unit)
        errors[~is_valid_depth(self.depth[row])] = np.nan
        errors = self._with_sky(errors, row, other, evidence)[evidence.counted]
        return float(errors.mean(dtype=np.float64)) if errors.size else np.nan

    def _points(self, row: int, all_far: bool = False) -> np.ndarray:
        """Return the world points, with unknown depth far away. A frame of nothing else has none."""
        known = is_valid_depth(self.depth[row])
        far = np.float32(FAR * self.unit if known.any() else np.nan)
        return back_project(
            np.where(known & (not all_far), self.depth[row], far), self.intrinsics[row], self.poses[row]
        )

    def _with_sky(self, errors: np.ndarray, row: int, other: int, evidence: Evidence) -> np.ndarray:
        """Give the largest error to pixels without one, unless the video shows them to be far away."""
        known = is_valid_depth(self.depth[row])
        if evidence.flow is not None and not known.all():
            far = self._points(row, all_far=True)
            parallax = self._flow_errors(far, self.intrinsics[other], self.poses[other], evidence)
            with np.errstate(all="ignore"):
                nearness = parallax / median(parallax[known & evidence.counted])
            errors = np.where(~known & (nearness < _SKY_PARALLAX), nearness, errors)
        return np.fmin(errors, 1)

    @staticmethod
    def _flow_errors(
        points: np.ndarray, intrinsics: np.ndarray, pose: np.ndarray, evidence: Evidence
    ) -> np.ndarray:
        assert evidence.flow is not None
        pixels, depth = project(points, intrinsics, pose)
        errors = capped_distance(pixels - pixel_grid(*depth.shape), evidence.flow, min(depth.shape))
        return np.where(depth > 0, errors, np.float32(1))

    @cached_property
    def _one_frame_on(self) -> np.ndarray:
        """The poses at video frame f + 1, where scene flow ends, for all frames but the last."""
        frames = self.scene.frames
        rotations = RotationSpline(frames, Rotation.from_matrix(self.poses[:, :3, :3]))(frames[:-1] + 1)
        return pose_matrix(rotations.as_matrix(), CubicSpline(frames, self.poses[:, :3, 3])(frames[:-1] + 1))
