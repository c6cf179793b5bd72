"""What a training sample needs, and other tools' geometry lacks: whole frames, and a mask of what moves."""

from dataclasses import replace

import cv2
import numpy as np

from worldreel.flow.dis import to_grey, working_size
from worldreel.flow.measured import measure_flow
from worldreel.scene import MAP_CHANNELS, Scene
from worldreel.scene.cameras import back_project, pinhole, pixel_grid, project

_MOVING = 0.01  # Of the short side: flow beyond the camera's that marks a pixel as moving.


def on_whole_frames(scene: Scene) -> Scene:
    """Pad maps that cover part of the frame. Depth is unknown there."""
    if scene.coverage is None or scene.size is None:
        return scene
    start, stop = scene.coverage[:2], scene.coverage[2:]
    before, after = (np.round(gap * scene.size / (stop - start)).astype(int) for gap in (start, 1 - stop))
    margins = [(0, 0), *zip(before, after, strict=True), (0, 0)]
    parts = {
        name: np.pad(maps, margins[: maps.ndim])
        for name, maps in scene.arrays.items()
        if name in MAP_CHANNELS
    }
    if scene.intrinsics is not None:
        parts["intrinsics"] = pinhole(1, 1, before[1], before[0]) @ scene.intrinsics
    return replace(scene, coverage=None, **parts)


def with_motion_mask(scene: Scene, video: np.ndarray) -> Scene:
    """Mark as moving what the depth and cameras of every frame do not explain of the flow."""
    depth, intrinsics, poses = (scene.arrays[name] for name in ("depth", "intrinsics", "camera_to_world"))
    size, masks = video.shape[1:3], []
    greys = [to_grey(frame, working_size(size)) for frame in video]
    for frame in range(len(video)):
        other = frame + 1 if frame + 1 < len(video) else max(frame - 1, 0)
        measured = measure_flow(greys[frame], greys[other], size)
        pixels, _ = project(
            back_project(depth[frame], intrinsics[frame], poses[frame]), intrinsics[other], poses[other]
        )
        miss = np.linalg.norm(pixels - pixel_grid(*size) - measured.flow, axis=-1)
        masks.append(cv2.medianBlur((measured.trusted & (miss > _MOVING * min(size))).view(np.uint8), 5) > 0)
    return replace(scene, dynamic_mask=np.stack(masks))
