"""The temporal DPT: from a latent video to depth, points, cameras, scene flow and a dynamic mask."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from diffusers.models.embeddings import get_timestep_embedding
from torch import Tensor, nn

# Typical sizes of what the heads predict, so that all of them learn at about one pace.
_SCENE_FLOW_UNIT, _CAMERA_STEP_UNIT = 0.02, 0.05


class Geometry(NamedTuple):
    """One entry a latent frame, in the first camera's frame. The unit is the clip's median depth."""

    depth: Tensor  # (B, N, H, W)
    points: Tensor  # (B, N, 3, H, W)
    cameras: Tensor  # (B, N, 9)
    scene_flow: Tensor  # (B, N, 3, H, W)
    mask_logits: Tensor  # (B, N, H, W)


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            nn.SiLU(), nn.Conv2d(width, width, 3, padding=1), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Attention(nn.Module):
    """A transformer layer across the frames at each position, or across the positions of each frame."""

    def __init__(self, width: int, temporal: bool = True) -> None:
        super().__init__()
        self.temporal = temporal
        heads = max(1, width // 32)
        self.layer = nn.TransformerEncoderLayer(
            width, heads, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )

    def forward(self, x: Tensor, frames: int) -> Tensor:
        tokens = x.flatten(2).mT.unflatten(0, (-1, frames))  # (B, N, positions, C)
        if self.temporal:
            time = get_timestep_embedding(torch.arange(frames, device=x.device), x.shape[1], max_period=100)
            tokens = tokens.transpose(1, 2) + 0.1 * time.to(x.dtype)
        tokens = self.layer(tokens.flatten(0, 1)).view_as(tokens)
        tokens = tokens.transpose(1, 2) if self.temporal else tokens
        return tokens.flatten(0, 1).contiguous().mT.unflatten(2, x.shape[2:])


class _Fusion(nn.Module):
    """Brings the decoder's features up to the next scale, and joins them with that scale's own."""

    def __init__(self, coarse: int, width: int, temporal: bool) -> None:
        super().__init__()
        self.narrow, self.mix = nn.Conv2d(coarse, width, 1), _Residual(width)
        self.attention = _Attention(width) if temporal else None

    def forward(self, coarse: Tensor, skip: Tensor, frames: int) -> Tensor:
        fused = self.mix(skip + F.interpolate(self.narrow(coarse), skip.shape[2:], mode="bilinear"))
        return self.attention(fused, frames) if self.attention else fused


def _with_coordinates(x: Tensor) -> Tensor:
    axes = [torch.linspace(-1, 1, side, device=x.device, dtype=x.dtype) for side in x.shape[2:]]
    grid = torch.stack(torch.meshgrid(axes, indexing="ij")).expand(len(x), -1, -1, -1)
    return torch.cat([x, grid], dim=1).contiguous(memory_format=torch.channels_last)


class TemporalDpt(ModelMixin, ConfigMixin):
    """`widths` are those of the scales from 1/2 of the frame down, each half the size of the one before.

    Of a `static` one, which is GeoVideo's, only depth and cameras are trained and reported.
    """

    _supports_gradient_checkpointing = True

    @register_to_config
    def __init__(
        self,
        latent_channels: int,
        latent_stride: int,
        widths: Sequence[int],
        head_width: int,
        static: bool = False,
    ) -> None:
        super().__init__()
        self.gradient_checkpointing = False
        level = int(math.log2(latent_stride)) - 1  # The latent's own scale.
        width = widths[level]
        self.stem = nn.Sequential(nn.Conv2d(latent_channels + 2, width, 3, padding=1), _Residual(width))
        self.finer = nn.ModuleList(
            nn.ConvTranspose2d(width, widths[index], 2 ** (level - index), 2 ** (level - index))
            for index in range(level)
        )
        self.coarser = nn.ModuleList(
            nn.Sequential(nn.Conv2d(widths[index - 1], widths[index], 3, 2, 1), _Residual(widths[index]))
            for index in range(level + 1, len(widths))
        )
        self.context = nn.ModuleList(_Attention(widths[-1], temporal) for temporal in (False, True))
        self.fusions = nn.ModuleList(
            _Fusion(widths[index + 1], widths[index], temporal=index > level)
            for index in reversed(range(len(widths) - 1))
        )
        self.to_full_size = nn.Sequential(nn.ConvTranspose2d(widths[0] + 2, head_width, 2, 2), nn.SiLU())
        self.heads = nn.ModuleDict(
            {
                name: nn.Linear(head_width, channels)
                for name, channels in {"depth": 1, "points": 3, "scene_flow": 3, "mask": 1}.items()
            }
        )
        self.camera_head = nn.Sequential(
            nn.Linear(widths[-1], widths[-1]), nn.SiLU(), nn.Linear(widths[-1], 8)
        )

    def forward(self, latents: Tensor) -> Geometry:
        """`latents` are (B, N, C, h, w), in the transformer's layout."""
        frames = latents.shape[1]
        stem = self.stem(_with_coordinates(latents.flatten(0, 1)))
        scales = [*(layer(stem) for layer in self.finer), stem]
        for layer in self.coarser:
            scales.append(layer(scales[-1]))
        features = scales.pop()
        for attention in self.context:
            features = attention(features, frames)
        camera = self.camera_head(features.mean(dim=(2, 3))).unflatten(0, (-1, frames))
        for fusion in self.fusions:
            if self.gradient_checkpointing and torch.is_grad_enabled():
                features = self._gradient_checkpointing_func(fusion, features, scales.pop(), frames)
            else:
                features = fusion(features, scales.pop(), frames)
        shared = self.to_full_size(_with_coordinates(features)).permute(0, 2, 3, 1)
        # One product serves all heads, which saves four passes over the full-size features.
        weight, bias = (
            torch.cat([head.get_parameter(part) for head in self.heads.values()])
            for part in ("weight", "bias")
        )
        maps = (
            F.linear(shared, weight, bias).permute(0, 3, 1, 2).contiguous().float().unflatten(0, (-1, frames))
        )
        depth, points, scene_flow, mask = maps.split([1, 3, 3, 1], dim=2)
        return Geometry(
            depth[:, :, 0].clamp(-8, 8).exp(),
            points,
            _cameras(camera.float()),
            _SCENE_FLOW_UNIT * scene_flow,
            mask[:, :, 0],
        )


def _cameras(raw: Tensor) -> Tensor:
    """Poses are sums of steps, which makes the first the identity. The lens is one for the clip."""
    steps = _CAMERA_STEP_UNIT * F.pad(raw[:, 1:, :6], (0, 0, 1, 0))
    translation, turn = steps.cumsum(dim=1).split(3, dim=-1)
    quaternion = F.normalize(F.pad(turn, (0, 1), value=1), dim=-1)
    fields = math.pi * torch.sigmoid(raw[..., 6:].mean(dim=1, keepdim=True) - 0.7)
    return torch.cat([translation, quaternion, fields.expand(-1, raw.shape[1], -1)], dim=-1)
