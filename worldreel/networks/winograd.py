"""Wide convolutions by Winograd's method, which needs a fifth to a half of the multiplications."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from worldreel.networks.layers import Pointwise

_TILES = (4, 5, 6)  # Outputs along each axis. With more, rounding errors grow quickly.
_POINTS = (0, 1, -1, 2, -0.5, -2, 0.5, 0.75, -4 / 3, -0.75, 4 / 3)
_LEAST_WEIGHTS = 48 * 64  # For each tap. Below this the transforms cost what they save.
_TILES_AT_ONCE = 400  # Enough for fast matrix products, and few enough for the cache.


def _transforms(taps: int, tile: int) -> list[Tensor]:
    """For the inputs, the kernel and the outputs along one axis, from polynomial interpolation."""
    if taps == 1:
        return [torch.eye(1, dtype=torch.float64)] * 3
    size = tile + taps - 1

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[: size - 1], terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(size)).T, evaluation(taps), evaluation(tile).T
    return [torch.from_numpy(matrix).contiguous() for matrix in matrices]


def _each(matrix: Tensor, blocks: Tensor, out: Tensor | None = None) -> Tensor:
    """`matrix` times each block. Many small products run four times as fast as one very wide one."""
    return torch.bmm(matrix.expand(len(blocks), -1, -1), blocks, out=out)


class _Tiled:
    """Convolves (rows, frames, columns, channels) with (rows, frames, columns, inputs, outputs).

    Only rows and columns are transformed. Taps in time count as further input channels.
    """

    def __init__(self, weight: Tensor, tile: int) -> None:
        inward, kernel, outward = zip(*(_transforms(taps, tile) for taps in weight.shape[:3:2]), strict=True)
        self.inward, self.outward = ([matrix.float() for matrix in pair] for pair in (inward, outward))
        spectra = torch.einsum("py,qx,ytxio->qptio", *kernel, weight.double())
        self.frames, self.kernels = weight.shape[1], spectra.float().flatten(2, 3).flatten(0, 1).contiguous()

    def __call__(self, x: Tensor, padding: list[int], bias: Tensor, out: Tensor) -> None:
        height, count, width, _ = out.shape
        top, first, left = padding
        tile, step = map(len, self.outward)
        rows, columns = math.ceil(height / tile), math.ceil(width / step)
        padded = F.pad(x, (0, 0, left, left + -width % step, first, first, top, top + -height % tile))
        strips = padded.flatten(1, 2).unfold(0, len(self.inward[0]), tile).mT
        band = math.ceil(rows / math.ceil(rows * count * columns / _TILES_AT_ONCE))
        for strip, target in zip(strips.split(band), out.split(band * tile), strict=True):
            outputs = self._outputs(self._spectra(strip, padded.shape[1], columns))
            torch.add(outputs[: len(target), :, :width], bias, out=target)

    def _spectra(self, strips: Tensor, frames: int, columns: int) -> Tensor:
        """(strips, frames, columns, points, channels), from rows of tiles."""
        (down, across), step, channels = self.inward, len(self.outward[1]), strips.shape[-1]
        spectra = strips.new_empty(len(strips), frames, columns, len(across) * len(down), channels)
        for strip, row in zip(strips, spectra, strict=True):
            if step == 1:
                _each(down, strip, row.flatten(0, 1))
                continue
            windows = _each(down, strip).view(frames, -1, len(down) * channels).unfold(1, len(across), step)
            _each(across, windows.mT.flatten(0, 1), row.view(frames * columns, len(across), -1))
        return spectra

    def _outputs(self, spectra: Tensor) -> Tensor:
        """(rows, frames, columns, channels), in whole tiles."""
        spectra, channels = spectra.unfold(1, self.frames, 1).mT.flatten(4), self.kernels.shape[-1]
        values = spectra.flatten(0, 2).transpose(0, 1) @ self.kernels
        for matrix in (transform for transform in self.outward[::-1] if len(transform) > 1):
            values = _each(matrix, values.view(matrix.shape[1], -1, channels).transpose(0, 1))
        tiles = values.view(*spectra.shape[:3], -1, len(self.outward[0]), channels)
        return tiles.movedim(4, 1).flatten(3, 4).flatten(0, 1)


class Winograd(nn.Module):
    """A frozen float32 convolution of stride 1, of images or of one video. It keeps channels last."""

    def __init__(self, conv: nn.Conv2d | nn.Conv3d) -> None:
        super().__init__()
        # From (frames, rows, columns, channels) to `_Tiled`'s order. A flat kernel is stood upright.
        self.axes = (2, 0, 1, 3) if conv.kernel_size[-2] == 1 else (1, 0, 2, 3)
        weight = conv.weight.unsqueeze(2) if isinstance(conv, nn.Conv2d) else conv.weight
        self.weight = weight.detach().permute(2, 3, 4, 1, 0).permute(*self.axes, 4)
        self.padding = [int((0, *conv.padding)[-3:][axis]) for axis in self.axes[:3]]
        self.bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        self.by_tile: dict[int, _Tiled] = {}

    def forward(self, x: Tensor) -> Tensor:
        frames, taps = x.movedim(1, -1).flatten(0, -4).permute(self.axes), self.weight.shape
        shape = [frames.shape[n] + 2 * self.padding[n] - taps[n] + 1 for n in range(3)] + [len(self.bias)]
        tile = min(_TILES, key=lambda side: math.ceil(shape[0] / side) * (side + taps[0] - 1))
        if tile not in self.by_tile:
            self.by_tile[tile] = _Tiled(self.weight, tile)
        result = x.new_empty([shape[self.axes.index(axis)] for axis in range(4)])
        self.by_tile[tile](frames, self.padding, self.bias, result.permute(self.axes))
        return (result if x.ndim == 4 else result[None]).movedim(-1, 1)


def suits_winograd(weight: Tensor) -> bool:
    """Float32 on AVX2 is the one place where it has been measured to pay."""
    return (
        weight.is_cpu and weight.dtype == torch.float32 and torch.backends.cpu.get_cpu_capability() == "AVX2"
    )


def replace_wide_convolutions(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if (
            isinstance(layer, nn.Conv2d | nn.Conv3d)
            and suits_winograd(layer.weight)
            and layer.weight.shape[:-2].numel() >= _LEAST_WEIGHTS
            and {*layer.stride, *layer.dilation, layer.groups} == {1}
        ):
            network.set_submodule(name, Winograd(layer) if max(layer.kernel_size) > 1 else Pointwise(layer))
