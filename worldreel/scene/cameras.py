"""Pinhole geometry in OpenCV axes (x right, y down, z forward), with pixel centres at whole numbers."""

from functools import lru_cache

import cv2
import numpy as np

from worldreel.media.format import Crop


@lru_cache(maxsize=8)
def pixel_grid(height: int, width: int) -> np.ndarray:
    """(H, W, 2) pixel coordinates as (x, y)."""
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)
    grid.flags.writeable = False
    return grid


def pinhole(fx: object, fy: object, cx: object, cy: object) -> np.ndarray:
    """(..., 3, 3) intrinsics from scalars or arrays."""
    entries = np.broadcast_arrays(*map(np.asarray, (fx, 0, cx, 0, fy, cy, 0, 0, 1)))
    return np.stack(entries, axis=-1).reshape(*entries[0].shape, 3, 3).astype(np.float64)


def centred_pinhole(focal: float, size: tuple[int, ...]) -> np.ndarray:
    return pinhole(focal, focal, (size[1] - 1) / 2, (size[0] - 1) / 2)


def crop_intrinsics(intrinsics: np.ndarray, crop: Crop, size: tuple[int, int]) -> np.ndarray:
    """The intrinsics after `crop` is cut out and resized to (height, width)."""
    x, y = size[1] / crop.width, size[0] / crop.height
    return pinhole(x, y, (0.5 - crop.left) * x - 0.5, (0.5 - crop.top) * y - 0.5) @ intrinsics


def pose_matrix(linear: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """(..., 4, 4) from (..., 3, 3) and (..., 3)."""
    pose = np.zeros((*np.shape(translation)[:-1], 4, 4))
    pose[..., :3, :3], pose[..., :3, 3], pose[..., 3, 3] = linear, translation, 1
    return pose


def from_first_camera(camera_to_world: np.ndarray) -> np.ndarray:
    """The same path, in a world whose axes are the first camera's."""
    return np.linalg.inv(camera_to_world[0]) @ camera_to_world


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply one 4x4 matrix to (..., 3) points."""
    return cv2.transform(points.reshape(1, -1, 3), pose[:3]).reshape(points.shape)


def back_project(depth: np.ndarray, intrinsics: np.ndarray, camera_to_world: np.ndarray) -> np.ndarray:
    """(H, W, 3) world points of one depth map."""
    rays = cv2.transform(pixel_grid(*depth.shape), camera_to_world[:3, :3] @ np.linalg.inv(intrinsics))
    return rays * depth[..., None] + camera_to_world[:3, 3].astype(np.float32)


def project(
    points: np.ndarray, intrinsics: np.ndarray, camera_to_world: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) pixels and the depths at which a camera sees (..., 3) world points."""
    seen = transform(intrinsics @ np.linalg.inv(camera_to_world)[:3], points)
    with np.errstate(divide="ignore", invalid="ignore"):
        return seen[..., :2] / seen[..., 2:], seen[..., 2]


def is_valid_depth(depth: np.ndarray) -> np.ndarray:
    return (depth > 0) & (depth < np.inf)


def is_inside(pixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= 0) & (x <= size[1] - 1) & (y >= 0) & (y <= size[0] - 1)


def sample(image: np.ndarray, pixels: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Read `image` at (H, W, 2) float32 pixel positions; its border extends outwards."""
    return cv2.remap(image, pixels, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
