"""LPIPS against the real clip."""

from worldreel.metrics import weights
from worldreel.metrics.features import BACKBONES, EXTRACTORS
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Backbone, Feature, Recipe, declare

POSITION = 30

_ALEXNET = Backbone("lpips-alexnet", f"{BACKBONES}.lpips:Lpips", (weights.ALEXNET,))
_DISTANCES = Feature("frame-distances", f"{EXTRACTORS}.lpips:FrameDistances", _ALEXNET, also=("reference",))


@declare("LPIPS", "lower", 3, margin=Margin(0.02))
def lpips(protocol: Protocol) -> Recipe | None:
    """How different each frame looks from the same frame of the real clip."""
    if protocol.name != "paper":
        return None
    basis = "AlexNet, frame by frame against the real clip"
    return Recipe((_DISTANCES,), lambda _, clip: clip["distances"].mean(), basis, lambda _: 1, min_side=32)
