"""What all extractors have in common."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from worldreel.plumbing.files import Arrays


class Extractor(Protocol):
    """Made anew for each clip, and fed that clip's frames in order, a chunk at a time."""

    def feed(self, frames: np.ndarray) -> None: ...

    def finish(self) -> Arrays: ...


class EveryNth:
    """Picks frames 0, n, 2n, ... out of a stream of chunks."""

    def __init__(self, stride: int) -> None:
        self.stride, self.seen = stride, 0

    def __call__(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        first = -self.seen % self.stride
        self.seen += len(frames)
        return iter(frames[first :: self.stride])
