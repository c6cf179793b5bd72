"""Wide convolutions by Winograd's method, which needs a fifth to a third of the multiplications."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_TILE = 6  # Outputs along each axis. With more, rounding errors grow quickly.
_POINTS = (0, 1, -1, 2, -0.5, -2, 0.5, 0.75, -4 / 3)
_LEAST_CHANNELS = 56  # Below this the transforms cost what they save.


def _transforms(taps: int) -> list[Tensor]:
    """For the inputs, the kernel and the outputs along one axis, from polynomial interpolation."""
    if taps == 1:
        return [torch.eye(1, dtype=torch.float64)] * 3
    size = _TILE + taps - 1

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS[: size - 1], terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(size)).T, evaluation(taps), evaluation(_TILE).T
    return [torch.from_numpy(matrix).contiguous() for matrix in matrices]


def _each(matrix: Tensor, blocks: Tensor, out: Tensor | None = None) -> Tensor:
    """`matrix` times each block. Many small products run four times as fast as one very wide one."""
    return torch.bmm(matrix.expand(len(blocks), -1, -1), blocks, out=out)


class Winograd(nn.Module):
    """A frozen float32 convolution that keeps its input's size. It takes and gives channels last."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.axes = (1, 0, 2) if conv.kernel_size[0] == 1 else (0, 1, 2)  # A flat kernel is stood upright.
        weight = conv.weight.permute(2, 3, 1, 0).permute(*self.axes, 3).double()
        self.taps = weight.shape[:2]
        inward, kernel, outward = zip(*map(_transforms, self.taps), strict=True)
        self.inward, self.outward = ([matrix.float() for matrix in pair] for pair in (inward, outward))
        self.kernel = torch.einsum("py,qx,yxio->qpio", *kernel, weight).flatten(0, 1).float().contiguous()
        self.bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias

    def forward(self, x: Tensor) -> Tensor:
        images = [self._convolve(image.permute(self.axes)).permute(self.axes) for image in x.movedim(1, 3)]
        return (images[0][None] if len(x) == 1 else torch.stack(images)).movedim(3, 1)

    def _convolve(self, image: Tensor) -> Tensor:
        spectra = self._spectra(image)
        rows, columns = spectra.shape[:2]
        values = spectra.view(rows * columns, len(self.kernel), -1).transpose(0, 1) @ self.kernel
        for matrix in self.outward[::-1] if self.taps[1] > 1 else self.outward[:1]:
            values = _each(matrix, values.view(matrix.shape[1], -1, len(self.bias)).transpose(0, 1))
        tiles = values.view(rows, columns, -1, _TILE, len(self.bias)).permute(0, 3, 1, 2, 4)
        height, width = image.shape[:2]
        whole = torch.add(tiles, self.bias, out=tiles.new_empty(tiles.shape))
        return whole.view(rows * _TILE, -1, len(self.bias))[:height, :width]

    def _spectra(self, image: Tensor) -> Tensor:
        """Of each tile of an (H, W, C) image, one row of tiles at a time so that it stays in the cache."""
        (height, width, channels), (tall, wide), (down, across) = image.shape, self.taps, self.inward
        step = _TILE if wide > 1 else 1
        padding = wide // 2, wide // 2 + -width % step, tall // 2, tall // 2 + -height % _TILE
        strips = F.pad(image, (0, 0, *padding)).unfold(0, len(down), _TILE).mT
        if wide == 1:
            spectra = image.new_empty(len(strips), width, len(down), channels)
            for strip, row in zip(strips, spectra, strict=True):
                _each(down, strip, row)
            return spectra
        spectra = image.new_empty(len(strips), -(-width // step), len(across), len(down) * channels)
        for strip, row in zip(strips, spectra, strict=True):
            _each(across, _each(down, strip).flatten(1).unfold(0, len(across), step).mT, row)
        return spectra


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
