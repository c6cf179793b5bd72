"""The two videos that pass through the VAE, as (3, T, H, W) tensors in -1..1."""

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from worldreel.data.prepared import TrainingSample
from worldreel.scene.cameras import is_valid_depth

# Below these spans a clip is flat or still, and stretching it to -1..1 would only magnify noise.
_LEAST_DEPTH_SPAN = 1e-3  # Of the greatest depth.
_LEAST_FLOW = 0.1  # Pixels.


def both_streams(sample: TrainingSample, second: str = "geo_motion") -> Tensor:
    """RGB and a second stream as one batch. torch runs a lone small clip through a far slower convolution."""
    rgb = torch.tensor(sample.video).permute(3, 0, 1, 2) / 127.5 - 1
    geo_motion = geo_motion_stream(sample.depth, sample.optical_flow)
    return torch.stack([rgb, geo_motion[:1].expand_as(rgb) if second == "depth_video" else geo_motion])


def geo_motion_stream(depth: np.ndarray, optical_flow: np.ndarray) -> Tensor:
    """Depth between its extremes over the clip, and flow over its greatest length."""
    known = is_valid_depth(depth)
    level = np.zeros_like(depth)
    if known.any():
        filled = depth if known.all() else _filled(depth, known)
        near, far = filled.min(), filled.max()
        level = (2 * filled - near - far) / max(far - near, _LEAST_DEPTH_SPAN * far)
    flow = np.where(np.isfinite(optical_flow), optical_flow, np.float32(0))
    longest = np.sqrt(np.einsum("...i,...i", flow, flow).max())
    stream = np.concatenate([level[..., None], flow / max(longest, _LEAST_FLOW)], axis=-1)
    return torch.from_numpy(stream).float().permute(3, 0, 1, 2)


def _filled(depth: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Unknown depth takes the nearest known value, from its own frame if that has any."""
    spacing = (sum(depth.shape[1:]), 1, 1)
    return depth[tuple(distance_transform_edt(~known, spacing, return_distances=False, return_indices=True))]
