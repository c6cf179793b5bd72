"""The interface that every method stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import scene_beside
from worldreel.media.format import Crop, Format, Window
from worldreel.media.resize import cover
from worldreel.media.video import write_video
from worldreel.plumbing.files import cache_root
from worldreel.scene import Scene


@dataclass(frozen=True)
class Generation:
    video: np.ndarray  # (T, H, W, 3) uint8 RGB
    fps: float
    scene: Scene | None = None
    optical_flow: np.ndarray | None = None  # (T, H, W, 2) on all frames, where a method has it.

    @property
    def format(self) -> Format:
        return Format(len(self.video), self.video.shape[1], self.video.shape[2], self.fps)

    @classmethod
    def read(cls, video: Path, fps: float | None = None) -> Generation:
        """With the scene beside it, if there is one. `fps` overrides the file's rate."""
        clip, scene = Clip.open(video), scene_beside(video)
        return cls(clip.read(), fps or clip.format.fps, Scene.load(scene) if scene.exists() else None)

    def fitted(self, target: Format) -> Generation:
        """Checked, and cut as `score --fit` cuts: nearest frames in time, cropped at the centre, resized."""
        if self.video.dtype != np.uint8 or self.video.ndim != 4 or self.video.shape[3] != 3:
            raise InputError(f"a video must be (T, H, W, 3) uint8, not {self.video.shape} {self.video.dtype}")
        window = Window.fit(self.format, target)
        if reason := window.misfit(self.format):
            raise InputError(f"the video is {self.format} and cannot be fitted to {target}: {reason}")
        scene = self.scene and Scene.checked("the scene", self.scene.arrays)
        if scene and (window.step != 1 or window.crop != Crop(0, 0, *self.format.size)):
            raise InputError(f"the video is {self.format}; cut to {target}, its scene would not describe it")
        if scene and scene.frames[-1] >= len(self.video):
            raise InputError(f"the scene describes frame {scene.frames[-1]}, past its video's last")
        video = np.stack([cover(self.video[frame], target.size) for frame in window.source_frames])
        is_as_made = self.format.is_like(target)
        scene = scene and scene.on_frames(scene.frames[scene.frames < len(video)])
        return Generation(video, target.fps, scene, self.optical_flow if is_as_made else None)

    def save(self, folder: Path, clip: str, lossless: bool = False) -> None:
        """In the layout that `score` reads. The video comes last, so its presence means that all is there."""
        if self.scene:
            self.scene.save(folder / f"{clip}.npz")
        elif (folder / f"{clip}.npz").exists():
            raise InputError(f"{folder / clip}.npz: would pass for this video's scene; move it away")
        write_video(folder / f"{clip}.mp4", self.video, self.fps, lossless=lossless)


@dataclass(frozen=True)
class Request:
    image: np.ndarray  # (H, W, 3) uint8 RGB
    prompt: str = ""
    seed: int = 0
    format: Format | None = None  # None leaves it to the method.
    real: Generation | None = None  # The clip that the image came from. Only controls may look at it.
    clip: str = ""  # Its id in the split,
    sample: int = 0  # and which of the method's seeds this is.
    log: Path = field(default_factory=lambda: cache_root() / "logs" / "generate.log")  # For programs' output.


class Generator(ABC):
    """The same request gives the same clip."""

    @abstractmethod
    def generate(self, request: Request) -> Generation: ...

    def generate_all(self, requests: Iterable[Request]) -> Iterator[Generation]:
        """In the order of the requests. A method that gains from batches overrides this."""
        return map(self.generate, requests)
