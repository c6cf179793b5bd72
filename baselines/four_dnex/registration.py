"""Cameras and depth from point maps: one lens for the clip, and a pose for each frame.

4DNeX's own registration minimises the same error, each point's distance from its pixel's ray, by Adam.
Here SQPnP gives each pose outright, which leaves four numbers to search for.
"""

import cv2
import numpy as np
from scipy.optimize import least_squares

from worldreel.errors import RunError
from worldreel.scene import Scene
from worldreel.scene.cameras import pinhole, pixel_grid, pose_matrix, transform

_SAMPLES = 400  # A frame.
_KEPT = 0.75  # 4DNeX learnt from maps whose outer 2% were clipped on each side of each axis.
_ROUNDS = 4
_FOCAL_STARTS = (0.4, 0.8, 1.6, 3.2)  # In widths.


def fit_scene(points: np.ndarray, frames: np.ndarray) -> Scene:
    """From (N, H, W, 3) maps that share their axes and unit. The result's world is the first camera."""
    size = points.shape[1:3]
    chosen = np.random.RandomState(0).permutation(size[0] * size[1])[:_SAMPLES]
    pixels = pixel_grid(*size).reshape(-1, 2)[chosen].astype(np.float64)
    samples = points.reshape(len(points), -1, 3)[:, chosen].astype(np.float64)
    if not np.isfinite(samples).all():
        raise RunError("the point maps are not finite")
    kept = np.tile(np.arange(len(chosen)), (len(points), 1))

    def errors(lens: np.ndarray) -> np.ndarray:
        return _solve(samples, pixels, kept, _intrinsics(lens, size))[1]

    def kept_errors(lens: np.ndarray) -> np.ndarray:
        return np.take_along_axis(errors(lens), kept[..., None], axis=1).ravel()

    def held_errors(lens: np.ndarray, hold: float) -> np.ndarray:
        return np.append(kept_errors(lens), hold * lens[1:])

    starts = [np.array([np.log(focal), 0, 0, 0]) for focal in _FOCAL_STARTS]
    lens = min(starts, key=lambda start: np.linalg.norm(errors(start)))
    for _ in range(_ROUNDS):
        distances = np.linalg.norm(errors(lens), axis=-1)
        kept = distances.argsort(axis=1)[:, : round(_KEPT * len(chosen))]
        # The noisier the maps, the more the lens is held to square pixels and a central principal point.
        hold = np.linalg.norm(kept_errors(lens))
        lens = least_squares(held_errors, lens, bounds=(-3, 3), max_nfev=8, args=(hold,)).x
    intrinsics = _intrinsics(lens, size)
    world_to_camera, _ = _solve(samples, pixels, kept, intrinsics)
    return Scene(
        frames,
        camera_to_world=world_to_camera[0] @ np.linalg.inv(world_to_camera),
        depth=np.stack(
            [
                transform(pose, point_map)[..., 2]
                for pose, point_map in zip(world_to_camera, points, strict=True)
            ]
        ),
        intrinsics=np.tile(intrinsics, (len(points), 1, 1)),
        points=transform(world_to_camera[0], points),
    )


def _intrinsics(lens: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """From the logarithms of focal length and pixel aspect, and the principal point's offset, in widths."""
    height, width = size
    fx, fy = width * np.exp([lens[0], lens[0] + lens[1]])
    return pinhole(fx, fy, (width - 1) / 2 + width * lens[2], (height - 1) / 2 + width * lens[3])


def _solve(
    samples: np.ndarray, pixels: np.ndarray, kept: np.ndarray, intrinsics: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """World-to-camera poses from the `kept` samples, and every sample's offset from its ray."""
    poses = []
    for sample, rows in zip(samples, kept, strict=True):
        try:
            found, turn, shift = cv2.solvePnP(
                sample[rows], pixels[rows], intrinsics, None, flags=cv2.SOLVEPNP_SQPNP
            )
        except cv2.error:
            found = False
        if not found:
            raise RunError("no camera sees these point maps")
        poses.append(pose_matrix(cv2.Rodrigues(turn)[0], shift.ravel()))
    stacked = np.stack(poses)
    seen = samples @ stacked[:, :3, :3].mT + stacked[:, None, :3, 3]
    rays = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(intrinsics).T
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return stacked, seen - rays * np.sum(seen * rays, axis=-1, keepdims=True)
