"""Scene flow from optical flow and depth (Eq. 5 of the paper), and the mask that says where it holds."""

from typing import NamedTuple

import numpy as np

from worldreel.flow.estimators import FlowField
from worldreel.scene.cameras import back_project, is_inside, pixel_grid, sample, transform
from worldreel.scene.resample import sample_depth, sample_labels

# zero-MSF's tolerance for the round trip. The paper does not give its own.
_ROUND_TRIP_SHARE, _ROUND_TRIP_PIXELS = 0.01, 0.5


class FrameGeometry(NamedTuple):
    """One frame's geometry."""

    depth: np.ndarray
    intrinsics: np.ndarray
    camera_to_world: np.ndarray
    instances: np.ndarray  # 0 where nothing moves

    @property
    def points(self) -> np.ndarray:
        return back_project(self.depth, self.intrinsics, self.camera_to_world)


def lift_flow(first: FrameGeometry, second: FrameGeometry, flow: np.ndarray) -> np.ndarray:
    """(H, W, 3) world motion of the first view's pixels: 0 on the background, NaN where depth is unknown."""
    targets = pixel_grid(*first.depth.shape) + flow
    depth = sample_depth(second.depth, targets)[..., None]
    # Going along the target's own ray avoids blending points from both sides of an edge.
    to_world = second.camera_to_world.copy()
    to_world[:3, :3] = to_world[:3, :3] @ np.linalg.inv(second.intrinsics)
    moved = transform(to_world, np.concatenate([targets * depth, depth], axis=-1))
    return np.where(first.instances[..., None] != 0, moved - first.points, np.float32(0))


def trusted_matches(
    first: FrameGeometry, second: FrameGeometry, forward: FlowField, backward: FlowField
) -> np.ndarray:
    """(H, W) bool: the pixels that pass the instance, uncertainty and forward-backward checks."""
    targets = pixel_grid(*first.depth.shape) + forward.flow
    same_instance = is_inside(targets, second.depth.shape)
    same_instance &= sample_labels(second.instances, targets) == first.instances
    certain = (forward.uncertainty <= 1) & (sample(backward.uncertainty, targets) <= 1)
    returning = sample(backward.flow, targets)
    tolerance = _ROUND_TRIP_SHARE * (_length(forward.flow) + _length(returning)) + _ROUND_TRIP_PIXELS
    return same_instance & certain & (_length(forward.flow + returning) < tolerance)


def scene_flow_label(
    first: FrameGeometry, second: FrameGeometry, forward: FlowField, backward: FlowField
) -> tuple[np.ndarray, np.ndarray]:
    """Finite scene flow, and where it is valid. The background is still by definition, and so valid."""
    lifted = lift_flow(first, second, forward.flow)
    known = np.isfinite(lifted).all(axis=-1)
    valid = (first.instances == 0) | (known & trusted_matches(first, second, forward, backward))
    return np.where(known[..., None], lifted, np.float32(0)), valid


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])
