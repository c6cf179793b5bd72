"""A clip's I3D logits, in bounded memory however long it is."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from worldreel.media.clip import Clip
from worldreel.metrics.backbones.checks import embedding_rows
from worldreel.metrics.backbones.i3d import TIME_STRIDE, I3d
from worldreel.plumbing.files import Arrays

SIDE = 224
# Long clips go through in overlapping windows. The margin covers the receptive field, and a window's length
# matches the clip's modulo the stride so that padding falls alike. The logits are those of one whole pass.
STEP, MARGIN = 96, 56


class I3dLogits:
    def __init__(self, clip: Clip, backbone: I3d, frames: int | None, square: str) -> None:
        self.network, self.square = backbone, square
        self.length = frames or clip.format.frames
        self.held: list[Tensor] = []
        self.dropped = self.done = 0
        self.features: list[Tensor] = []

    def feed(self, frames: np.ndarray) -> None:
        for frame in frames[: self.length - self.dropped - len(self.held)]:
            self.held.append(to_square(self.network.runtime.pixels(frame[None]), self.square))
            seen = self.dropped + len(self.held)
            if seen == self.done + STEP + MARGIN + self.length % TIME_STRIDE and seen < self.length:
                self.features.append(self._unfinished_features()[: STEP // TIME_STRIDE])
                self.done += STEP
                del self.held[: self.done - MARGIN - self.dropped]
                self.dropped = self.done - MARGIN

    def finish(self) -> Arrays:
        features = torch.cat([*self.features, self._unfinished_features()])
        return {"logits": embedding_rows(self.network.logits(features).cpu().numpy())}

    def _unfinished_features(self) -> Tensor:
        features = self.network.features(torch.cat(self.held).mul_(2).div_(255).sub_(1))
        return features[(self.done - self.dropped) // TIME_STRIDE :]


def to_square(pixels: Tensor, square: str) -> Tensor:
    size = [SIDE, SIDE]
    if square == "crop":
        short = min(pixels.shape[2:])
        size = [SIDE if side == short else math.ceil(side * (SIDE / short)) for side in pixels.shape[2:]]
    top, left = ((side - SIDE) // 2 for side in size)
    return F.interpolate(pixels, size, mode="bilinear")[..., top : top + SIDE, left : left + SIDE]
