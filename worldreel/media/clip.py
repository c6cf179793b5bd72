"""A clip: a video, an animation, a folder of frames, an image or an array, through an optional window."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import repeat
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from worldreel.errors import InputError
from worldreel.media import animation
from worldreel.media.format import DEFAULT_FPS, Crop, Format, Window, check_limits
from worldreel.media.images import IMAGE_SUFFIXES, checked_size, read_image
from worldreel.media.resize import resize_image
from worldreel.media.sequences import frame_files
from worldreel.plumbing.files import arrays_digest, digest, file_digest, remembered
from worldreel.plumbing.parallel import stop_if_abandoned

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".y4m"}
)
READER_VERSION = 2  # Part of every cache key. Raise it when some file's frames change.
_DIGEST_VERSION = 1  # Stored results name their clips by the digest, so this never changes.


@dataclass(frozen=True)
class Clip:
    path: Path  # Of an array, it only names the clip in messages.
    name: str
    digest: str
    stored: Format
    images: tuple[Path, ...] = ()  # The files of a folder of frames, or the one still image.
    pictures: tuple[int, ...] = ()  # The file's picture in each frame, if it holds or skips some.
    pixels: np.ndarray | None = field(default=None, compare=False)
    window: Window | None = None

    @classmethod
    def open(cls, path: Path, frames: Sequence[Path] = ()) -> Self:
        """Hash and check the clip, which may be some `frames` of a folder. Stills get `DEFAULT_FPS`."""
        try:
            if path.is_dir():
                images = tuple(frames or frame_files(path))
            else:
                is_still = path.suffix.lower() in IMAGE_SUFFIXES and not animation.is_animated(path)
                images = (path,) if is_still else ()
            content = digest(_DIGEST_VERSION, [file_digest(file) for file in images or (path,)])
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        stored, pictures = remembered(
            "formats", digest(READER_VERSION, content), lambda: _probe(path, images)
        )
        content = digest(content, pictures) if pictures else content
        name = path.name if path.is_dir() else path.stem
        return cls(path, name, content, Format(*stored), images, tuple(pictures))

    @classmethod
    def of_array(cls, place: Path, pixels: np.ndarray, fps: float = DEFAULT_FPS) -> Self:
        """Wrap (T, H, W, 3) uint8 frames. `place` stands for their file."""
        stored = Format(len(pixels), pixels.shape[1], pixels.shape[2], fps)
        check_limits(place, stored.frames, *stored.size)
        content = arrays_digest({"pixels": pixels})
        return cls(place, place.name, content, stored, pixels=pixels)

    @property
    def has_rate(self) -> bool:
        """Whether its file says how fast it plays."""
        return not self.images and self.pixels is None

    @property
    def format(self) -> Format:
        return self.window.format if self.window else self.stored

    @property
    def pixel_key(self) -> str:
        return pixel_key(self.digest, self.window)

    @property
    def is_uncut(self) -> bool:
        """Whether frame numbers and field of view are the file's own, which its scene describes."""
        window = self.window
        return window is None or (window.start, window.step, window.crop) == (
            0,
            1,
            Crop(0, 0, *self.stored.size),
        )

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

    def fitted(self, target: Format, spread: bool = False) -> Self:
        """Cut the clip to `target`: from its start in real time or, with `spread`, over its whole length."""
        window = Window.fit(self.stored, target)
        if not spread:
            return self.through(window)
        if self.stored.frames < target.frames:
            raise InputError(f"{self.path}: has {self.stored.frames} frames, too few to spread {target} over")
        return self.through(
            replace(window, step=max(1, (self.stored.frames - 1) / max(target.frames - 1, 1)))
        )

    def first_frame(self) -> Self:
        window = self.window or Window.fit(self.stored, self.stored)
        return replace(self, window=replace(window, format=replace(window.format, frames=1)))

    def frames(self) -> Iterator[np.ndarray]:
        """(H, W, 3) uint8 RGB frames, decoded one at a time."""
        numbers = self.window.source_frames if self.window else range(self.stored.frames)
        decoded = self._stored_frames(numbers)
        for number in numbers:
            stop_if_abandoned()
            frame = next(decoded, None)
            if frame is None:
                raise InputError(f"{self.path}: damaged; frame {number} of {self.stored.frames} is missing")
            if frame.shape[:2] != self.stored.size:
                raise InputError(f"{self.path}: changes size at frame {number}")
            yield resize_image(frame[self.window.crop.slices], self.format.size) if self.window else frame

    def _stored_frames(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        if self.pixels is not None:
            yield from (self.pixels[number] for number in numbers)
        elif self.images:
            yield from (read_image(self.images[number]) for number in numbers)
        else:
            repeats = Counter(self.pictures[number] if self.pictures else number for number in numbers)
            for count, picture in zip(
                repeats.values(), _reader(self.path).decode(self.path, repeats), strict=False
            ):
                yield from repeat(picture, count)

    def read(self) -> np.ndarray:
        """The whole clip in memory, as (T, H, W, 3)."""
        self.format.check_fits_memory(self.path)
        return np.stack(list(self.frames()))


def pixel_key(content: str, window: Window | None) -> str:
    """Return a key that is equal for clips that yield the same frames from the same bytes."""
    return (
        digest(content, window.source_frames, astuple(window.crop), window.format.size) if window else content
    )


def _reader(path: Path) -> ModuleType:
    if path.suffix.lower() in animation.ANIMATION_SUFFIXES:
        return animation
    from worldreel.media import video  # A run served from the cache never loads FFmpeg.

    return video


def _probe(path: Path, images: tuple[Path, ...]) -> tuple[tuple[Any, ...], list[int]]:
    """Return the format's fields, and each frame's picture unless every picture is shown once."""
    if not images:
        format, pictures = _reader(path).probe(path)
        return astuple(format), [] if pictures == list(range(len(pictures))) else pictures
    height, width = checked_size(images[0])
    check_limits(path, len(images), height, width)
    for image in images[1:]:
        if (size := checked_size(image)) != (height, width):
            raise InputError(f"{image}: is {size[0]}x{size[1]}, but {images[0].name} is {height}x{width}")
    return (len(images), height, width, DEFAULT_FPS), []
