"""The interface that every method stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from worldreel.media.format import Format
from worldreel.media.video import write_video
from worldreel.scene import Scene


@dataclass(frozen=True)
class Generation:
    video: np.ndarray  # (T, H, W, 3) uint8 RGB
    fps: float
    scene: Scene | None = None
    optical_flow: np.ndarray | None = None  # (T, H, W, 2) on all frames, where a method has it.

    def save(self, folder: Path, clip: str) -> None:
        """In the layout that `score` reads. The video comes last, so its presence means that all is there."""
        if self.scene:
            self.scene.save(folder / f"{clip}.npz")
        else:
            (folder / f"{clip}.npz").unlink(missing_ok=True)
        write_video(folder / f"{clip}.mp4", self.video, self.fps)


@dataclass(frozen=True)
class Request:
    image: np.ndarray  # (H, W, 3) uint8 RGB
    prompt: str = ""
    seed: int = 0
    format: Format | None = None  # None leaves it to the method.
    real: Generation | None = None  # The clip that the image came from. Only controls may look at it.


class Generator(ABC):
    """The same request gives the same clip."""

    @abstractmethod
    def generate(self, request: Request) -> Generation: ...

    def generate_all(self, requests: Iterable[Request]) -> Iterator[Generation]:
        """In the order of the requests. A method that gains from batches overrides this."""
        return map(self.generate, requests)
