"""Depth and the dynamic mask of one view, from dense flow to a few others and their known cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow
from worldreel.scene.cameras import is_inside, pixel_grid, sample

_PARALLAXES = (0.02, 0.06)  # Sought on each side of a view, as shares of the short side.
_GAPS = (4, 8)  # Frames, sought instead if the camera does not travel.
_MIN_PARTNERS = 3
_MIN_POINTS = 3
_MIN_OVERLAP = 0.5
_MIN_PARALLAX = 2.0  # Pixels. Flow is good to a few tenths, so less would not fix a depth.
_MIN_CORRELATION = 0.6
_MIN_CONTRAST = 1.5  # Grey levels.
_PATCH = (7, 7)


@dataclass(frozen=True)
class PosedViews:
    """The frames of one segment, with their cameras and the static points."""

    images: Sequence[np.ndarray]
    intrinsics: np.ndarray  # (N, 3, 3)
    camera_to_world: np.ndarray  # (N, 4, 4)
    points: np.ndarray  # (P, 4) homogeneous static points
    visible: np.ndarray  # (P, N)
    tolerance: float  # Pixels by which flow may miss what the geometry predicts.
    has_parallax: bool

    def projection(self, view: int) -> np.ndarray:
        """From homogeneous world points to (x, y, 1, inverse depth), up to scale."""
        lens = np.eye(4)
        lens[:3, :3] = self.intrinsics[view]
        return lens @ np.linalg.inv(self.camera_to_world[view])


@dataclass(frozen=True)
class _Match:
    """Where another view shows each pixel, as a constraint: `miss` = `gain` x inverse depth if static."""

    miss: np.ndarray  # (2, H, W) pixels
    gain: np.ndarray  # (2, H, W)
    inside: np.ndarray  # The pixel should be in that view.
    alike: np.ndarray  # It is, and it looks the same there.

    def agrees(self, inverse_depth: np.ndarray, tolerance: float) -> np.ndarray:
        return self.alike & (_dot(left := self.miss - self.gain * inverse_depth, left) < tolerance**2)


def depth_and_mask(views: PosedViews, view: int) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) depth, NaN where it is not observed, and (H, W) true where the scene moves."""
    image = views.images[view]
    sparse = views.points[views.visible[:, view]] @ views.projection(view).T
    if len(sparse) < _MIN_POINTS:
        return np.full(image.shape, np.nan, np.float32), np.zeros(image.shape, bool)
    sparse /= sparse[:, 2:3]
    plane = np.linalg.lstsq(sparse[:, :3], np.minimum(sparse[:, 3], 4 * np.median(sparse[:, 3])))[0]
    matches = [_match(views, view, other, plane) for other in _partners(views, view)]
    if views.has_parallax:
        # One view can be explained by a false depth, if the object moves along the camera's path.
        needed = min(2, len(matches))
        agreeing = _consensus(matches, views.tolerance)
    else:
        needed = 1
        agreeing = np.array([match.agrees(np.zeros(1, np.float32), views.tolerance) for match in matches])
    static = agreeing.sum(axis=0) >= needed
    testable = (sum(match.inside.astype(np.uint8) for match in matches) >= needed) & _is_textured(image)
    moving = _blobs(testable & ~static)
    inverse_depth, precision = _fit(matches, agreeing)
    observed = static & ~moving & (inverse_depth * np.sqrt(precision) > _MIN_PARALLAX)
    return 1 / np.where(observed, inverse_depth, np.float32(np.nan)), moving


def _partners(views: PosedViews, view: int) -> list[int]:
    """On each side, the nearest views that reach each of the parallaxes; more where there is one side."""
    partners: list[int] = []
    spares: dict[int, float] = {}
    for side in range(view - 1, -1, -1), range(view + 1, len(views.images)):
        parallax = _overlapping(views, view, side)
        if not views.has_parallax:
            parallax = {other: abs(other - view) for other in parallax}
        for sought in _PARALLAXES if views.has_parallax else _GAPS:
            if parallax:
                enough = (other for other in parallax if parallax[other] >= sought)
                partners.append(next(enough, max(parallax, key=parallax.__getitem__)))
                del parallax[partners[-1]]
        spares |= parallax
    nearest = sorted(spares, key=lambda other: abs(spares[other] - _PARALLAXES[0]))
    return partners + nearest[: max(0, _MIN_PARTNERS - len(partners))]


