"""timm's vision transformer with a leaner forward pass."""

from collections.abc import Callable
from typing import Literal, Protocol

import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from worldreel.runtime import Runtime, short_sequence_attention

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CPU_BATCH_TOKENS = 1200  # Larger batches fall out of the processor's cache.
_QUICK_GELU = 1.702


class ImageNetwork(Protocol):
    runtime: Runtime

    def __call__(self, pixels: Tensor) -> Tensor:
        """(N, D) embeddings of (N, 3, H, W) pixels in 0..255."""


def empty_vit(**options: object) -> VisionTransformer:
    with torch.device("meta"):
        return VisionTransformer(num_classes=0, weight_init="skip", **options)  # type: ignore[arg-type]


def dense(
    runtime: Runtime, weight: Tensor, bias: Tensor, activation: Literal["none", "gelu", "swish"] = "none"
) -> Callable[[Tensor], Tensor]:
    """A linear layer and its activation. On x86, oneDNN's kernel can be twice as fast as torch's default."""
    weight, bias = (tensor.detach().to(runtime.device, runtime.dtype) for tensor in (weight, bias))
    if _has_onednn(runtime):
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _CPU_BATCH_TOKENS)
        variant = "none" if activation == "gelu" else ""
        return lambda x: torch.ops.mkldnn._linear_pointwise(
            x.to(runtime.dtype), packed, bias, activation, [], variant
        )
    activate = {"none": nn.Identity, "gelu": nn.GELU, "swish": nn.SiLU}[activation]()
    return lambda x: activate(F.linear(x.to(runtime.dtype), weight, bias))


def _has_onednn(runtime: Runtime) -> bool:
    return (
        runtime.device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and (runtime.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


class _Block:
    """Constant factors are folded into the weights. The residual stream stays float32."""

    def __init__(self, runtime: Runtime, block: Block, quick_gelu: bool) -> None:
        state = block.state_dict()

        def layer(name: str, gain: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
            return (state[f"{name}.weight"].T * gain).T, state[f"{name}.bias"] * gain

        self.heads = block.attn.num_heads
        self.norm1, self.norm2 = block.norm1.to(runtime.device), block.norm2.to(runtime.device)
        self.qkv = dense(runtime, *layer("attn.qkv"))
        self.project = dense(runtime, *layer("attn.proj", state.get("ls1.gamma", 1.0)))
        slope = _QUICK_GELU if quick_gelu else 1.0  # x * sigmoid(a x) is swish(a x) / a.
        self.expand = dense(runtime, *layer("mlp.fc1", slope), "swish" if quick_gelu else "gelu")
        weight, bias = layer("mlp.fc2", state.get("ls2.gamma", 1.0))
        self.contract = dense(runtime, weight / slope, bias)

    def __call__(self, tokens: Tensor, wanted: slice) -> Tensor:
        query, key, value = (
            self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = F.scaled_dot_product_attention(query[:, :, wanted], key, value)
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
        with short_sequence_attention(tokens.device, self.runtime.dtype == torch.bfloat16):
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
