"""timm's vision transformer with a leaner forward pass."""

from typing import Any, Protocol

import torch
import torch.nn.functional as F
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from worldreel.networks.layers import Dense
from worldreel.networks.runtime import Runtime

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CPU_BATCH_TOKENS = 1700  # Larger batches fall out of the processor's cache.
_QUICK_GELU = 1.702


class ImageNetwork(Protocol):
    runtime: Runtime

    def __call__(self, pixels: Tensor) -> Tensor:
        """(N, D) embeddings of (N, 3, H, W) pixels in 0..255."""


def empty_vit(**options: object) -> VisionTransformer:
    with torch.device("meta"):
        return VisionTransformer(num_classes=0, weight_init="skip", **options)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16:  # There the fused kernel is half as fast.
        return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(dim=-1) @ value
    return F.scaled_dot_product_attention(query, key, value)


class _Block:
    """Constant factors are folded into the weights. The residual stream stays float32."""

    def __init__(self, runtime: Runtime, block: Any, quick_gelu: bool) -> None:
        state = block.state_dict()

        def dense(
            name: str, gain: Tensor | float = 1.0, activation: str = "none", input_gain: float = 1.0
        ) -> Dense:
            weight, bias = (state[f"{name}.weight"].T * (gain * input_gain)).T, state[f"{name}.bias"] * gain
            return Dense(
                weight.to(runtime.device, runtime.dtype), bias.to(runtime.device, runtime.dtype), activation
            )

        self.heads = block.attn.num_heads
        self.norm1, self.norm2 = block.norm1.to(runtime.device), block.norm2.to(runtime.device)
        self.qkv = dense("attn.qkv")
        self.project = dense("attn.proj", state.get("ls1.gamma", 1.0))
        slope = _QUICK_GELU if quick_gelu else 1.0  # x * sigmoid(a x) is swish(a x) / a.
        self.expand = dense("mlp.fc1", slope, "swish" if quick_gelu else "gelu")
        self.contract = dense("mlp.fc2", state.get("ls2.gamma", 1.0), input_gain=1 / slope)

    def __call__(self, tokens: Tensor, wanted: slice) -> Tensor:
        query, key, value = (
            self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = _attend(query[:, :, wanted], key, value)
        tokens = tokens[:, wanted] + self.project(attended.transpose(1, 2).flatten(2))
        return tokens.add_(self.contract(self.expand(self.norm2(tokens))))


class Vit:
    def __init__(
        self,
        runtime: Runtime,
        network: VisionTransformer,
        normalisation: tuple[tuple[float, ...], ...] = IMAGENET,
        position_offset: float = 0.0,
        quick_gelu: bool = False,
    ) -> None:
        self.runtime, self.position_offset = runtime, position_offset
        self.blocks = [_Block(runtime, block, quick_gelu) for block in network.blocks]
        network.blocks = nn.Sequential()
        self.stem = network.requires_grad_(False).to(runtime.device)
        self.patch = network.patch_embed.patch_size[0]
        self.mean, self.std = torch.tensor(normalisation, device=runtime.device)[..., None, None]
        self.norm = network.norm

    def __call__(self, pixels: Tensor, class_only: bool = True) -> Tensor:
        """(N, tokens, D) out of the last block, before `norm`, from (N, 3, H, W) pixels in 0..255."""
        positions = self._positions(*pixels.shape[2:])
        batches = pixels.size(0) * positions.size(1) // _CPU_BATCH_TOKENS if pixels.is_cpu else 0
        return torch.cat([self._tokens(batch, positions, class_only) for batch in pixels.chunk(batches + 1)])

    def _tokens(self, pixels: Tensor, positions: Tensor, class_only: bool) -> Tensor:
        patches = self.stem.patch_embed.proj((pixels / 255 - self.mean) / self.std).flatten(2).mT
        class_token = self.stem.get_parameter("cls_token").expand(len(patches), -1, -1)
        tokens = self.stem.norm_pre(torch.cat([class_token, patches], dim=1) + positions)
        for block in self.blocks:
            tokens = block(tokens, slice(1) if class_only and block is self.blocks[-1] else slice(None))
        return tokens

    def _positions(self, height: int, width: int) -> Tensor:
        """DINO samples its table by scale factors with a small offset. timm's resampler does otherwise."""
        table = self.stem.get_parameter("pos_embed")
        side, grid = self.stem.patch_embed.grid_size[0], (height // self.patch, width // self.patch)
        if grid == (side, side) and height == width:
            return table
        patches = table[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        if self.position_offset:
            factors = [(cells + self.position_offset) / side for cells in grid]
            patches = F.interpolate(patches, scale_factor=factors, mode="bicubic")
        else:
            patches = F.interpolate(patches, grid, mode="bicubic")
        return torch.cat([table[:, :1], patches.flatten(2).mT], dim=1)