def _overlapping(views: PosedViews, view: int, others: range) -> dict[int, float]:
    """The median parallax to each of `others`, until there is enough, or too little of the same scene."""
    size, points = views.images[view].shape, views.points[views.visible[:, view]]
    directions = points - points[:, 3:] * views.camera_to_world[view, :, 3]
    parallax: dict[int, float] = {}
    for other in others:
        seen = np.array([points, directions]) @ views.projection(other).T
        pixels, at_infinity = seen[..., :2] / np.maximum(seen[..., 2:3], 1e-6)
        if parallax and is_inside(pixels, size).mean() < _MIN_OVERLAP:
            break
        parallax[other] = np.median(np.linalg.norm(pixels - at_infinity, axis=1)) / min(size)
        if len(parallax) > max(_GAPS) and (parallax[other] > max(_PARALLAXES) or not views.has_parallax):
            break
    return parallax


def _match(views: PosedViews, view: int, other: int, plane: np.ndarray) -> _Match:
    """Flow is measured after warping by the scene's main plane, which leaves it small and undistorted."""
    image, grid = views.images[view], pixel_grid(*views.images[view].shape)
    relative = views.projection(other) @ np.linalg.inv(views.projection(view))
    turn, shift = relative[:3, :3], relative[:3, 3]
    homography = turn + np.outer(shift, plane)
    expected = cv2.perspectiveTransform(grid, homography)
    inside = is_inside(expected, image.shape)
    warped = np.where(inside, sample(views.images[other], expected), image)
    target = cv2.perspectiveTransform(grid + dis_flow(image, warped, fine=True), homography)
    inside &= is_inside(target, image.shape)
    alike = inside & (_correlation(image, sample(views.images[other], target)) > _MIN_CORRELATION)
    rays = np.moveaxis(cv2.transform(grid, turn), 2, 0)
    found, offset = np.moveaxis(target, 2, 0), shift.astype(np.float32)[:, None, None]
    forward = np.maximum(rays[2], 1e-2)
    miss, gain = found - rays[:2] / forward, (offset[:2] - found * offset[2]) / forward
    return _Match(np.ascontiguousarray(miss), np.ascontiguousarray(gain), inside, alike)


def _consensus(matches: list[_Match], tolerance: float) -> np.ndarray:
    """(K, H, W): at each pixel, the largest set of matches that one match's depth explains."""
    best = np.zeros((len(matches), *matches[0].alike.shape), bool)
    for proposer in matches:
        inverse_depth = _fit([proposer], proposer.alike[None])[0]
        agreeing = np.array([match.agrees(inverse_depth, tolerance) for match in matches])
        np.copyto(
            best, agreeing, where=agreeing.sum(axis=0, dtype=np.uint8) > best.sum(axis=0, dtype=np.uint8)
        )
    return best


def _fit(matches: list[_Match], chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares inverse depth of the chosen matches, and its precision."""
    pull, precision = np.zeros((2, *chosen.shape[1:]), np.float32)
    for match, use in zip(matches, chosen, strict=True):
        pull += use * _dot(match.gain, match.miss)
        precision += use * _dot(match.gain, match.gain)
    return np.maximum(pull, 0) / (precision + 1e-12), precision


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1]


def _covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.astype(np.float32), second.astype(np.float32)
    return cv2.blur(a * b, _PATCH) - cv2.blur(a, _PATCH) * cv2.blur(b, _PATCH)


def _correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return 2 * _covariance(first, second) / (_covariance(first, first) + _covariance(second, second) + 0.5)


def _is_textured(image: np.ndarray) -> np.ndarray:
    return _covariance(image, image) > _MIN_CONTRAST**2


def _blobs(mask: np.ndarray) -> np.ndarray:
    """A majority vote, which fills objects in and drops the thin rims that occlusion leaves."""
    return cv2.medianBlur(mask.astype(np.uint8), min(mask.shape) // 24 * 2 + 1) > 0
