"""The paper's losses. Each is a mean within a clip and then over clips, so batches can be split at will."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from worldreel.data.prepared import TrainingSample
from worldreel.model.camera import decode_cameras, encode_cameras, seen_from, world_points
from worldreel.model.dpt import Geometry
from worldreel.scene.cameras import is_valid_depth

_HUBER_KNEE = 0.01
_OCCLUSION = 0.02  # Relative depth difference past which two views do not see the same surface.


class Labels(NamedTuple):
    """Shaped like `Geometry` and in its unit. Unknown depth is 0."""

    depth: Tensor
    poses: Tensor
    intrinsics: Tensor
    cameras: Tensor
    scene_flow: Tensor
    dynamic: Tensor
    flow_valid: Tensor

    @classmethod
    def of(cls, sample: TrainingSample) -> Labels:
        """Without the batch axis."""
        parts = sample.scene.arrays
        known = is_valid_depth(parts["depth"])
        unit = np.median(parts["depth"][known])
        poses = parts["camera_to_world"].copy()
        poses[:, :3, 3] /= unit
        flow_valid = sample.flow_valid & np.isfinite(parts["scene_flow"]).all(axis=-1)
        return cls(
            torch.tensor(np.where(known, parts["depth"] / unit, 0)).float(),
            torch.tensor(poses).float(),
            torch.tensor(parts["intrinsics"]).float(),
            encode_cameras(poses, parts["intrinsics"], known.shape[1:]),
            torch.tensor(np.where(flow_valid[..., None], parts["scene_flow"] / unit, 0))
            .float()
            .permute(0, 3, 1, 2),
            torch.tensor(parts["dynamic_mask"]),
            torch.tensor(flow_valid),
        )

    @property
    def points(self) -> Tensor:
        return world_points(self.depth, self.poses, self.intrinsics)


def _clip_means(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).flatten(1).sum(dim=1) / mask.flatten(1).sum(dim=1).clamp(min=1)


def _root_mean(squares: Tensor, mask: Tensor) -> Tensor:
    return (_clip_means(squares, mask) + 1e-12).sqrt().mean()


def diffusion_losses(predicted: Tensor, velocity: Tensor, latent_channels: int) -> dict[str, Tensor]:
    """Eq. 1 on velocity, once for each stream of (B, N, C, h, w) latents."""
    errors = (predicted.float() - velocity).square().split(latent_channels, dim=2)
    return {name: error.mean() for name, error in zip(("rgb", "geo_motion"), errors, strict=False)}


def dpt_losses(predicted: Geometry, labels: Labels) -> dict[str, Tensor]:
    """The terms of Eq. 2, unweighted. For scene flow, the foreground weighs as much as all the rest."""
    known = labels.depth > 0
    flow_error = (predicted.scene_flow - labels.scene_flow).abs().sum(dim=2)
    regions = labels.flow_valid & labels.dynamic, labels.flow_valid & ~labels.dynamic
    return {
        "depth": _clip_means((predicted.depth - labels.depth).abs(), known).mean(),
        "points": _clip_means((predicted.points - labels.points).abs().mean(dim=2), known).mean(),
        "camera": 9 * F.smooth_l1_loss(predicted.cameras, labels.cameras, beta=_HUBER_KNEE),
        "mask": F.binary_cross_entropy_with_logits(predicted.mask_logits, labels.dynamic.float()),
        "flow": torch.stack([_clip_means(flow_error, region) for region in regions]).mean(),
    }


def regularisers(predicted: Geometry, labels: Labels, partners: Tensor) -> dict[str, Tensor]:
    """Eq. 3. `partners` (B, N) names the frame j that each frame i is carried into."""
    with torch.no_grad():
        static = (labels.depth > 0) & ~labels.dynamic
        # The labels decide what is occluded. A prediction could hide its errors by calling them occlusions.
        carried, found = _carry(
            labels.depth, labels.poses, labels.intrinsics, partners, labels.depth * static, "zeros"
        )
        visible = static & ((carried - found).abs() < _OCCLUSION * carried)
    cameras = decode_cameras(predicted.cameras, predicted.depth.shape[2:])
    carried, found = _carry(predicted.depth, *cameras, partners, predicted.depth, "border")

    moving = labels.dynamic & labels.flow_valid
    across = predicted.scene_flow.diff(dim=-1).square().sum(dim=2), moving[..., 1:] & moving[..., :-1]
    down = predicted.scene_flow.diff(dim=-2).square().sum(dim=2), moving[..., 1:, :] & moving[..., :-1, :]
    return {
        "depth_regulariser": _root_mean((carried - found).square(), visible),
        "flow_regulariser": _root_mean(*across) + _root_mean(*down),
    }


def static_reprojection(predicted: Geometry, partners: Tensor, limit: float) -> dict[str, Tensor]:
    """GeoVideo's loss. It reads no labels, so it holds slowly moving objects still too."""
    cameras = decode_cameras(predicted.cameras, predicted.depth.shape[2:])
    carried, found = _carry(predicted.depth, *cameras, partners, predicted.depth, "zeros")
    error = (carried - found).abs()
    return {"reprojection": _clip_means(error, error < limit).mean()}


def _carry(
    depth: Tensor, poses: Tensor, intrinsics: Tensor, partners: Tensor, target: Tensor, padding: str
) -> tuple[Tensor, Tensor]:
    """Each pixel's depth in its partner frame, and the value of that frame's `target` where it lands."""
    partner = torch.arange(len(depth), device=depth.device)[:, None], partners
    pixels, carried = seen_from(world_points(depth, poses, intrinsics), poses[partner], intrinsics[partner])
    height, width = depth.shape[2:]
    grid = (
        pixels.flatten(0, 1).permute(0, 2, 3, 1) * pixels.new_tensor([2 / (width - 1), 2 / (height - 1)]) - 1
    )
    found = F.grid_sample(
        target[partner].flatten(0, 1)[:, None], grid, padding_mode=padding, align_corners=True
    )
    return carried, found.view_as(carried)
