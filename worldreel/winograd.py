"""Wide convolutions by Winograd's method, which needs a quarter to two fifths of the multiplications."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_TILE = 4  # Outputs along each axis. With more, rounding errors grow quickly.
_POINTS = (0, 1, -1, 2, -0.5, -2, 0.5)
_LEAST_CHANNELS = 96  # Below this the transforms cost what they save.


def _transforms(taps: int) -> tuple[np.ndarray, ...]:
    """For the inputs, the kernel and the outputs along one axis, from polynomial interpolation."""
    if taps == 1:
        return (np.eye(1),) * 3
    size = _TILE + taps - 1

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[: size - 1], terms, increasing=True), np.eye(terms)[-1]])

    return np.linalg.inv(evaluation(size)).T, evaluation(taps), evaluation(_TILE).T


class Winograd(nn.Module):
    """A frozen float32 convolution that keeps its input's size. It takes and gives channels last."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.taps, self.bias = conv.kernel_size, conv.bias
        self.tile = [1 if taps == 1 else _TILE for taps in self.taps]
        pairs = zip(*map(_transforms, self.taps), strict=True)
        inward, kernel, outward = (torch.from_numpy(np.kron(*pair)) for pair in pairs)
        self.inward, self.outward = inward.float(), outward.float()
        self.kernel = (
            torch.einsum("pt,oit->pio", kernel, conv.weight.flatten(2).double()).float().contiguous()
        )

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        (down, across), (tall, wide) = self.tile, self.taps
        padding = wide // 2, wide // 2 + -width % across, tall // 2, tall // 2 + -height % down
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, *padding))
        tiles = padded.unfold(1, down + tall - 1, down).unfold(2, across + wide - 1, across)
        rows, columns, channels = tiles.shape[1:4]
        spectra = self.inward @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(len(self.inward), -1)
        products = spectra.unflatten(1, (-1, channels)) @ self.kernel
        outputs = (self.outward @ products.flatten(1)).view(down, across, count, rows, columns, -1)
        whole = outputs.permute(2, 3, 0, 4, 1, 5).reshape(count, rows * down, columns * across, -1)
        cut = whole[:, :height, :width]
        return (cut.contiguous() if self.bias is None else cut + self.bias).permute(0, 3, 1, 2)


def replace_wide_convolutions(network: nn.Module) -> None:
    """Only in float32 on AVX2, the one place where it has been measured to pay."""
    for name, layer in list(network.named_modules()):
        if (
            type(layer) is nn.Conv2d
            and (layer.weight.is_cpu, layer.weight.dtype) == (True, torch.float32)
            and torch.backends.cpu.get_cpu_capability() == "AVX2"
            and min(layer.weight.shape[:2]) >= _LEAST_CHANNELS
            and layer.kernel_size in ((3, 3), (1, 5), (5, 1))
            and (layer.stride, layer.dilation) == ((1, 1), (1, 1))
            and layer.padding == tuple(taps // 2 for taps in layer.kernel_size)
        ):
            network.set_submodule(name, Winograd(layer))
