"""One embedding a frame."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as TF

from worldreel.media.clip import Clip
from worldreel.metrics.backbones.checks import embedding_rows
from worldreel.metrics.backbones.dinov2 import Dinov2
from worldreel.metrics.backbones.vit import ImageNetwork
from worldreel.plumbing.files import Arrays

_BICUBIC = InterpolationMode.BICUBIC
# VBench's preprocessing. torchvision treats tensors and Pillow images differently, and so does VBench.
VIEWS: dict[str, Callable[[Any, bool], Any]] = {
    "whole": lambda x, _: TF.resize(x, [224], antialias=False),
    "centre": lambda x, smooth: TF.center_crop(TF.resize(x, [256], _BICUBIC, antialias=smooth), [224]),
    "stretch": lambda x, smooth: TF.resize(x, [224, 224], _BICUBIC, antialias=smooth),
    "native": lambda x, _: x,
}


class Embeddings:
    def __init__(
        self, clip: Clip, backbone: ImageNetwork, view: str, antialias: bool = True, pillow: bool = False
    ) -> None:
        self.network, self.view, self.antialias, self.pillow = backbone, VIEWS[view], antialias, pillow
        self.rows: list[np.ndarray] = []

    def feed(self, frames: np.ndarray) -> None:
        to_pixels = self.network.runtime.pixels
        if self.pillow:
            pixels = to_pixels(np.stack([self.view(Image.fromarray(frame), True) for frame in frames]))
        else:
            pixels = torch.cat([self.view(to_pixels(frame[None]), self.antialias) for frame in frames])
        self.rows.append(embedding_rows(self.network(pixels).float().cpu().numpy()))

    def finish(self) -> Arrays:
        return {"embedding": np.concatenate(self.rows)}


class PooledTokens:
    """One pass gives both a subject embedding, the class token, and a scene embedding, the mean patch."""

    def __init__(self, clip: Clip, backbone: Dinov2) -> None:
        self.network = backbone
        self.rows: list[np.ndarray] = []

    def feed(self, frames: np.ndarray) -> None:
        self.rows.append(embedding_rows(self.network(frames).cpu().numpy()))

    def finish(self) -> Arrays:
        rows = np.concatenate(self.rows)
        return {"embedding": rows[:, 0], "patch_mean": rows[:, 1]}
