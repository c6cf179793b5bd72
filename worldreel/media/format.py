"""The length, size and rate of a clip, and the rule that cuts one format out of another."""

import math
import re
from dataclasses import dataclass
from typing import Self

from worldreel.errors import InputError

DEFAULT_FPS = 8.0
MAX_PIXELS = 7680 * 4320
MAX_FRAMES = 200_000
MAX_HELD_PIXELS = 2**31
RATE_TOLERANCE = 0.005  # 29.97 and 30 are one rate; 24 and 25 are not.
_FORMAT = r"([1-9]\d{0,8})x([1-9]\d{0,8})x([1-9]\d{0,8})@(\d{0,4}\.?\d{1,17})"


@dataclass(frozen=True)
class Format:
    frames: int
    height: int
    width: int
    fps: float

    def __str__(self) -> str:
        return f"{self.frames}x{self.height}x{self.width}@{self.fps:.5g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(_FORMAT, text.strip().lower())
        if not match or float(match[4]) == 0:
            raise InputError(f"{text!r} is not a clip format; write FRAMESxHEIGHTxWIDTH@FPS, as 49x480x720@8")
        parsed = cls(int(match[1]), int(match[2]), int(match[3]), float(match[4]))
        check_limits(text, parsed.frames, *parsed.size)
        parsed.check_fits_memory(text)
        return parsed

    def check_fits_memory(self, name: object) -> None:
        """Scoring streams its clips. Generating and training hold them whole."""
        if self.frames * self.height * self.width > MAX_HELD_PIXELS:
            raise InputError(f"{name}: past the limit of {MAX_HELD_PIXELS:,} pixels for a clip in memory")

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    def is_like(self, other: Format) -> bool:
        return self.frames == other.frames and self.size == other.size and same_rate(self.fps, other.fps)


PAPER_FORMAT = Format(49, 480, 720, DEFAULT_FPS)


def same_rate(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=RATE_TOLERANCE)


def check_limits(name: object, frames: int, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"{name}: frames of {height}x{width} are past the limit of 4320x7680")
    if frames > MAX_FRAMES:
        raise InputError(f"{name}: longer than the limit of {MAX_FRAMES:,} frames")


@dataclass(frozen=True)
class Crop:
    top: int
    left: int
    height: int
    width: int

    @classmethod
    def centred(cls, source: tuple[int, int], target: tuple[int, int]) -> Self:
        """The largest central part of `source` with the aspect of `target`; both are (height, width)."""
        scale = min(source[0] / target[0], source[1] / target[1])
        height, width = (max(1, round(side * scale)) for side in target)
        return cls((source[0] - height) // 2, (source[1] - width) // 2, height, width)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True)
class Window:
    """Which frames of a source make a clip, and which part of each."""

    start: int
    step: float
    crop: Crop
    format: Format

    @classmethod
    def fit(cls, source: Format, target: Format, start: int = 0) -> Self:
        """Nearest frames in time from `start` on, cropped at the centre."""
        step = 1.0 if same_rate(source.fps, target.fps) else source.fps / target.fps
        return cls(start, step, Crop.centred(source.size, target.size), target)

    def source_frame(self, frame: int) -> int:
        return self.start + math.floor(frame * self.step + 0.5)

    @property
    def source_frames(self) -> list[int]:
        return [self.source_frame(frame) for frame in range(self.format.frames)]

    def misfit(self, source: Format) -> str | None:
        """Why `source` cannot supply this window, if it cannot."""
        needed = self.source_frame(self.format.frames - 1) + 1
        if self.step < 1:
            return f"its frame rate is below {self.format.fps:.5g}"
        if needed > source.frames:
            return f"that takes {needed} of its frames"
        if (
            self.crop.top + self.crop.height > source.height
            or self.crop.left + self.crop.width > source.width
        ):
            return "the crop lies outside its frames"
        return None
