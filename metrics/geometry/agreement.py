"""Whether a scene agrees with itself and with its video. None of this needs a reconstruction."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from worldreel.flow.measured import MeasuredFlow
from worldreel.metrics.geometry.depth import median, median_depth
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

_MOVING = 0.005  # Of the short side: flow beyond the camera's that marks a pixel as moving.


def capped_distance(a: np.ndarray, b: np.ndarray, unit: float = 1.0) -> np.ndarray:
    """Distances in `unit`, at most 1. What is not finite is as wrong as can be."""
    with np.errstate(all="ignore"):
        difference = a - b
        return np.fmin(np.sqrt(np.einsum("...i,...i", difference, difference)) / unit, 1)


def _cameras(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    assert scene.intrinsics is not None and scene.camera_to_world is not None
    return scene.intrinsics, scene.camera_to_world


def _depth(scene: Scene, row: int) -> np.ndarray:
    depth = scene.arrays["depth"][row]
    return np.where(is_valid_depth(depth), depth, np.float32(np.nan))


def _points(scene: Scene, row: int) -> np.ndarray:
    intrinsics, poses = _cameras(scene)
    return back_project(_depth(scene, row), intrinsics[row], poses[row])


def _static(scene: Scene, row: int, among: np.ndarray) -> np.ndarray:
    """A mask that calls everything moving excuses nothing."""
    static = among if scene.dynamic_mask is None else among & ~scene.dynamic_mask[row]
    return static if static.any() else among


def reprojection_errors(scene: Scene) -> list[float]:
    """For each step, the median relative error of static depth carried into the next view."""
    intrinsics, poses = _cameras(scene)
    errors = []
    for row in range(len(scene.frames) - 1):
        pixels, carried = project(_points(scene, row), intrinsics[row + 1], poses[row + 1])
        found = sample(_depth(scene, row + 1), np.nan_to_num(pixels))
        seen = _static(scene, row, is_inside(pixels, carried.shape) & (carried > 0) & ~np.isnan(found))
        errors.append(median(np.abs(carried[seen] / found[seen] - 1)))
    return errors


def point_map_error(scene: Scene) -> float:
    """Mean distance of the point map from the back-projected depth, in median depths."""
    depth, points = scene.arrays["depth"], scene.arrays["points"]
    unit = median_depth(depth)
    distances = [
        capped_distance(points[row], _points(scene, row), unit)[is_valid_depth(depth[row])]
        for row in range(len(depth))
    ]
    return np.nan if np.isnan(unit) else float(np.concatenate(distances).mean(dtype=np.float64))


def _flow_error(points: np.ndarray, intrinsics: np.ndarray, pose: np.ndarray, flow: np.ndarray) -> np.ndarray:
    pixels, depth = project(points, intrinsics, pose)
    error = capped_distance(pixels - pixel_grid(*depth.shape), flow, min(depth.shape))
    return np.where(depth > 0, error, np.float32(1))


def rigid_flow_error(scene: Scene, row: int, measured: MeasuredFlow) -> float:
    """To the scene's next frame: the median on static pixels, in percent of the short side."""
    intrinsics, poses = _cameras(scene)
    error = _flow_error(_points(scene, row), intrinsics[row + 1], poses[row + 1], measured.flow)
    return 100 * median(error[_static(scene, row, measured.trusted)])


def cameras_one_frame_on(scene: Scene) -> np.ndarray:
    """Poses at video frame f + 1, where scene flow ends, for all of the scene's frames but the last."""
    poses, later = _cameras(scene)[1], scene.frames[:-1] + 1
    rotations = RotationSpline(scene.frames, Rotation.from_matrix(poses[:, :3, :3]))(later)
    return pose_matrix(rotations.as_matrix(), CubicSpline(scene.frames, poses[:, :3, 3])(later))


def scene_flow_error(scene: Scene, row: int, next_pose: np.ndarray, measured: MeasuredFlow) -> float:
    """Over one video frame: the mean on moving pixels, in percent of the short side.

    A pixel moves if the scene says so or the video shows it, so claiming that nothing moves does not help.
    """
    points, intrinsics = _points(scene, row), _cameras(scene)[0][row]
    moving = _flow_error(points, intrinsics, next_pose, measured.flow) > _MOVING
    if scene.dynamic_mask is not None:
        moving |= scene.dynamic_mask[row]
    error = _flow_error(points + scene.arrays["scene_flow"][row], intrinsics, next_pose, measured.flow)
    chosen = error[moving & measured.trusted]
    return 100 * float(chosen.mean()) if chosen.size else np.nan
