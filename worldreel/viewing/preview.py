"""A video beside its depth, flow and dynamic mask."""

from collections.abc import Iterator

import cv2
import numpy as np

from worldreel.media.resize import resize_image
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth

_LEAST_HEIGHT = 192


def colour_depth(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """Bright is near, on a logarithmic scale. Unknown depth is black."""
    known = is_valid_depth(depth)
    level = np.log(far / np.where(known, depth, far)) / max(np.log(far / near), 1e-6)
    colours = cv2.applyColorMap((255 * level.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return colours[..., ::-1] * known[..., None]


def colour_flow(flow: np.ndarray, longest: float) -> np.ndarray:
    """Hue is direction and saturation is length."""
    length, degrees = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
    hsv = cv2.merge(
        [degrees, (length / max(longest, 1e-6)).clip(0, 1).astype(np.float32), np.ones_like(length)]
    )
    return np.multiply(255, cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).astype(np.uint8)


def scene_rows(scene: Scene, frames: int) -> np.ndarray:
    """For each video frame, the scene's row. Maps hold until the scene's next frame."""
    return np.maximum(np.searchsorted(scene.frames, np.arange(frames), side="right") - 1, 0)


def depth_range(depth: np.ndarray | None) -> tuple[float, float]:
    known = depth[is_valid_depth(depth)] if depth is not None else np.empty(0)
    near, far = np.percentile(known, [1, 99]) if known.size else (1, 1)
    return float(near), float(far)


def preview_frames(
    video: np.ndarray, scene: Scene, optical_flow: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Each kind of map has one colour scale for the whole clip."""
    zoom = max(1, _LEAST_HEIGHT // video.shape[1])
    size = video.shape[1] * zoom, video.shape[2] * zoom
    near, far = depth_range(scene.depth)
    longest = (
        0 if optical_flow is None else np.percentile(np.linalg.norm(optical_flow[:, ::4, ::4], axis=-1), 99)
    )
    for frame, row in enumerate(scene_rows(scene, len(video))):
        panels = [video[frame]]
        if scene.depth is not None:
            panels.append(colour_depth(scene.depth[row], near, far))
        if optical_flow is not None:
            panels.append(colour_flow(optical_flow[frame], float(longest)))
        if scene.dynamic_mask is not None:
            panels.append(np.repeat(scene.dynamic_mask[row, ..., None] * np.uint8(255), 3, axis=-1))
        yield np.hstack([resize_image(panel, size) for panel in panels])
