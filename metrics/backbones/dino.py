"""DINO ViT-B/16."""

from torch import Tensor

from worldreel.metrics.backbones.vit import Vit, empty_vit
from worldreel.networks.runtime import Runtime
from worldreel.weights.file import LocalWeights
from worldreel.weights.load import load_strictly, read_state

POSITION_OFFSET = 0.1


class Dino:
    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        self.runtime = runtime
        network = load_strictly(empty_vit(), read_state(weights), weights)
        self.vit = Vit(runtime, network, position_offset=POSITION_OFFSET)

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.vit.norm(self.vit(pixels)[:, 0])
