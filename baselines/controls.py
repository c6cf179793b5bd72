"""Methods with one known flaw each. They show what a score notices, and what it rewards by mistake."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.errors import InputError
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.media.resize import cover


def real_clip(request: Request) -> Generation:
    if request.real is None:
        raise InputError("this control alters a real clip, and cannot start from an image alone")
    return request.real


def _still(request: Request) -> tuple[np.ndarray, Format]:
    """The image at the size asked for, and the format asked for."""
    height, width = request.image.shape[:2]
    format = request.format or replace(PAPER_FORMAT, height=height, width=width)
    return cover(request.image, format.size), format


class Real(Generator):
    def generate(self, request: Request) -> Generation:
        return replace(real_clip(request), scene=None)


class Frozen(Generator):
    def generate(self, request: Request) -> Generation:
        image, format = _still(request)
        return Generation(np.repeat(image[None], format.frames, axis=0), format.fps)


@dataclass(frozen=True)
class Pan(Generator):
    """Slides the image sideways, with its mirror image beyond the edge."""

    speed: float = 0.28  # Short sides a second: one and a half times VBench's threshold for motion.

    def generate(self, request: Request) -> Generation:
        image, format = _still(request)
        step = (
            np.random.default_rng(request.seed).choice([-1, 1]) * self.speed * min(format.size) / format.fps
        )
        shifts = (np.array([[1, 0, round(frame * step)], [0, 1, 0]], float) for frame in range(format.frames))
        frames = [
            cv2.warpAffine(image, shift, format.size[::-1], borderMode=cv2.BORDER_REFLECT) for shift in shifts
        ]
        return Generation(np.stack(frames), format.fps)


class Shuffled(Generator):
    """The real frames in random order, the first one aside."""

    def generate(self, request: Request) -> Generation:
        real = real_clip(request)
        order = 1 + np.random.default_rng(request.seed).permutation(len(real.video) - 1)
        return Generation(real.video[[0, *order]], real.fps)


@dataclass(frozen=True)
class Blurred(Generator):
    sigma: float = 0.015  # Of the short side.

    def generate(self, request: Request) -> Generation:
        real = real_clip(request)
        sigma = self.sigma * min(real.video.shape[1:3])
        return Generation(
            np.stack([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in real.video]), real.fps
        )


@dataclass(frozen=True)
class Flicker(Generator):
    sigma: float = 0.1  # Of log brightness, independently for each frame after the first.

    def generate(self, request: Request) -> Generation:
        real = real_clip(request)
        gains = np.exp(self.sigma * np.random.default_rng(request.seed).standard_normal(len(real.video) - 1))
        frames = [
            cv2.convertScaleAbs(frame, alpha=gain) for frame, gain in zip(real.video[1:], gains, strict=True)
        ]
        return Generation(np.stack([real.video[0], *frames]), real.fps)
