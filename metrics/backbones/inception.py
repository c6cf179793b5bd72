"""FID's Inception network, as torchmetrics runs it."""

import io

import torch
from torch import Tensor
from torchmetrics.image.fid import NoTrainInceptionV3

from worldreel.networks.layers import fold_batch_norms
from worldreel.networks.runtime import Runtime
from worldreel.networks.winograd import replace_wide_convolutions
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import read_state, refusal

_CPU_BATCH = 16


class Inception:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        # The library would unpickle the user's file in full, so it gets a copy of the tensors alone.
        tensors = io.BytesIO()
        torch.save(dict(read_state(weights)), tensors)
        tensors.seek(0)
        try:
            network = NoTrainInceptionV3("inception-v3-compat", ["2048"], tensors, antialias=True)  # type: ignore[arg-type]
        except RuntimeError as error:
            raise refusal(weights, "not the weights of FID's Inception network") from error
        fold_batch_norms(network)
        self.runtime, self.network = runtime, runtime.place(network)
        replace_wide_convolutions(network)
        # It resizes in float32, and only then goes over to our precision.
        network.Conv2d_1a_3x3.register_forward_pre_hook(
            lambda _, inputs: inputs[0].to(runtime.dtype, memory_format=torch.channels_last)
        )

    def __call__(self, pixels: Tensor) -> Tensor:
        batches = pixels.to(torch.uint8).split(_CPU_BATCH if pixels.is_cpu else len(pixels))
        return torch.cat([self.network(batch) for batch in batches])
