"""Videos and images in memory, as the 8-bit frames that a file of them would hold."""

from typing import Any

import numpy as np

from worldreel.errors import InputError

_OVERSHOOT = 0.1  # Of the range. A decoder's output may pass its ends by this much,
_STRAY_SHARE = 0.01  # and by more in this share of its values.


def as_numpy(values: Any) -> np.ndarray:
    """Return an array, or a tensor on any device, or a list of either, as a NumPy array."""
    if isinstance(values, list | tuple):
        return np.stack([as_numpy(item) for item in values]) if values else np.empty(0)
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy()
    return np.asarray(values)


def as_frames(source: object, video: Any, value_range: tuple[float, float] | None) -> np.ndarray:
    """Return (T, H, W, 3) uint8 frames from that layout or from (T, 3, H, W)."""
    try:
        frames = as_numpy(video)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{source}: is no array of frames of one size ({error})") from error
    if frames.ndim != 4 or 3 not in (frames.shape[1], frames.shape[3]) or not frames.size:
        raise InputError(f"{source}: has shape {frames.shape}; expected (T, H, W, 3) or (T, 3, H, W)")
    frames = frames if frames.shape[3] == 3 else np.moveaxis(frames, 1, 3)
    if frames.dtype.kind == "f":
        return _rounded(source, frames, value_range)
    if frames.dtype.kind not in "iu" or frames.min() < 0 or frames.max() > 255:
        raise InputError(f"{source}: holds {frames.dtype}; expected whole numbers from 0 to 255, or floats")
    return np.ascontiguousarray(frames, np.uint8)


def _rounded(source: object, frames: np.ndarray, value_range: tuple[float, float] | None) -> np.ndarray:
    if (
        not isinstance(value_range, tuple | list)
        or len(value_range) != 2
        or not value_range[0] < value_range[1]
    ):
        raise InputError(
            f"{source}: holds floats; say what is black and white with value_range=(0, 1) or (-1, 1)"
        )
    (black, white), rounded, strays = value_range, np.empty(frames.shape, np.uint8), 0
    for number, frame in enumerate(frames):
        levels = (frame.astype(np.promote_types(frame.dtype, np.float32)) - black) / (white - black)
        if not np.isfinite(levels).all():
            raise InputError(f"{source}: frame {number} holds NaN or infinity")
        strays += int(np.count_nonzero(np.abs(levels - 0.5) > 0.5 + _OVERSHOOT))
        rounded[number] = np.round(255 * levels.clip(0, 1))
    if strays > _STRAY_SHARE * frames.size:
        raise InputError(
            f"{source}: its values run from {frames.min():.3g} to {frames.max():.3g}, "
            f"far outside value_range={tuple(value_range)}"
        )
    return rounded
