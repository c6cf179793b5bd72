"""Single channels of OpenEXR images. Values come as stored: the caller knows what they measure."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import OpenEXR

from worldreel.errors import InputError
from worldreel.formats.frame_archives import member_names, read_maps
from worldreel.media.format import check_limits


def read_exr(path: Path, channel: str = "Z") -> np.ndarray:
    """(H, W) float32."""
    try:
        return _decode(path.read_bytes(), str(path), channel)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def exr_names(path: Path) -> list[str]:
    """The EXR members of a zip archive, sorted by name."""
    return member_names(path, ".exr")


def read_exr_zip(path: Path, names: Sequence[str] | None = None) -> np.ndarray:
    """(N, H, W) float32 from channel `Z` of the named members, by default of all `exr_names`."""
    return read_maps(path, exr_names(path) if names is None else names, _decode)


def _decode(content: bytes, source: str, channel: str = "Z") -> np.ndarray:
    try:
        low, high = OpenEXR.File(io.BytesIO(content), header_only=True).header()["dataWindow"]
        check_limits(source, 1, int(high[1]) - int(low[1]) + 1, int(high[0]) - int(low[0]) + 1)
        channels = OpenEXR.File(io.BytesIO(content), separate_channels=True).channels()
    except (RuntimeError, ValueError, OSError) as error:
        raise InputError(f"{source}: not a readable EXR image; it may be truncated") from error
    if channel not in channels:
        raise InputError(f"{source}: has no channel {channel!r}, only {', '.join(channels)}")
    return channels[channel].pixels.astype(np.float32)
