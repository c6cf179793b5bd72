"""3D motion magnitude: camera plus object motion over a window, free of the scene's scale.

The camera's part is its path length in median depths, plus the angle that it turns through in radians. The
objects' part is the root mean square over the pixels of how far each surface point moves, summed over time,
in median depths. Under a plain mean, the still background would drown it.
"""

import math

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from worldreel.annotators.base import Unsolved
from worldreel.benchmark.splits.manifest import MOTION_DECIMALS, Motion
from worldreel.metrics.geometry.depth import median_depth
from worldreel.metrics.geometry.trajectory import path_length, path_rotation
from worldreel.scene import Scene
from worldreel.scene.cameras import back_project, is_valid_depth

_POINTS_ACROSS = 90  # Maps are thinned to about this many rows for the nearest-point search.
_PROXY_SPEED = 0.25  # A convention: whatever moves is taken to cover half the near depth each second.


def scene_flow_motion(scene: Scene) -> Motion:
    """For a scene whose scene flow leads from each of its frames to the next of them."""
    squares = np.square(scene.arrays["scene_flow"][:-1], dtype=float).sum(axis=-1)
    return _in_median_depths(scene, float(np.sqrt(squares.mean(axis=(1, 2))).sum()), "scene-flow")


def nearest_point_motion(scene: Scene) -> Motion:
    """Without flow, a moving point is taken to travel to the nearest moving point of the next frame.

    That falls short: it misses a surface that slides along itself.
    """
    if scene.dynamic_mask is None:
        return _in_median_depths(scene, None, "camera-only")
    parts, masks = scene.arrays, scene.dynamic_mask
    clouds = list(
        map(_moving_points, parts["depth"], parts["intrinsics"], parts["camera_to_world"], masks, strict=True)
    )
    travel = sum(
        # The median ignores things that come into view or leave it.
        np.sqrt(moving.mean()) * np.median(KDTree(after).query(before)[0])
        for moving, before, after in zip(masks, clouds, clouds[1:], strict=False)
        if len(before) and len(after)
    )
    filled = masks.any() and is_valid_depth(parts["depth"][masks]).mean() < 0.5
    return _in_median_depths(scene, float(travel), "nearest-point-filled" if filled else "nearest-point")


def proxy_motion(camera_to_world: np.ndarray, moving_share: float, seconds: float, formula: str) -> Motion:
    """Without depth, lengths stay in SpatialVID's units, in which each clip's near depth is 0.5."""
    return _rounded(_camera_motion(camera_to_world, 1), moving_share**0.5 * seconds * _PROXY_SPEED, formula)


def _moving_points(
    depth: np.ndarray, intrinsics: np.ndarray, pose: np.ndarray, moving: np.ndarray
) -> np.ndarray:
    """Triangulation gives no depth for what moves, so such a pixel takes that of the nearest known one."""
    known = is_valid_depth(depth)
    if not known.any():
        return np.empty((0, 3))
    nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
    stride = max(1, len(depth) // _POINTS_ACROSS)
    return back_project(depth[tuple(nearest)], intrinsics, pose)[::stride, ::stride][
        moving[::stride, ::stride]
    ]


def _in_median_depths(scene: Scene, travel: float | None, formula: str) -> Motion:
    if np.isnan(unit := median_depth(scene.arrays["depth"])):
        raise Unsolved("it has no valid depth")
    return _rounded(_camera_motion(scene.arrays["camera_to_world"], unit), travel and travel / unit, formula)


def _camera_motion(camera_to_world: np.ndarray, unit: float) -> float:
    return path_length(camera_to_world) / unit + math.radians(path_rotation(camera_to_world))


def _rounded(camera: float, objects: float | None, formula: str) -> Motion:
    """The last digits differ between processors, and must not decide a ranking."""
    return Motion(round(camera, MOTION_DECIMALS), objects and round(objects, MOTION_DECIMALS), formula)
