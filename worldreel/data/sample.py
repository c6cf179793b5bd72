"""The one type that every data set is read into."""

from dataclasses import dataclass

import numpy as np

from worldreel.scene import Scene


@dataclass(frozen=True)
class Sample:
    """A clip with its labels. The scene's world is the first camera's frame."""

    clip: str
    video: np.ndarray  # (T, H, W, 3) uint8 RGB
    fps: float
    caption: str
    scene: Scene
    instances: np.ndarray | None = None  # (N, H, W) on the scene's frames; 0 is the background
    video_depth: np.ndarray | None = None  # (T, H, W) in the scene's scale, if steadier than its own depth
