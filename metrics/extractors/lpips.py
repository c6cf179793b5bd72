"""The perceptual distance of each frame from the real clip's."""

from itertools import islice

import numpy as np

from worldreel.media.clip import Clip
from worldreel.metrics.backbones.checks import finite
from worldreel.metrics.backbones.lpips import Lpips
from worldreel.plumbing.files import Arrays


class FrameDistances:
    def __init__(self, clip: Clip, backbone: Lpips, reference: Clip) -> None:
        self.network, self.real_frames = backbone, reference.frames()
        self.distances: list[np.ndarray] = []

    def feed(self, frames: np.ndarray) -> None:
        real = np.stack(list(islice(self.real_frames, len(frames))))
        self.distances.append(finite(self.network(frames, real).cpu().numpy()))

    def finish(self) -> Arrays:
        return {"distances": np.concatenate(self.distances).astype(np.float64)}
