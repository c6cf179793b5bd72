"""A control whose frames all look real, but show no one rigid world."""

from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.baselines.controls import real_clip
from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.scene.cameras import pixel_grid, sample

_ONSET = 0.25  # Seconds over which the waves grow, so that the first frame is the real one.


@dataclass(frozen=True)
class Melting(Generator):
    """The real clip, warped by two travelling waves: one moves pixels sideways, the other up and down."""

    amplitude: float = 0.015  # Of the short side: 4 pixels in 256.
    wavelength: float = 0.5  # Of the short side.
    period: float = 0.7  # Seconds.

    def generate(self, request: Request) -> Generation:
        real = real_clip(request)
        grid, side = pixel_grid(*real.format.size), min(real.format.size)
        headings, offsets = np.random.default_rng(request.seed).uniform(0, 2 * np.pi, (2, 2))
        phases = 2 * np.pi * grid @ [np.cos(headings), np.sin(headings)] / (self.wavelength * side) + offsets
        frames = []
        for number, frame in enumerate(real.video):
            seconds = number / real.fps
            waves = min(1, seconds / _ONSET) * np.sin(phases + 2 * np.pi * seconds / self.period)
            # Bicubic sampling adds little blur of its own.
            frames.append(
                sample(frame, (grid + self.amplitude * side * waves).astype(np.float32), cv2.INTER_CUBIC)
            )
        return Generation(np.stack(frames), real.fps)
