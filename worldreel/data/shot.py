"""A shot: one uncut video of a data set, from which training windows are read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from worldreel.data.holdout import window_id
from worldreel.data.raw_files import file_stamps
from worldreel.data.sample import Sample
from worldreel.errors import InputError
from worldreel.media.format import Format, Window
from worldreel.media.images import checked_size, read_image
from worldreel.media.resize import resize_image
from worldreel.scene import Scene
from worldreel.scene.cameras import from_first_camera
from worldreel.scene.resample import Resampler


class Shot(ABC):
    """Making one reads nothing, so that a damaged shot fails alone."""

    name: str

    @property
    @abstractmethod
    def stored(self) -> Format: ...

    @abstractmethod
    def read(self, window: Window) -> Sample:
        """The window's video, with cameras, intrinsics, depth and a dynamic mask on each of its frames."""

    @abstractmethod
    def inputs(self, window: Window) -> object:
        """Something JSON-compatible that changes whenever `read` would."""

    def first_window(self, target: Format) -> Window:
        return Window.fit(self.stored, target)

    def windows(self, target: Format, limit: int) -> list[Window]:
        """At most `limit` windows that share no frame, spread evenly. Empty if the shot is too short."""
        first = self.first_window(target)
        if first.step < 1:
            raise InputError(f"{self.name}: is {self.stored}; ask for a frame rate no higher than that")
        span = first.source_frame(target.frames - 1) + 1
        pitch = first.source_frame(target.frames) - first.start
        starts = range(first.start, self.stored.frames - span + first.start + 1, pitch)
        chosen = np.linspace(0, len(starts) - 1, min(limit, len(starts))).round().astype(int)
        return [replace(first, start=starts[at]) for at in chosen]

    def clip(self, window: Window) -> str:
        return window_id(self.name, window.start)


class FrameShot(Shot):
    """A shot that keeps an image, a depth map and masks for each frame, as the synthetic sets do."""

    @property
    @abstractmethod
    def timing(self) -> tuple[int, float]:
        """The frame count and the frame rate."""

    @abstractmethod
    def image_file(self, frame: int) -> Path: ...

    @abstractmethod
    def label_files(self, frame: int) -> list[Path]:
        """Every other file that is read for this frame."""

    @abstractmethod
    def cameras(self, frames: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Camera-to-world poses in any world, and intrinsics in the image's pixels."""

    @abstractmethod
    def depth(self, frame: int) -> np.ndarray: ...

    @abstractmethod
    def instances(self, frames: list[int]) -> Iterable[np.ndarray]:
        """One map a frame: the ids of things that move, and 0 elsewhere."""

    def caption(self, frames: list[int]) -> str:
        return ""

    @cached_property
    def stored(self) -> Format:
        count, fps = self.timing
        return Format(count, *checked_size(self.image_file(0)), fps)

    def inputs(self, window: Window) -> object:
        frames = window.source_frames
        files = {file for frame in frames for file in (self.image_file(frame), *self.label_files(frame))}
        return file_stamps(files), self.caption(frames)

    def read(self, window: Window) -> Sample:
        frames, fit = window.source_frames, Resampler(self.stored.size, window)
        poses, intrinsics = self.cameras(frames)
        cameras = {"frames": np.array(frames), "camera_to_world": poses, "intrinsics": intrinsics}
        cameras = Scene.checked(self.name, cameras).arrays
        instances = np.stack([fit.labels(ids) for ids in self.instances(frames)])
        scene = Scene(
            np.arange(len(frames)),
            from_first_camera(cameras["camera_to_world"]),
            np.stack([fit.depth(self.depth(frame)) for frame in frames]),
            fit.intrinsics(cameras["intrinsics"], self.stored.size),
            dynamic_mask=instances > 0,
        )
        video = np.stack([self._image(frame, window) for frame in frames])
        return Sample(self.clip(window), video, window.format.fps, self.caption(frames), scene, instances)

    def _image(self, frame: int, window: Window) -> np.ndarray:
        image = read_image(self.image_file(frame))
        if image.shape[:2] != self.stored.size:
            raise InputError(f"{self.image_file(frame)}: differs in size from the shot's first frame")
        return resize_image(image[window.crop.slices], window.format.size)
