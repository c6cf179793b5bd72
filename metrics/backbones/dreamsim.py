"""The DreamSim ensemble: DINO, CLIP and OpenCLIP, each with its LoRA merged in."""

from functools import partial

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from worldreel.metrics.backbones.vit import Vit, empty_vit
from worldreel.networks.runtime import Runtime
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import check_state, load_strictly, read_checkpoint, read_state, refusal

_CLIP_NORMALISATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_WIDTH, _DEPTH, _BRANCHES = 768, 12, 3


class DreamSim:
    def __init__(
        self,
        runtime: Runtime,
        dino: LocalWeights,
        clip: LocalWeights,
        open_clip: LocalWeights,
        lora: LocalWeights,
        lora_config: LocalWeights,
    ) -> None:
        self.runtime = runtime
        adapter = _Lora(lora, lora_config)
        self.dino = Vit(runtime, adapter.merged(0, load_strictly(empty_vit(), read_state(dino), dino)))
        self.clips = [
            Vit(runtime, adapter.merged(branch, _clip(file)), _CLIP_NORMALISATION, quick_gelu=file is clip)
            for branch, file in ((1, clip), (2, open_clip))
        ]

    def __call__(self, pixels: Tensor) -> Tensor:
        projected = [vit.norm(vit(pixels)[:, 0]) @ vit.stem.get_parameter("proj") for vit in self.clips]
        joined = torch.cat([self.dino(pixels)[:, 0], *projected], dim=1)
        return joined - joined.mean(dim=1, keepdim=True)


def _clip(weights: LocalWeights) -> VisionTransformer:
    network = empty_vit(pre_norm=True, norm_layer=partial(nn.LayerNorm, eps=1e-5))
    # timm leaves this bias out after `pre_norm`, but DreamSim's files have one.
    network.patch_embed.proj.bias = nn.Parameter(torch.empty(_WIDTH))
    network.register_parameter("proj", nn.Parameter(torch.empty(_WIDTH, 512)))
    return load_strictly(network, read_state(weights, {r"^pos_drop\.": "norm_pre."}), weights)


class _Lora:
    def __init__(self, weights: LocalWeights, config: LocalWeights) -> None:
        settings = read_checkpoint(config)
        rank, alpha = settings.get("r"), settings.get("lora_alpha")
        if not (isinstance(rank, int) and rank > 0 and isinstance(alpha, int | float)):
            raise refusal(config, "lacks the numbers `r` and `lora_alpha`")
        self.scale = alpha / rank
        key = r"^base_model\.model\.extractor_list\.(\d)\.model\.blocks\.(\d+)\.attn\.qkv\.lora_(.)\.weight$"
        self.state = read_state(weights, {key: r"\1.\2.\3"})
        shapes = {"A": (rank, _WIDTH), "B": (3 * _WIDTH, rank)}
        layers = [f"{branch}.{block}" for branch in range(_BRANCHES) for block in range(_DEPTH)]
        check_state(
            {f"{layer}.{side}": shapes[side] for layer in layers for side in shapes}, self.state, weights
        )

    def merged(self, branch: int, network: VisionTransformer) -> VisionTransformer:
        for block in range(_DEPTH):
            down, up = (self.state[f"{branch}.{block}.{side}"].float() for side in "AB")
            network.get_parameter(f"blocks.{block}.attn.qkv.weight").data.addmm_(up, down, alpha=self.scale)
        return network
