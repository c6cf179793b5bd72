"""The 4D scene that goes with a video, and its file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np

from worldreel.errors import Faults, InputError
from worldreel.plumbing.files import Arrays, write_arrays
from worldreel.plumbing.npz import read_arrays

GEOMETRY_STRIDE = 4
# Four printed decimals leave a rotation about 1e-4 from orthonormal, and bfloat16 about 1e-2.
_ROTATION_TOLERANCE = 0.03
MAP_CHANNELS = {"depth": (), "points": (3,), "scene_flow": (3,), "optical_flow": (2,), "dynamic_mask": ()}


@dataclass(frozen=True)
class Scene:
    """Geometry on N frames of a video, in OpenCV axes. A part that a method lacks is None."""

    frames: np.ndarray  # (N,) video frame numbers, rising
    camera_to_world: np.ndarray | None = None  # (N, 4, 4)
    depth: np.ndarray | None = None  # (N, H, W) camera z; unknown where not finite and positive
    intrinsics: np.ndarray | None = None  # (N, 3, 3) in pixels of the maps
    points: np.ndarray | None = None  # (N, H, W, 3) in the world
    scene_flow: np.ndarray | None = None  # (N, H, W, 3) in the world, from frame f to f + 1
    optical_flow: np.ndarray | None = None  # (N, H, W, 2) as (x, y) pixels, from frame f to f + 1
    dynamic_mask: np.ndarray | None = None  # (N, H, W) bool
    # (4,) top, left, bottom and right of the maps, as fractions of the frame. None is the whole frame.
    coverage: np.ndarray | None = None

    @property
    def arrays(self) -> Arrays:
        return {part.name: value for part in fields(self) if (value := getattr(self, part.name)) is not None}

    @property
    def size(self) -> tuple[int, int] | None:
        """The (height, width) of its maps."""
        return next((part.shape[1:3] for name, part in self.arrays.items() if name in MAP_CHANNELS), None)

    def on_frames(self, frames: Sequence[int] | np.ndarray) -> Self:
        """The scene on some of its video frames."""
        if np.array_equal(frames, self.frames):
            return self
        rows = np.searchsorted(self.frames, frames)
        if rows.max() >= len(self.frames) or not np.array_equal(self.frames[rows], frames):
            raise InputError(f"the scene lacks frames {np.setdiff1d(frames, self.frames).tolist()}")
        parts = {name: part[rows] for name, part in self.arrays.items() if name != "coverage"}
        return replace(self, **parts)

    def save(self, path: Path) -> None:
        write_arrays(path, self.arrays)

    @classmethod
    def load(cls, path: Path, parts: Collection[str] | None = None) -> Self:
        """Read and check a scene file: all of it, or only some `parts`."""
        names = {"frames", "coverage", *(parts or [part.name for part in fields(cls)])}
        return cls.checked(path, read_arrays(path, names))

    @classmethod
    def checked(cls, source: object, arrays: Arrays) -> Self:
        """A scene from arrays that came from outside, with exact rotations and standard types."""
        _check_shapes(source, arrays)
        frames = arrays["frames"]
        if not (np.all(frames % 1 == 0) and frames[0] >= 0 and np.all(frames[1:] > frames[:-1])):
            raise InputError(f"{source}: `frames` must be whole numbers that rise from 0 or more")
        clean: Arrays = {
            name: arrays[name].astype(np.float32, copy=False) for name in arrays.keys() & MAP_CHANNELS
        }
        clean["frames"] = frames.astype(np.int64)
        if "dynamic_mask" in clean:
            clean["dynamic_mask"] = clean["dynamic_mask"] > 0.5
        if "camera_to_world" in arrays:
            clean["camera_to_world"] = _rigid(source, arrays["camera_to_world"], clean["frames"])
        if "intrinsics" in arrays:
            clean["intrinsics"] = _pinholes(source, arrays["intrinsics"], clean["frames"])
        if "coverage" in arrays:
            clean["coverage"] = _fractions(source, arrays["coverage"])
        return cls(**clean)


def geometry_frames(frame_count: int) -> np.ndarray:
    return np.arange(0, frame_count, GEOMETRY_STRIDE)


def _check_shapes(source: object, arrays: Arrays) -> None:
    if "frames" not in arrays or arrays["frames"].ndim != 1 or not len(arrays["frames"]):
        raise InputError(f"{source}: a scene needs `frames`, the (N,) video frame numbers that it describes")
    count = len(arrays["frames"])
    size = next((arrays[name].shape[1:3] for name in MAP_CHANNELS if name in arrays), ())
    expected = {"frames": (count,), "camera_to_world": (count, 4, 4), "intrinsics": (count, 3, 3)}
    expected["coverage"] = (4,)
    expected |= {name: (count, *size, *channels) for name, channels in MAP_CHANNELS.items()}
    faults = Faults()
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            faults.append(f"{source}: `{name}` must hold numbers, not {array.dtype}")
        elif name in MAP_CHANNELS and (len(size) != 2 or 0 in size):
            faults.append(f"{source}: `{name}` has shape {array.shape}; expected one map for each frame")
        elif array.shape != expected[name]:
            faults.append(f"{source}: `{name}` has shape {array.shape}; expected {expected[name]}")
    faults.raise_if_any()


def _refuse_frames(source: object, bad: np.ndarray, frames: np.ndarray, problem: str) -> None:
    if bad.any():
        raise InputError(f"{source}: frame {frames[bad][0]}: {problem}")


def _fractions(source: object, coverage: np.ndarray) -> np.ndarray:
    top, left, bottom, right = coverage
    if not (0 <= top < bottom <= 1 and 0 <= left < right <= 1):
        raise InputError(f"{source}: `coverage` must be top, left, bottom, right, as fractions of the frame")
    return coverage.astype(np.float64)


def _rigid(source: object, poses: np.ndarray, frames: np.ndarray) -> np.ndarray:
    poses = poses.astype(np.float64)
    _refuse_frames(source, ~np.isfinite(poses).all(axis=(1, 2)), frames, "the camera is not finite")
    transposed = np.abs(poses[:, 3] - (0, 0, 0, 1)).max(axis=1) > 1e-4
    _refuse_frames(source, transposed, frames, "the camera's last row is not 0 0 0 1; is it transposed?")
    left, stretch, right = np.linalg.svd(poses[:, :3, :3])
    distorted = np.abs(stretch - 1).max(axis=1) > _ROTATION_TOLERANCE
    _refuse_frames(source, distorted, frames, "the camera's rotation is scaled or sheared")
    poses[:, :3, :3], poses[:, 3] = left @ right, (0, 0, 0, 1)
    mirrored = np.linalg.det(poses[:, :3, :3]) < 0
    _refuse_frames(source, mirrored, frames, "the camera's rotation has determinant -1: it is a reflection")
    return poses


def _pinholes(source: object, intrinsics: np.ndarray, frames: np.ndarray) -> np.ndarray:
    intrinsics = intrinsics.astype(np.float64)
    sound = np.isfinite(intrinsics).all(axis=(1, 2)) & (intrinsics[:, 0, 0] * intrinsics[:, 1, 1] != 0)
    sound &= np.abs(intrinsics[:, 2] - (0, 0, 1)).max(axis=1) < 1e-4
    _refuse_frames(source, ~sound, frames, "the intrinsics are not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
    return intrinsics
