"""How well a scene's cameras and depth predict the matches that are measured in its video."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worldreel.flow.measured import is_textured, measure_flow
from worldreel.media.format import Crop
from worldreel.scene import Scene
from worldreel.scene.cameras import centred_pinhole, crop_intrinsics, is_inside, is_valid_depth, pixel_grid
from worldreel.scene.cutting import covered_crop

_SAMPLES_PER_SIDE = 24
_MIN_MATCHES, _MAX_MATCHES = 24, 128
_GUESSED_FOCALS = (0.5, 0.7, 0.9, 1.2)  # Of the long side, for a scene without intrinsics.


@dataclass(frozen=True)
class FrameMatches:
    """Pixels of one frame, and where they are in a later one."""

    rows: tuple[int, int]  # Of the two frames in a scene.
    size: tuple[int, int]  # Of the frames in which they were measured.
    start: np.ndarray  # (M, 2)
    end: np.ndarray  # (M, 2)

    @cached_property
    def motion(self) -> float:
        """The median length of the matches, in pixels."""
        return float(np.median(np.linalg.norm(self.end - self.start, axis=1)))


def match_frames(first: np.ndarray, second: np.ndarray, rows: tuple[int, int]) -> FrameMatches | None:
    """Return evenly spread matches between two grey frames, or None if too few can be trusted."""
    size, step = (first.shape[0], first.shape[1]), max(1, min(first.shape) // _SAMPLES_PER_SIDE)
    measured, lattice = measure_flow(first, second, size), np.s_[step // 2 :: step, step // 2 :: step]
    chosen = (measured.trusted & is_textured(first))[lattice]
    start, flow = pixel_grid(*size)[lattice][chosen], measured.flow[lattice][chosen]
    if len(start) < _MIN_MATCHES:
        return None
    kept = np.linspace(0, len(start) - 1, min(len(start), _MAX_MATCHES)).round().astype(int)
    return FrameMatches(rows, size, start[kept], start[kept] + flow[kept])


def match_errors(
    scene: Scene, frame_size: tuple[int, int], matches: FrameMatches, depth_scales: np.ndarray
) -> np.ndarray:
    """Return the median error in pixels, with the depth multiplied by each of `depth_scales`.

    Without depth, each match takes the depth that suits it best, as long as it lies before the camera.
    """
    map_size, shown = scene.size or frame_size, covered_crop(scene.coverage, matches.size)
    from_maps = np.linalg.inv(crop_intrinsics(np.eye(3), shown, map_size))
    start, end, inverse_depth = matches.start, matches.end, None
    if scene.depth is not None:
        depth = _depth_at(scene.depth[matches.rows[0]], start, shown)
        if np.count_nonzero(known := is_valid_depth(depth)) >= _MIN_MATCHES:
            start, end, inverse_depth = start[known], end[known], 1 / np.outer(depth_scales, depth[known])
    first, second = scene.arrays["camera_to_world"][list(matches.rows)]
    if scene.intrinsics is None:
        lenses = [[centred_pinhole(focal * max(matches.size), matches.size)] * 2 for focal in _GUESSED_FOCALS]
    else:
        lenses = [list(from_maps @ scene.intrinsics[list(matches.rows)])]
    errors = [
        _median_error(start, end, inverse_depth, np.linalg.inv(second) @ first, *pair) for pair in lenses
    ]
    return np.broadcast_to(np.min(errors, axis=0), depth_scales.shape)


def _depth_at(depth: np.ndarray, pixels: np.ndarray, shown: Crop) -> np.ndarray:
    to_map = crop_intrinsics(np.eye(3), shown, (depth.shape[0], depth.shape[1]))
    places = (pixels @ to_map[:2, :2].T + to_map[:2, 2]).round().astype(int)
    values, inside = np.full(len(pixels), np.nan), is_inside(places, depth.shape)
    values[inside] = depth[places[inside, 1], places[inside, 0]]
    return values


def _median_error(
    start: np.ndarray,
    end: np.ndarray,
    inverse_depth: np.ndarray | None,
    motion: np.ndarray,
    first_lens: np.ndarray,
    second_lens: np.ndarray,
) -> np.ndarray:
    turn, shift = second_lens @ motion[:3, :3] @ np.linalg.pinv(first_lens), second_lens @ motion[:3, 3]
    rays = start @ turn[:, :2].T + turn[:, 2]
    with np.errstate(all="ignore"):
        if inverse_depth is None:
            miss, gain = end * rays[:, 2:] - rays[:, :2], shift[:2] - end * shift[2]
            inverse_depth = np.fmax((miss * gain).sum(axis=1) / (gain * gain).sum(axis=1), 0)
        x, y, z = (rays[:, axis] + inverse_depth * shift[axis] for axis in range(3))
        squares = (x / z - end[:, 0]) ** 2 + (y / z - end[:, 1]) ** 2
    squares = np.where((z > 0) & np.isfinite(squares), squares, np.inf)
    return np.sqrt(np.partition(squares, len(end) // 2, axis=-1)[..., len(end) // 2])
