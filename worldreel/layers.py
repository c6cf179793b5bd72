"""Rewrites of torch layers that give the same values, sooner."""

from itertools import pairwise
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def to_channels_last(network: Network) -> Network:
    """The layout in which convolutions run fastest."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            layer.weight.data = layer.weight.to(memory_format=torch.channels_last)
        elif isinstance(layer, nn.Conv3d):
            layer.weight.data = layer.weight.to(memory_format=torch.channels_last_3d)
    return network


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
