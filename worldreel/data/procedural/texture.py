"""A seeded, tiling surface pattern, filtered to each pixel's footprint so that it does not shimmer."""

from functools import lru_cache

import cv2
import numpy as np

from worldreel.scene.cameras import sample

TEXELS_PER_METRE = 48
_SIDE = 512
_LEVELS = 6
_PATTERNS = 8


@lru_cache(maxsize=_PATTERNS)
def _atlas(pattern: int) -> np.ndarray:
    """Ever more blurred copies of one tile, stacked vertically, each with a wrapped last row and column."""
    rng = np.random.default_rng(pattern)
    frequency = np.hypot(np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE))
    spectra = np.fft.rfft2(rng.normal(size=(5, _SIDE, _SIDE)))
    clouds = np.fft.irfft2(spectra[:4] / (frequency + 0.01) ** np.array([1.2, 2, 2, 2])[:, None, None])
    clouds = (clouds - clouds.mean(axis=(1, 2), keepdims=True)) / clouds.std(axis=(1, 2), keepdims=True)
    patches = np.sign(np.fft.irfft2(spectra[4] * np.exp(-((frequency / 0.025) ** 2))))
    tile = np.fft.rfft2(0.75 + 0.13 * clouds[0] + 0.11 * patches + 0.05 * clouds[1:])
    blurs = [np.exp(-2 * (np.pi * 0.5 * 2**level * frequency) ** 2) for level in range(_LEVELS)]
    levels = [np.pad(np.fft.irfft2(tile * blur), ((0, 0), (0, 1), (0, 1)), "wrap") for blur in blurs]
    return cv2.merge(list(np.concatenate(levels, axis=1).astype(np.float32)))


def surface_pattern(seed: int, texel: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """(H, W, 3) reflectance at (H, W, 2) texel positions, where a pixel covers `footprint` texels."""
    atlas = _atlas(seed % _PATTERNS)
    level = np.clip(np.log2(footprint), 0, _LEVELS - 1.001)
    lower = np.floor(level)
    position = texel - np.floor(texel / _SIDE) * _SIDE
    position[..., 1] += lower * (_SIDE + 1)
    sharp = sample(atlas, position)
    position[..., 1] += _SIDE + 1
    blend = level - lower
    return cv2.blendLinear(sharp, sample(atlas, position), 1 - blend, blend)
