"""PointOdyssey: `train/<sequence>/{rgbs, depths, masks, anno.npz}`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from worldreel.data.raw_files import from_corner_origin, read_array_rows, read_ids, read_uint16, reading
from worldreel.data.shot import FrameShot
from worldreel.media.images import images_in
from worldreel.scene.cameras import is_inside, project

_FPS = 30.0
_ANNOTATION_NAMES = ("anno.npz", "annotations.npz", "annot.npz")  # It changed between releases.
_SATURATED = 65535  # The sky, and smoke.
_METRES_PER_STEP = 1000 / 65535
_LEAST_TRAVEL = 0.01  # Metres.
_LEAST_MOVING_SHARE = 0.2
_ON_SURFACE = 0.03


def point_odyssey_shots(root: Path) -> list[PointOdysseyShot]:
    """The training sequences of the data set's root, or those of one part, such as `val`."""
    part = root / "train" if (root / "train").is_dir() else root
    return [PointOdysseyShot(f"pointodyssey.{rgbs.parent.name}", rgbs.parent) for rgbs in part.glob("*/rgbs")]


@dataclass
class PointOdysseyShot(FrameShot):
    name: str
    folder: Path

    @cached_property
    def timing(self) -> tuple[int, float]:
        return len(images_in(self.folder / "rgbs")), _FPS

    def image_file(self, frame: int) -> Path:
        return self.folder / "rgbs" / f"rgb_{frame:05d}.jpg"

    def label_files(self, frame: int) -> list[Path]:
        return [self._depth_file(frame), self._mask_file(frame), self._annotation]

    def cameras(self, frames: list[int]) -> tuple[np.ndarray, np.ndarray]:
        world_to_camera, intrinsics = (
            self._rows(name, frames).astype(float) for name in ("extrinsics", "intrinsics")
        )
        with reading(self._annotation, "4x4 extrinsics and 3x3 intrinsics"):
            return np.linalg.inv(world_to_camera), from_corner_origin(intrinsics)

    def depth(self, frame: int) -> np.ndarray:
        stored = read_uint16(self._depth_file(frame))
        return np.where(stored < _SATURATED, stored * np.float32(_METRES_PER_STEP), np.nan)

    def instances(self, frames: list[int]) -> Iterator[np.ndarray]:
        """Masks show every asset, furniture too, so the point tracks decide which of them move."""
        masks = [read_ids(self._mask_file(frame)) for frame in frames]
        tracks = self._rows("trajs_3d", frames).astype(np.float32)
        with reading(self._annotation, "`trajs_3d` of shape (frames, points, 3)"):
            moves = np.linalg.norm(np.fmax.reduce(tracks) - np.fmin.reduce(tracks), axis=1) > _LEAST_TRAVEL
        votes = defaultdict(list)
        for frame, mask, points, pose, intrinsics in zip(
            frames, masks, tracks, *self.cameras(frames), strict=True
        ):
            pixels, depth = project(points, intrinsics, pose)
            inside = np.flatnonzero(is_inside(pixels, mask.shape))
            x, y = pixels[inside].round().astype(int).T
            gap = np.abs(self.depth(frame)[y, x] - depth[inside])
            seen = gap < _ON_SURFACE * depth[inside] + _METRES_PER_STEP
            for asset in np.unique(mask[y, x][seen]):
                votes[asset].append(moves[inside][seen & (mask[y, x] == asset)])
        moving = [asset for asset in votes if np.concatenate(votes[asset]).mean() > _LEAST_MOVING_SHARE]
        return (mask * np.isin(mask, moving) for mask in masks)

    @cached_property
    def _annotation(self) -> Path:
        candidates = [self.folder / name for name in _ANNOTATION_NAMES]
        return next(filter(Path.exists, candidates), candidates[0])

    def _rows(self, name: str, frames: list[int]) -> np.ndarray:
        return read_array_rows(self._annotation, name, frames, self.stored.frames)

    def _depth_file(self, frame: int) -> Path:
        return self.folder / "depths" / f"depth_{frame:05d}.png"

    def _mask_file(self, frame: int) -> Path:
        return self.folder / "masks" / f"mask_{frame:05d}.png"
