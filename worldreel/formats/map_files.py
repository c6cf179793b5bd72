"""Depth and masks that are stored as one file a frame."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.arrays import map_npy
from worldreel.formats.exr import read_exr
from worldreel.media.format import check_limits
from worldreel.media.images import open_image
from worldreel.plumbing.npz import MAX_UNPACKED_BYTES

_SATURATED = 65535  # Depth sensors write this, or 0, where they see nothing.


def read_depth(path: Path) -> np.ndarray:
    """Return (H, W) float32 values as they are stored, with NaN where a sensor saw nothing."""
    if path.suffix.lower() == ".exr":
        return read_exr(path)
    if path.suffix.lower() == ".npy":
        stored = map_npy(path).squeeze()
        if stored.ndim != 2 or stored.dtype.kind not in "iuf":
            raise InputError(f"{path}: holds {stored.shape} {stored.dtype}; expected one (H, W) depth map")
        check_limits(path, 1, *stored.shape)
        return np.array(stored, np.float32)
    with open_image(path) as image:
        if not image.mode.startswith(("I", "F")):
            raise InputError(f"{path}: is an 8-bit or colour image; depth needs one channel of 16 bits")
        depth = np.array(image, np.float32)
    depth[(depth == 0) | (depth == _SATURATED)] = np.nan
    return depth


def read_mask(path: Path) -> np.ndarray:
    with open_image(path) as image:
        return np.asarray(image.convert("L")) > 127


def stack_maps(paths: Sequence[Path], rows: np.ndarray, read: Callable[[Path], np.ndarray]) -> np.ndarray:
    """Return the (N, H, W) maps in some `rows` of `paths`."""
    first = read(paths[rows[0]])
    if first.nbytes * len(rows) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{paths[0].parent}: {len(rows)} maps are past the limit of {MAX_UNPACKED_BYTES >> 30} GiB; "
            "use a shorter part of the sequence"
        )
    maps = np.empty((len(rows), *first.shape), first.dtype)
    for index, row in enumerate(rows):
        if (current := read(paths[row]) if index else first).shape != first.shape:
            raise InputError(
                f"{paths[row]}: has shape {current.shape}, but {paths[rows[0]].name} {first.shape}"
            )
        maps[index] = current
    return maps
