"""RAFT on torchvision's layers, with a forward pass that does no work twice."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.optical_flow import raft_large
from torchvision.models.optical_flow._utils import upsample_flow

from worldreel.flow.correlation import CorrelationPyramid, pad_to_multiple
from worldreel.networks.layers import fold_batch_norms, replace_instance_norms
from worldreel.networks.runtime import Runtime
from worldreel.networks.winograd import replace_wide_convolutions
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import load_strictly, read_state

ITERATIONS = 20
_WIDTH = 128  # Of the hidden state, the context and the motion features alike.
_TO_TORCHVISION = {
    r"^module\.": "",
    r"^fnet\.": "feature_encoder.",
    r"^cnet\.": "context_encoder.",
    r"_encoder\.conv1\.": "_encoder.convnormrelu.0.",
    r"_encoder\.norm1\.": "_encoder.convnormrelu.1.",
    r"_encoder\.conv2\.": "_encoder.conv.",
    r"(layer\d\.\d)\.conv(\d)\.": r"\1.convnormrelu\2.0.",
    r"(layer\d\.\d)\.norm3\.": r"\1.downsample.1.",
    r"(layer\d\.\d)\.norm(\d)\.": r"\1.convnormrelu\2.1.",
    r"\.encoder\.convc": ".encoder.convcorr",
    r"\.encoder\.convf": ".encoder.convflow",
    r"\.encoder\.(\w+)\.": r".motion_encoder.\1.0.",
    r"\.gru\.(conv[zrq])(\d)\.": r".recurrent_block.convgru\2.\1.",
    r"update_block\.mask\.0\.": "mask_predictor.convrelu.0.",
    r"update_block\.mask\.2\.": "mask_predictor.conv.",
}


class _SplitGru(nn.Module):
    """A convolutional GRU whose context term, the same in every iteration, is computed once."""

    def __init__(self, gru: nn.Module) -> None:
        super().__init__()
        convs = [gru.get_submodule(name) for name in ("convz", "convr", "convq")]
        hidden, context, motion = torch.cat([conv.get_parameter("weight") for conv in convs]).split(_WIDTH, 1)
        gates, candidate = torch.cat([hidden, motion], dim=1).split([2 * _WIDTH, _WIDTH])
        self.context = _conv(context, torch.cat([conv.get_parameter("bias") for conv in convs]))
        self.gates, self.candidate = _conv(gates), _conv(candidate)

    def forward(self, hidden: Tensor, motion: Tensor, context_term: Tensor) -> Tensor:
        both = torch.cat([hidden, motion], dim=1)
        update, reset = self.gates(both).add_(context_term[:, : 2 * _WIDTH]).sigmoid_().chunk(2, dim=1)
        both[:, :_WIDTH] *= reset
        return torch.lerp(hidden, self.candidate(both).add_(context_term[:, 2 * _WIDTH :]).tanh_(), update)


def _conv(weight: Tensor, bias: Tensor | None = None) -> nn.Conv2d:
    outputs, inputs, height, width = weight.shape
    conv = nn.Conv2d(inputs, outputs, (height, width), padding=(height // 2, width // 2), bias=False)
    conv.weight = nn.Parameter(weight.contiguous())
    conv.bias = None if bias is None else nn.Parameter(bias)
    return conv


class Raft:
    """Call it under `exact_inference`. Frames are (H, W, 3) uint8, at least 128 pixels a side."""

    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        with torch.device("meta"):
            network = raft_large()
        load_strictly(network, read_state(weights, _TO_TORCHVISION), weights).requires_grad_(False)
        fold_batch_norms(network.context_encoder)
        replace_instance_norms(network.feature_encoder)
        recurrent = network.update_block.recurrent_block
        self.grus = [runtime.place(_SplitGru(gru)) for gru in (recurrent.convgru1, recurrent.convgru2)]
        del network.update_block.recurrent_block
        self.network = runtime.place(network)
        self.runtime = runtime
        for part in (*self.grus, self.network):
            replace_wide_convolutions(part)

    def encode(self, frame: np.ndarray) -> Tensor:
        """A frame's matching features, which serve both pairs that it is in."""
        return self.network.feature_encoder(self._prepare(frame)[0])

    def padded_flow(self, first: np.ndarray, first_features: Tensor, second_features: Tensor) -> Tensor:
        """(2, H, W) float32 flow on the frame padded to multiples of 8."""
        update = self.network.update_block
        pyramid = CorrelationPyramid(first_features, second_features, radius=4, look_ups=ITERATIONS)
        hidden, context = self.network.context_encoder(self._prepare(first)[0]).split(_WIDTH, dim=1)
        hidden, context = hidden.tanh(), context.relu()
        context_terms = [gru.context(context) for gru in self.grus]
        flow = torch.zeros_like(hidden[:, :2], dtype=torch.float32, memory_format=torch.channels_last)
        for _ in range(ITERATIONS):
            motion = update.motion_encoder(flow.to(hidden.dtype), pyramid.look_up(flow))
            for gru, context_term in zip(self.grus, context_terms, strict=True):
                hidden = gru(hidden, motion, context_term)
            flow += _narrow_conv(update.flow_head.conv2, update.flow_head.conv1(hidden).relu_())
        return upsample_flow(flow, self.network.mask_predictor(hidden).float().contiguous())[0]

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(H, W, 2) flow from `first` to `second`."""
        flow = self.padded_flow(first, self.encode(first), self.encode(second))
        return flow.permute(1, 2, 0)[self._prepare(first)[1]].contiguous().cpu().numpy()

    def _prepare(self, frame: np.ndarray) -> tuple[Tensor, tuple[slice, slice]]:
        padded, inside = pad_to_multiple(self.runtime.pixels(frame[None]), 8)
        return (2 * (padded / 255) - 1).to(self.runtime.dtype), inside


def _narrow_conv(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """A 3x3 convolution to two channels. As such it leaves most vector lanes idle; as 1x1 it fills them."""
    taps = F.conv2d(x, conv.weight.flip(2, 3).permute(0, 2, 3, 1).reshape(-1, x.shape[1], 1, 1)).float()
    assert conv.bias is not None
    return F.fold(taps.flatten(2), x.shape[2:], 3, padding=1) + conv.bias[:, None, None]
