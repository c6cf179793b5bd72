"""FVD's network: Inception I3D, trained on Kinetics-400. Layers are named as in its checkpoint."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from worldreel.networks.layers import fold_batch_norms
from worldreel.networks.runtime import Runtime
from worldreel.networks.winograd import replace_wide_convolutions, suits_winograd
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import load_strictly, read_state

TIME_STRIDE = 8
Triple = tuple[int, int, int]


def _pad_same(x: Tensor, kernel: tuple[int, ...], stride: tuple[int, ...]) -> Tensor:
    """TensorFlow's padding, in which the odd zero goes last."""
    padding: list[int] = []
    for size, width, step in zip(x.shape[2:], kernel, stride, strict=True):
        total = max(width - (size % step or step), 0)
        padding = [total // 2, total - total // 2, *padding]
    return F.pad(x, padding)


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.conv3d = nn.Conv3d(
            inputs, outputs, kernel, stride, kernel // 2 if stride == 1 else 0, bias=False
        )
        self.bn = nn.BatchNorm3d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        if self.stride > 1:
            x = _pad_same(x, (self.kernel,) * 3, (self.stride,) * 3)
        return self.bn(self.conv3d(x)).relu_()


class _Unstrided(nn.Module):
    """A convolution of stride 2, as one of stride 1 on blocks of 2x2x2 pixels, for Winograd's method."""

    def __init__(self, conv: nn.Conv3d) -> None:
        super().__init__()
        weight = _in_blocks(conv.weight)
        self.conv = nn.Conv3d(weight.shape[1], len(weight), weight.shape[2], device="meta")
        self.conv.weight, self.conv.bias = nn.Parameter(weight, requires_grad=False), conv.bias

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(_in_blocks(x))


def _in_blocks(x: Tensor) -> Tensor:
    """Of odd sides. Each block's pixels become channels."""
    halves = [size for side in x.shape[2:] for size in (side // 2 + 1, 2)]
    blocks = F.pad(x, (0, 1) * 3).reshape(*x.shape[:2], *halves)
    return blocks.permute(0, 2, 4, 6, 3, 5, 7, 1).flatten(4).movedim(4, 1)


class _Pool(nn.Module):
    """Max pooling one axis at a time: 6 vectorised comparisons for a 3x3x3 window, and no indices."""

    def __init__(self, kernel: Triple, stride: Triple) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, x: Tensor) -> Tensor:
        x = _pad_same(x, self.kernel, self.stride)
        for axis, (width, step) in enumerate(zip(self.kernel, self.stride, strict=True), 2):
            x, *shifted = x.unfold(axis, width, step).unbind(-1)
            for other in shifted:
                x = torch.maximum(x, other)
        return x


class _Mixed(nn.Module):
    def __init__(self, inputs: int, b0: int, b1a: int, b1b: int, b2a: int, b2b: int, b3b: int) -> None:
        super().__init__()
        self.b0 = _Unit(inputs, b0)
        self.b1a, self.b1b = _Unit(inputs, b1a), _Unit(b1a, b1b, 3)
        self.b2a, self.b2b = _Unit(inputs, b2a), _Unit(b2a, b2b, 3)
        self.b3a, self.b3b = _Pool((3, 3, 3), (1, 1, 1)), _Unit(inputs, b3b)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.b0(x), self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))], 1)


def _network() -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(
            Conv3d_1a_7x7=_Unit(3, 64, 7, 2),
            pool_2a=_Pool((1, 3, 3), (1, 2, 2)),
            Conv3d_2b_1x1=_Unit(64, 64),
            Conv3d_2c_3x3=_Unit(64, 192, 3),
            pool_3a=_Pool((1, 3, 3), (1, 2, 2)),
            Mixed_3b=_Mixed(192, 64, 96, 128, 16, 32, 32),
            Mixed_3c=_Mixed(256, 128, 128, 192, 32, 96, 64),
            pool_4a=_Pool((3, 3, 3), (2, 2, 2)),
            Mixed_4b=_Mixed(480, 192, 96, 208, 16, 48, 64),
            Mixed_4c=_Mixed(512, 160, 112, 224, 24, 64, 64),
            Mixed_4d=_Mixed(512, 128, 128, 256, 24, 64, 64),
            Mixed_4e=_Mixed(512, 112, 144, 288, 32, 64, 64),
            Mixed_4f=_Mixed(528, 256, 160, 320, 32, 128, 128),
            pool_5a=_Pool((2, 2, 2), (2, 2, 2)),
            Mixed_5b=_Mixed(832, 256, 160, 320, 32, 128, 128),
            Mixed_5c=_Mixed(832, 384, 192, 384, 48, 128, 128),
            logits=nn.Conv3d(1024, 400, 1),
        )
    )


class I3d:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        with torch.device("meta"):
            network = _network()
        load_strictly(network, read_state(weights, {r"^logits\.conv3d\.": "logits."}), weights)
        fold_batch_norms(network)
        self.runtime = runtime
        self.trunk, self.head = runtime.place(network[:-1]), network[-1].to(runtime.device)
        stem = self.trunk.get_submodule("Conv3d_1a_7x7.conv3d")
        if isinstance(stem, nn.Conv3d) and suits_winograd(stem.weight):
            self.trunk.set_submodule("Conv3d_1a_7x7.conv3d", _Unstrided(stem))
        replace_wide_convolutions(self.trunk)

    def features(self, frames: Tensor) -> Tensor:
        """(ceil(T / 8), 1024) from (T, 3, 224, 224) frames in -1..1."""
        video = frames.transpose(0, 1)[None].to(self.runtime.dtype, memory_format=torch.channels_last_3d)
        return self.trunk(video)[0].float().mean(dim=(2, 3)).T

    def logits(self, features: Tensor) -> Tensor:
        """The head averages neighbours in time and is linear, so it can come after the mean over the clip."""
        pooled = (features[:-1] + features[1:]).mean(dim=0) / 2
        return self.head(pooled[:, None, None, None]).flatten()
