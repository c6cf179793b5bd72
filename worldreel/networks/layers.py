"""Rewrites of torch layers that give the same values, sooner."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_TYPICAL_ROWS = 1024
# In torch, and by oneDNN's name and variant.
_ACTIVATIONS = {
    "none": (nn.Identity(), "none", ""),
    "gelu": (nn.GELU(), "gelu", "none"),
    "gelu tanh": (nn.GELU("tanh"), "gelu", "tanh"),
    "swish": (nn.SiLU(), "swish", ""),
}


def to_channels_last[Network: nn.Module](network: Network) -> Network:
    """The layout in which convolutions run fastest."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            layer.weight.data = layer.weight.to(memory_format=torch.channels_last)
        elif isinstance(layer, nn.Conv3d):
            layer.weight.data = layer.weight.to(memory_format=torch.channels_last_3d)
    return network


class Dense(nn.Module):
    """A frozen linear layer and its activation, bound to the device and type of `weight`.

    With AVX-512 it runs oneDNN's kernel, which can be twice as fast as torch's default. With AVX2 alone
    that kernel is the slower one.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str = "none") -> None:
        super().__init__()
        self.activate, self.activation, self.variant = _ACTIVATIONS[activation]
        self.weight, self.bias = weight.detach().contiguous(), None if bias is None else bias.detach()
        if _suits_onednn(weight):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(
                x, self.weight, self.bias, self.activation, [], self.variant
            )
        return self.activate(F.linear(x, self.weight, self.bias))


class Pointwise(Dense):
    """A convolution with one tap, as the linear layer that it is. It gives channels last."""

    def __init__(self, conv: nn.Conv2d | nn.Conv3d) -> None:
        super().__init__(conv.weight.flatten(1), conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


def _suits_onednn(weight: Tensor) -> bool:
    return (
        weight.is_cpu
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and (weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def replace_linear_layers(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, Dense(layer.weight, layer.bias))


class InstanceNorm(nn.Module):
    """Parameter-free instance norm that keeps the channels-last layout, which torch's own gives up."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) == 1:
            return F.batch_norm(x, None, None, training=True)
        return torch.cat([self(item) for item in x.split(1)])


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch norm into the convolution that is registered just before it."""
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (conv_name, conv), (norm_name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d | nn.Conv3d) and isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
                setattr(parent, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())


def replace_instance_norms(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.InstanceNorm2d):
            network.set_submodule(name, InstanceNorm())
