"""Cropping and resizing a scene's maps, with its intrinsics and optical flow carried along."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from worldreel.media.format import Crop, Window
from worldreel.scene import Scene
from worldreel.scene.cameras import crop_intrinsics, is_valid_depth, pixel_grid, sample

_DEPTH_EDGE = 0.03  # A blend that strays this far from the nearest pixel has mixed two surfaces.


def sample_depth(depth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Depth between pixel centres: exact on planes, and the nearest pixel's at edges and beside holes."""
    with np.errstate(divide="ignore", over="ignore"):
        inverse = np.where(is_valid_depth(depth), 1 / depth, np.nan).astype(np.float32, copy=False)
    nearest, blended = sample(inverse, pixels, cv2.INTER_NEAREST), sample(inverse, pixels)
    return 1 / np.where(np.abs(blended - nearest) < _DEPTH_EDGE * nearest, blended, nearest)


def sample_labels(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Masks and instance ids, which must never be blended."""
    return sample(labels.astype(np.int32), pixels, cv2.INTER_NEAREST).astype(labels.dtype)


@dataclass(frozen=True)
class Resampler:
    """Cuts a window's crop out of maps that cover the whole source frame, at any resolution."""

    source_size: tuple[int, int]
    window: Window

    def depth(self, depth: np.ndarray) -> np.ndarray:
        return sample_depth(depth, self._origins(depth.shape))

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return sample_labels(labels, self._origins(labels.shape))

    def flow(self, flow: np.ndarray) -> np.ndarray:
        zoom = self._from_map(flow.shape).diagonal()[:2].astype(np.float32)
        return self._vectors(flow) * zoom

    def intrinsics(self, intrinsics: np.ndarray, map_size: tuple[int, ...]) -> np.ndarray:
        return self._from_map(map_size) @ intrinsics

    def scene(self, scene: Scene) -> Scene:
        """Points are dropped: they follow from the new depth and intrinsics."""
        fitters = {
            "depth": self.depth,
            "dynamic_mask": self.labels,
            "optical_flow": self.flow,
            "scene_flow": self._vectors,
        }
        arrays = scene.arrays
        parts = {
            name: np.stack(list(map(fit, arrays[name]))) for name, fit in fitters.items() if name in arrays
        }
        if scene.intrinsics is not None:
            parts["intrinsics"] = self.intrinsics(scene.intrinsics, scene.size or self.source_size)
        return replace(scene, points=None, **parts)

    def _vectors(self, vectors: np.ndarray) -> np.ndarray:
        return sample(vectors, self._origins(vectors.shape))

    def _from_map(self, map_size: tuple[int, ...]) -> np.ndarray:
        """The 3x3 matrix from a map's pixels to the window's."""
        to_source = crop_intrinsics(np.eye(3), Crop(0, 0, *map_size[:2]), self.source_size)
        return crop_intrinsics(to_source, self.window.crop, self.window.format.size)

    def _origins(self, map_size: tuple[int, ...]) -> np.ndarray:
        return cv2.transform(
            pixel_grid(*self.window.format.size), np.linalg.inv(self._from_map(map_size))[:2]
        )
