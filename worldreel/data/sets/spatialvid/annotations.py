"""One clip's cameras, masks, depth and caption. They describe about five of its frames a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from worldreel.data.raw_files import from_corner_origin, read_json, reading
from worldreel.data.sets.spatialvid.metadata import Record
from worldreel.errors import InputError
from worldreel.formats.exr import exr_names, read_exr_zip
from worldreel.media.format import Crop, Window, check_limits
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.text import numbered_lines
from worldreel.scene import Scene
from worldreel.scene.cameras import from_first_camera, is_valid_depth, pinhole, pose_matrix
from worldreel.scene.resample import Resampler

_SECONDS_PER_ROW = 0.2


@dataclass
class Annotations:
    root: Path
    record: Record

    @property
    def folder(self) -> Path:
        return self.root / self.record.annotations

    @property
    def mask_file(self) -> Path:
        return self.folder / "dyn_masks.npz"

    @property
    def depth_file(self) -> Path:
        return self.root / "depths" / self.folder.parent.name / f"{self.record.id}.zip"

    @cached_property
    def frames(self) -> np.ndarray:
        """The video frame of each row."""
        path, stored = self.folder / "indexes.txt", self.record.format
        if not path.exists():
            # The table's rate, not the video's: one clip declares 30, but was annotated as 29.9999.
            return np.arange(0, stored.frames, max(1, math.floor(_SECONDS_PER_ROW * stored.fps)))
        with reading(path, "lines of `ROW FRAME`"):
            rows, frames = np.array([line.split() for _, line in numbered_lines(path)], int).T
            if not np.array_equal(rows, np.arange(len(rows))):
                raise ValueError("its rows do not count up from 0")
        return Scene.checked(path, {"frames": frames}).frames

    @cached_property
    def camera_to_world(self) -> np.ndarray:
        """(N, 4, 4), one for each row."""
        stored = self._table("poses.npy", 7)
        with reading(self.folder / "poses.npy", "translations and quaternions"):
            return np.linalg.inv(pose_matrix(Rotation.from_quat(stored[:, 3:]).as_matrix(), stored[:, :3]))

    def caption(self) -> str:
        path = self.folder / "caption.json"
        with reading(path, "a caption"):
            parts = read_json(path)
            return " ".join(f"{parts['SceneDescription']} {parts['CameraMotion']}".split())

    def nearest_rows(self, frames: Sequence[int]) -> list[int]:
        return np.abs(np.subtract.outer(frames, self.frames)).argmin(axis=1).tolist()

    def masks(self, rows: Sequence[int]) -> list[csr_array]:
        """Sparse maps that are not zero where something moves."""
        keys = [[f"f_{row}_{part}" for part in ("data", "indices", "indptr")] for row in rows]
        with reading(self.mask_file, "a sparse mask for each annotated frame"):
            arrays = read_arrays(self.mask_file, {"shape", *(key for parts in keys for key in parts)})
            height, width = map(int, arrays["shape"])
            check_limits(self.mask_file, 1, height, width)
            masks = [csr_array(tuple(arrays[key] for key in parts), (height, width)) for parts in keys]
            for mask in masks:
                mask.check_format()  # SciPy trusts the indices otherwise.
            return masks

    def moving_share(self, rows: Sequence[int], crop: Crop) -> float:
        """The mean share of moving pixels in a crop of the video."""
        masks = self.masks(rows)
        zoom = np.divide(masks[0].shape, self.record.format.size)
        down, across = (
            slice(round(s.start * z), round(s.stop * z)) for s, z in zip(crop.slices, zoom, strict=True)
        )
        parts = [mask[down, across] for mask in masks]
        return float(np.mean([part.count_nonzero() / math.prod(part.shape) for part in parts]))

    def scene(self, rows: Sequence[int], window: Window) -> Scene:
        """The geometry of some rows, cropped and resized as the window is."""
        if not self.depth_file.exists():
            raise InputError(f"{self.depth_file}: missing; download the depths, or name an --annotator")
        names = exr_names(self.depth_file)
        self._check_count(self.depth_file, len(names))
        inverse = read_exr_zip(self.depth_file, [names[row] for row in rows])
        depth = np.divide(1, inverse, out=np.full_like(inverse, np.nan), where=is_valid_depth(inverse))
        height, width = size = self.record.format.size
        focal_and_centre = self._table("intrinsics.npy", 4)[list(rows)] * (width, height, width, height)
        fit = Resampler(size, window)
        return Scene(
            np.arange(len(rows)),
            from_first_camera(self.camera_to_world[list(rows)]),
            np.stack([fit.depth(frame) for frame in depth]),
            fit.intrinsics(from_corner_origin(pinhole(*focal_and_centre.T)), size),
            dynamic_mask=np.stack([fit.labels(mask.toarray() != 0) for mask in self.masks(rows)]),
        )

    def _table(self, name: str, columns: int) -> np.ndarray:
        path = self.folder / name
        with reading(path, f"an array of {columns} finite numbers a row"), path.open("rb") as file:
            table = np.lib.format.read_array(file).astype(float)
            if table.shape[1:] != (columns,) or not np.isfinite(table).all():
                raise ValueError(f"it has shape {table.shape}, or holds NaN")
        self._check_count(path, len(table))
        return table

    def _check_count(self, path: Path, count: int) -> None:
        if count != len(self.frames):
            raise InputError(
                f"{path}: describes {count} frames, but a clip of {self.record.format} has {len(self.frames)}"
                " annotated; check that the metadata is of this release, and that its `fps` was not rounded"
            )
