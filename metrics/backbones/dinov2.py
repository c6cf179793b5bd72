"""DINOv2 ViT-S/14, from its checkpoint in the transformers layout."""

import math

import numpy as np
import torch
from torch import Tensor

from worldreel.media.resize import resize_image
from worldreel.metrics.backbones.vit import Vit, empty_vit
from worldreel.networks.runtime import Runtime
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import State, load_strictly, read_state

_PATCH = 14
_MIN_PATCHES, _MAX_PATCHES = 64, 256
TO_TIMM = {
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.": "",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"^layernorm": "norm",
}


def join_attention(state: State) -> State:
    """transformers keeps query, key and value apart; timm stacks them."""
    for query in [key for key in state if ".attention.attention.query." in key]:
        parts = [query.replace("query", part) for part in ("query", "key", "value")]
        if all(part in state for part in parts):
            stacked = query.replace("attention.attention.query", "attn.qkv")
            state[stacked] = torch.cat([state.pop(part) for part in parts])
    return state


def input_size(height: int, width: int) -> tuple[int, int]:
    """Whole patches at the frame's aspect: as many as it has pixels for, within bounds."""
    patches = min(max(height * width / _PATCH**2, _MIN_PATCHES), _MAX_PATCHES)
    rows = max(1, round(math.sqrt(patches * height / width)))
    return rows * _PATCH, max(1, round(patches / rows)) * _PATCH


class Dinov2:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        state = join_attention(read_state(weights, TO_TIMM))
        state.pop("mask_token", None)  # Used in pretraining only.
        network = empty_vit(img_size=518, patch_size=_PATCH, embed_dim=384, num_heads=6, init_values=1.0)
        self.runtime, self.vit = runtime, Vit(runtime, load_strictly(network, state, weights))

    def __call__(self, frames: np.ndarray) -> Tensor:
        """(N, 2, 384): the class token and the mean patch token of (N, H, W, 3) uint8 frames."""
        size = input_size(*frames.shape[1:3])
        pixels = self.runtime.pixels(np.stack([resize_image(frame, size) for frame in frames]))
        tokens = self.vit.norm(self.vit(pixels, class_only=False))
        return torch.stack([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
