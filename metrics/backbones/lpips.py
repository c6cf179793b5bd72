"""LPIPS on AlexNet. The `lpips` package ships the linear layers; the trunk is torchvision's."""

import warnings
from pathlib import Path

import lpips
import numpy as np
import torch
from torch import Tensor

from worldreel.metrics.weights import LPIPS_LINEAR
from worldreel.networks.runtime import Runtime
from worldreel.plumbing.files import file_digest
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import load_strictly, read_state

_SLICE_OF_LAYER = {0: 1, 3: 2, 6: 3, 8: 4, 10: 5}


class Lpips:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        with warnings.catch_warnings(action="ignore"):  # It calls torchvision in a deprecated way.
            network = lpips.LPIPS(net="alex", pretrained=False, pnet_rand=True, verbose=False)
        shipped = Path(lpips.__file__).parents[1] / LPIPS_LINEAR.path
        linear = read_state(LocalWeights(LPIPS_LINEAR, shipped, file_digest(shipped)))
        network.load_state_dict(linear, strict=False)
        renames = {
            rf"^features\.{layer}\.": f"slice{part}.{layer}." for layer, part in _SLICE_OF_LAYER.items()
        }
        state = read_state(weights, renames)
        load_strictly(network.net, {key: state[key] for key in state if "classifier." not in key}, weights)
        self.runtime, self.network = runtime, runtime.place(network)

    def __call__(self, frames: np.ndarray, real: np.ndarray) -> Tensor:
        def scaled(frame: np.ndarray) -> Tensor:
            return (self.runtime.pixels(frame[None]) / 127.5 - 1).to(self.runtime.dtype)

        distances = [self.network(scaled(a), scaled(b)) for a, b in zip(frames, real, strict=True)]
        return torch.cat(distances).flatten().float()
