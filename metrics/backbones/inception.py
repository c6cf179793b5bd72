"""FID's Inception network, as torchmetrics runs it."""

import io

import torch
from torch import Tensor
from torchmetrics.image.fid import NoTrainInceptionV3

from worldreel.networks.layers import fold_batch_norms
from worldreel.networks.runtime import Runtime
from worldreel.networks.winograd import replace_wide_convolutions, suits_winograd
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import read_state, refusal

_CPU_BATCH, _WINOGRAD_BATCH = 4, 16  # Direct convolutions want the cache; tiles want wide products.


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
        self.cpu_batch = _WINOGRAD_BATCH if suits_winograd(next(network.parameters())) else _CPU_BATCH
        replace_wide_convolutions(network)
        # It resizes in float32, and only then goes over to our precision.
        network.Conv2d_1a_3x3.register_forward_pre_hook(
            lambda _, inputs: inputs[0].to(runtime.dtype, memory_format=torch.channels_last)
        )

    def __call__(self, pixels: Tensor) -> Tensor:
        batches = pixels.to(torch.uint8).split(self.cpu_batch if pixels.is_cpu else len(pixels))
        return torch.cat([self.network(batch) for batch in batches])
