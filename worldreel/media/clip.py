"""A clip on disk: a video, a folder of frames or a single image, seen through an optional window."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from worldreel.errors import InputError
from worldreel.media.format import DEFAULT_FPS, Crop, Format, Window, check_limits
from worldreel.media.images import IMAGE_SUFFIXES, checked_size, frame_files, read_image
from worldreel.media.resize import resize_image
from worldreel.plumbing.files import digest, file_digest, remembered
from worldreel.plumbing.parallel import stop_if_abandoned

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".y4m"}
)
_READER_VERSION = 1


@dataclass(frozen=True)
class Clip:
    path: Path
    digest: str
    stored: Format
    images: tuple[Path, ...] = ()  # Empty for a video file.
    window: Window | None = None

    @classmethod
    def open(cls, path: Path) -> Self:
        """Hash and check the clip. Images carry no rate, and are given `DEFAULT_FPS`."""
        try:
            if path.is_dir():
                images = tuple(frame_files(path))
            else:
                images = (path,) if path.suffix.lower() in IMAGE_SUFFIXES else ()
            content = digest(_READER_VERSION, [file_digest(file) for file in images or (path,)])
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        stored = Format(*remembered("formats", content, lambda: astuple(_probe(path, images))))
        return cls(path, content, stored, images)

    @property
    def format(self) -> Format:
        return self.window.format if self.window else self.stored

    @property
    def pixel_key(self) -> str:
        """Equal for clips that yield the same frames from the same bytes, whatever their names."""
        if self.window is None:
            return self.digest
        return digest(self.digest, self.window.source_frames, astuple(self.window.crop), self.format.size)

    @property
    def is_uncut(self) -> bool:
        """Whether frame numbers and field of view are the file's own, which its scene describes."""
        own = self.window
        return own is None or (own.start, own.step, own.crop) == (0, 1, Crop(0, 0, *self.stored.size))

    def at_rate(self, fps: float) -> Self:
        """The same frames, declared to play at `fps`."""
        return replace(self, stored=replace(self.stored, fps=fps))

    def through(self, window: Window) -> Self:
        if reason := window.misfit(self.stored):
            raise InputError(
                f"{self.path}: is {self.stored} and cannot be fitted to {window.format}: {reason}"
            )
        if window == Window.fit(self.stored, window.format) and window.format.is_like(self.stored):
            return self.at_rate(window.format.fps)
        return replace(self, window=window)

    def fitted(self, target: Format) -> Self:
        return self.through(Window.fit(self.stored, target))

    def first_frame(self) -> Self:
        window = self.window or Window.fit(self.stored, self.stored)
        return replace(self, window=replace(window, format=replace(window.format, frames=1)))

    def frames(self) -> Iterator[np.ndarray]:
        """(H, W, 3) uint8 RGB frames, decoded one at a time."""
        numbers = self.window.source_frames if self.window else range(self.stored.frames)
        if self.images:
            decoded: Iterator[np.ndarray] = (read_image(self.images[number]) for number in numbers)
        else:
            from worldreel.media.video import decode

            decoded = decode(self.path, set(numbers))
        for number in numbers:
            stop_if_abandoned()
            frame = next(decoded, None)
            if frame is None:
                raise InputError(f"{self.path}: damaged; frame {number} of {self.stored.frames} is missing")
            if frame.shape[:2] != self.stored.size:
                raise InputError(f"{self.path}: changes size at frame {number}")
            yield resize_image(frame[self.window.crop.slices], self.format.size) if self.window else frame

    def read(self) -> np.ndarray:
        """The whole clip in memory, as (T, H, W, 3)."""
        self.format.check_fits_memory(self.path)
        return np.stack(list(self.frames()))


def _probe(path: Path, images: tuple[Path, ...]) -> Format:
    if not images:
        from worldreel.media.video import probe  # A run served from the cache never loads FFmpeg.

        return probe(path)
    height, width = checked_size(images[0])
    check_limits(path, len(images), height, width)
    for image in images[1:]:
        if (size := checked_size(image)) != (height, width):
            raise InputError(f"{image}: is {size[0]}x{size[1]}, but {images[0].name} is {height}x{width}")
    return Format(len(images), height, width, DEFAULT_FPS)
