"""AMT-S frame interpolation at t = 0.5. Layers are named as in its checkpoint."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from worldreel.flow.correlation import CorrelationPyramid, cell_grid, pad_to_multiple
from worldreel.metrics.backbones.checks import finite
from worldreel.networks.layers import InstanceNorm
from worldreel.networks.runtime import Runtime
from worldreel.networks.winograd import replace_wide_convolutions
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import load_strictly, read_state

_SIDE_CHANNELS = 20
_CANDIDATES = 3
_LEAK = 0.1
_norm = InstanceNorm()


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)


def _conv_prelu(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, stride=stride), nn.PReLU(outputs))


def _two_convs(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, 76), nn.LeakyReLU(_LEAK, inplace=True), _conv(76, outputs))


def _resize(x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else F.interpolate(x, scale_factor=factor, mode="bilinear")


def _join(*parts: Tensor) -> Tensor:
    """Concatenate channels, in the first part's type. One part in another layout would slow all."""
    return torch.cat([part.to(parts[0].dtype).permute(0, 2, 3, 1) for part in parts], dim=3).permute(
        0, 3, 1, 2
    )


def _warp(image: Tensor, flows: Tensor) -> Tensor:
    """`image` read along each of (N, 2, H, W) flows. Positions need float32."""
    height, width = image.shape[2:]
    to_unit = flows.new_tensor([2 / (width - 1), 2 / (height - 1)])[:, None, None]
    grid = ((cell_grid(height, width, flows.device) + flows) * to_unit - 1).permute(0, 2, 3, 1)
    images = image.float().expand(len(flows), -1, -1, -1)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=True)


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = _conv(inputs, width // 4, 1)
        self.conv2 = _conv(width // 4, width // 4, 3, stride)
        self.conv3 = _conv(width // 4, width, 1)
        self.downsample = (
            nn.Sequential(_conv(inputs, width, 1, stride), _norm) if stride > 1 else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for conv in (self.conv1, self.conv2, self.conv3):
            y = _norm(conv(y)).relu_()
        return y.add_(self.downsample(x)).relu_()


class _MatchingEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = _conv(3, 32, 7, 2)
        self.layer1 = nn.Sequential(_Bottleneck(32, 32), _Bottleneck(32, 32))
        self.layer2 = nn.Sequential(_Bottleneck(32, 64, 2), _Bottleneck(64, 64))
        self.layer3 = nn.Sequential(_Bottleneck(64, 96, 2), _Bottleneck(96, 96))
        self.conv2 = _conv(96, 84, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.layer3(self.layer2(self.layer1(_norm(self.conv1(x)).relu_()))))


class _SideResidual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv3 = _conv_prelu(width, width), _conv_prelu(width, width)
        self.conv2, self.conv4 = (_conv_prelu(_SIDE_CHANNELS, _SIDE_CHANNELS) for _ in range(2))
        self.conv5, self.prelu = _conv(width, width), nn.PReLU(width)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for whole, side in ((self.conv1, self.conv2), (self.conv3, self.conv4)):
            y = whole(y)
            y[:, -_SIDE_CHANNELS:] = side(y[:, -_SIDE_CHANNELS:])
        return self.prelu(self.conv5(y).add_(x))


def _decoder(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        _conv_prelu(inputs, width), _SideResidual(width), nn.ConvTranspose2d(width, outputs, 4, 2, 1)
    )


class _Update(nn.Module):
    """Refines features and the two flows from the correlation, which lives at 1/8 of the frame."""

    def __init__(self, width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.convc1, self.conv = _conv(392, 64, 1), _conv(84, 68)
        self.convf1, self.convf2 = _conv(4, 40, 7), _conv(40, 20)
        self.gru = _two_convs(72 + width, 76)
        self.feat_head, self.flow_head = _two_convs(76, width), _two_convs(76, 4)

    def forward(
        self, features: Tensor, flows: Tensor, pyramids: list[CorrelationPyramid]
    ) -> tuple[Tensor, Tensor]:
        def leaky(x: Tensor) -> Tensor:
            return F.leaky_relu_(x, _LEAK)

        coarse = _resize(flows, 1 / self.factor) / self.factor
        matches = _join(pyramids[0].look_up(2 * coarse[:, 2:]), pyramids[1].look_up(2 * coarse[:, :2]))
        motion = leaky(self.convf2(leaky(self.convf1(coarse.to(features.dtype)))))
        mixed = leaky(self.conv(_join(leaky(self.convc1(matches)), motion)))
        state = self.gru(_join(mixed, coarse, _resize(features, 1 / self.factor)))
        return (
            features + _resize(self.feat_head(state), self.factor),
            flows + self.factor * _resize(self.flow_head(state).float(), self.factor),
        )


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.feat_encoder = _MatchingEncoder()
        widths = ((3, 20), (20, 32), (32, 44), (44, 56))
        self.encoder = nn.ModuleDict(
            {
                f"pyramid{level}": nn.Sequential(_conv_prelu(inputs, width, 2), _conv_prelu(width, width))
                for level, (inputs, width) in enumerate(widths, 1)
            }
        )
        self.decoder4, self.update4 = _decoder(113, 112, 48), _Update(44, 1)
        self.decoder3, self.update3 = _decoder(136, 132, 36), _Update(32, 2)
        self.decoder2, self.update2 = _decoder(100, 96, 24), _Update(20, 4)
        self.decoder1 = _decoder(64, 60, 24)
        self.comb_block = nn.Sequential(_conv(9, 18), nn.PReLU(18), _conv(18, 3))

    def forward(self, pair: Tensor) -> Tensor:
        """The (1, 3, H, W) midpoint of two float32 frames in 0..1."""
        mean = pair.mean()
        pair = pair - mean
        level = pair.to(self.feat_encoder.conv1.weight.dtype)
        first, second = (self.feat_encoder(frame) for frame in level.split(1))
        pyramids = [
            CorrelationPyramid(*features, radius=3, look_ups=3)
            for features in ((first, second), (second, first))
        ]
        levels = [level := stage(level) for stage in self.encoder.values()]

        decoded = self.decoder4(_join(level[:1], level[1:], torch.full_like(level[:1, :1], 0.5)))
        flows = decoded[:, :4].float()
        stages = (self.update4, self.decoder3), (self.update3, self.decoder2), (self.update2, self.decoder1)
        for (update, decoder), level in zip(stages, levels[2::-1], strict=True):
            features, flows = update(decoded[:, 4:], flows, pyramids)
            decoded = decoder(_join(features, *_warp(level, torch.cat(flows.split(2, 1))).split(1), flows))
            enlarged = 2 * _resize(flows, 2)
            flows = decoded[:, :4] + enlarged
        return self._blend(pair, mean, decoded[0].float().contiguous(), enlarged)

    def _blend(self, pair: Tensor, mean: Tensor, decoded: Tensor, flows: Tensor) -> Tensor:
        parts = decoded.split([_CANDIDATES * channels for channels in (2, 2, 1, 3)])
        back, ahead, mask, residual = (part.unflatten(0, (_CANDIDATES, -1)) for part in parts)
        from_first, from_second = _warp(pair[:1], back + flows[:, :2]), _warp(pair[1:], ahead + flows[:, 2:])
        candidates = from_second.lerp_(from_first, mask.sigmoid()).add_(residual).add_(mean)
        stacked = candidates.flatten(0, 1)[None].to(self.feat_encoder.conv1.weight.dtype)
        return candidates.mean(dim=0) + self.comb_block(stacked)


class Amt:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        with torch.device("meta"):
            network = _Network()
        state = read_state(weights, {r"\.convblock\.": "."})
        self.runtime, self.network = runtime, runtime.place(load_strictly(network, state, weights))
        replace_wide_convolutions(self.network)

    def __call__(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        pair, inside = pad_to_multiple(self.runtime.pixels(np.stack([before, after])) / 255, 16)
        middle = finite((self.network(pair)[0].permute(1, 2, 0)[inside] * 255).cpu().numpy())
        return np.ascontiguousarray(middle.clip(0, 255), np.uint8)  # VBench truncates rather than rounds.
