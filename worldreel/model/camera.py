"""VGGT's 9 numbers for a camera: world-to-camera translation and xyzw quaternion, then fields of view."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor

from worldreel.flow.correlation import cell_grid


def encode_cameras(camera_to_world: np.ndarray, intrinsics: np.ndarray, size: tuple[int, ...]) -> Tensor:
    """(N, 9). The vertical field of view comes first, and the principal point is lost."""
    world_to_camera = np.linalg.inv(camera_to_world)
    quaternions = Rotation.from_matrix(world_to_camera[:, :3, :3]).as_quat(canonical=True)
    fields = 2 * np.arctan(np.array(size) / (2 * intrinsics[:, (1, 0), (1, 0)]))
    return torch.from_numpy(np.hstack([world_to_camera[:, :3, 3], quaternions, fields])).float()


def decode_cameras(cameras: Tensor, size: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """(..., 4, 4) camera-to-world poses and (..., 3, 3) intrinsics, differentiably."""
    x, y, z, w = F.normalize(cameras[..., 3:7], dim=-1).unbind(-1)
    zero, one = torch.zeros_like(x), torch.ones_like(x)

    def matrix(*entries: Tensor) -> Tensor:
        return torch.stack(entries, dim=-1).unflatten(-1, (3, 3))

    cross = matrix(zero, -z, y, z, zero, -x, -y, x, zero)
    rotation = torch.eye(3).to(cameras) - 2 * w[..., None, None] * cross + 2 * cross @ cross
    upper = torch.cat([rotation, -rotation @ cameras[..., :3, None]], dim=-1)
    poses = torch.cat([upper, torch.stack([zero, zero, zero, one], dim=-1)[..., None, :]], dim=-2)
    fy, fx = (side / 2 / torch.tan(cameras[..., 7 + axis] / 2) for axis, side in enumerate(size))
    return poses, matrix(
        fx, zero, one * (size[1] - 1) / 2, zero, fy, one * (size[0] - 1) / 2, zero, zero, one
    )


def world_points(depth: Tensor, poses: Tensor, intrinsics: Tensor) -> Tensor:
    """(..., 3, H, W) from (..., H, W) depth: `worldreel.scene.cameras.back_project` with gradients."""
    pixels = F.pad(cell_grid(depth.shape[-2], depth.shape[-1], depth.device), (0, 0, 0, 0, 0, 1), value=1)
    rays = poses[..., :3, :3] @ torch.linalg.inv(intrinsics) @ pixels.flatten(1)
    return (rays * depth.flatten(-2)[..., None, :] + poses[..., :3, 3:]).unflatten(-1, depth.shape[-2:])


def seen_from(points: Tensor, poses: Tensor, intrinsics: Tensor) -> tuple[Tensor, Tensor]:
    """The (..., 2, H, W) pixels and (..., H, W) depths at which cameras see (..., 3, H, W) points."""
    seen = intrinsics @ poses[..., :3, :3].mT @ (points.flatten(-2) - poses[..., :3, 3:])
    seen = seen.unflatten(-1, points.shape[-2:])
    return seen[..., :2, :, :] / seen[..., 2:, :, :].clamp(min=1e-3), seen[..., 2, :, :]
