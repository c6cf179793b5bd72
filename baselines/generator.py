"""The interface that every method stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.reading import read_scene
from worldreel.formats.requested_paths import RequestedPath
from worldreel.formats.videos import geometry_beside, open_video
from worldreel.media.format import Format, Window
from worldreel.media.resize import cover
from worldreel.media.video import write_video
from worldreel.plumbing.files import cache_root
from worldreel.scene import Scene
from worldreel.scene.cutting import cut_to_window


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
    def read(cls, video: Path, fps: float | None = None, conventions: Conventions = UNDECLARED) -> Generation:
        """Read a video with any geometry beside it. `fps` overrides the file's rate."""
        clip, geometry = open_video(video), geometry_beside(video)
        scene = read_scene(geometry, clip.stored, conventions) if geometry else None
        return cls(clip.read(), fps or clip.format.fps, scene)

    def fitted(self, target: Format) -> Generation:
        """Checked, and cut as `score --fit` cuts: nearest frames in time, cropped at the centre, resized."""
        if self.video.dtype != np.uint8 or self.video.ndim != 4 or self.video.shape[3] != 3:
            raise InputError(f"a video must be (T, H, W, 3) uint8, not {self.video.shape} {self.video.dtype}")
        window = Window.fit(self.format, target)
        if reason := window.misfit(self.format):
            raise InputError(f"the video is {self.format} and cannot be fitted to {target}: {reason}")
        scene = read_scene(self.scene, self.format) if self.scene else None
        if scene and not (scene := cut_to_window(scene, window, self.format.size)):
            raise InputError(
                f"the video is {self.format}; cut to {target}, it has none of its scene's frames"
            )
        video = np.stack([cover(self.video[frame], target.size) for frame in window.source_frames])
        return Generation(
            video, target.fps, scene, self.optical_flow if self.format.is_like(target) else None
        )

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
    cameras: RequestedPath | None = None  # The path to follow, with a pose for each frame.


class Generator(ABC):
    """The same request gives the same clip."""

    @abstractmethod
    def generate(self, request: Request) -> Generation: ...

    def generate_all(self, requests: Iterable[Request]) -> Iterator[Generation]:
        """In the order of the requests. A method that gains from batches overrides this."""
        return map(self.generate, requests)
