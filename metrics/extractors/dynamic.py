"""RAFT's flow strengths on just enough frame pairs to settle whether a clip is dynamic."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.flow.raft import Raft
from worldreel.media.clip import Clip
from worldreel.metrics.backbones.checks import finite
from worldreel.metrics.extractors.base import EveryNth
from worldreel.metrics.vbench import dynamic_verdict, flow_strength, motion_stride
from worldreel.plumbing.files import Arrays

WINDOW_BYTES = 2**28  # Frames held back, so that the likeliest pairs among them can go first.
_ENCODED_FRAMES = 16


class LazyStrengths:
    """Cheap flow only chooses the order of the pairs. The verdict is that of RAFT on all of them."""

    def __init__(self, clip: Clip, backbone: Raft) -> None:
        stride = motion_stride(clip.format.fps)
        self.raft, self.size = backbone, clip.format.size
        self.kept, self.pairs = EveryNth(stride), (clip.format.frames - 1) // stride
        self.window: list[np.ndarray] = []
        self.strengths: list[float] = []

    def feed(self, frames: np.ndarray) -> None:
        for frame in self.kept(frames):
            if not self._is_settled():
                self.window.append(frame.copy())
                if len(self.window) * frame.nbytes > WINDOW_BYTES:
                    self._measure_window()

    def finish(self) -> Arrays:
        if not self._is_settled():
            self._measure_window()
        return {"strengths": np.array(self.strengths)}

    def _is_settled(self) -> bool:
        return dynamic_verdict(np.array(self.strengths), self.pairs) is not None

    def _measure_window(self) -> None:
        frames, self.window = self.window, self.window[-1:]
        encode = lru_cache(_ENCODED_FRAMES)(lambda index: self.raft.encode(frames[index]))
        for pair in _likeliest_first(frames):
            flow = self.raft.padded_flow(frames[pair], encode(pair), encode(pair + 1))
            self.strengths.append(flow_strength(finite(flow.permute(1, 2, 0).cpu().numpy()), min(self.size)))
            if self._is_settled():
                return


def _likeliest_first(frames: list[np.ndarray]) -> list[int]:
    """First the pairs that clearly support the expected verdict, in order, so that they share frames."""
    size = working_size(frames[0].shape, max_side=128)
    greys = (to_grey(frame, size) for frame in frames)
    guesses = np.array([flow_strength(dis_flow(*pair), min(size)) for pair in pairwise(greys)])
    expected_dynamic = dynamic_verdict(guesses, len(guesses))
    doubt = 1 / (guesses + 1e-6) if expected_dynamic else guesses
    return np.argsort(np.maximum(doubt, 0.7), kind="stable").tolist()
