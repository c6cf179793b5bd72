"""Cutting a scene to a part of its video. Maps are sliced at whole pixels, and never resampled."""

from dataclasses import replace

import numpy as np

from worldreel.errors import InputError
from worldreel.media.format import Crop, Window
from worldreel.scene import MAP_CHANNELS, Scene
from worldreel.scene.cameras import crop_intrinsics, from_first_camera, transform

# A box is top, left, bottom, right, as fractions of an image.
_WHOLE = np.array([0.0, 0.0, 1.0, 1.0])


def covered_crop(coverage: np.ndarray | None, size: tuple[int, ...]) -> Crop:
    """Return the pixels that a scene's `coverage` names in a frame of (height, width) `size`."""
    top, left, bottom, right = (_box(coverage) * np.tile(size[:2], 2)).round().astype(int).tolist()
    top, left = min(top, size[0] - 1), min(left, size[1] - 1)
    return Crop(top, left, max(bottom - top, 1), max(right - left, 1))


def coverage_of(crop: Crop, size: tuple[int, ...]) -> np.ndarray | None:
    """Return the coverage of maps that show `crop` of a frame of (height, width) `size`."""
    corners = crop.top, crop.left, crop.top + crop.height, crop.left + crop.width
    return _coverage(np.array(corners) / np.tile(size[:2], 2))


def cut_to_window(scene: Scene, window: Window, frame_size: tuple[int, int]) -> Scene | None:
    """Return the scene of the clip that `window` cuts out of a video with frames of `frame_size`.

    Frames that the scene lacks are left out. The result is None if it lacks them all.
    """
    sources = np.array(window.source_frames)
    if not len(kept := np.flatnonzero(np.isin(sources, scene.frames))):
        return None
    scene = replace(scene.on_frames(sources[kept]), frames=kept)
    if window.step != 1:  # Flow leads to the next stored frame, which the window may skip.
        scene = replace(scene, scene_flow=None, optical_flow=None)
    if scene.size is None:
        if scene.intrinsics is None:
            return scene
        return replace(scene, intrinsics=crop_intrinsics(scene.intrinsics, window.crop, window.format.size))
    shown = _box(coverage_of(window.crop, frame_size))
    part = _overlap(_box(scene.coverage), shown)
    return replace(_sliced(scene, part), coverage=_coverage(_within(part, shown)))


def on_common_part(first: Scene, second: Scene) -> tuple[Scene, Scene]:
    """Return two scenes of one video, each cut to the part of the frame that the maps of both cover."""
    if first.size is None or second.size is None:
        return first, second
    part = _overlap(_box(first.coverage), _box(second.coverage))
    return _sliced(first, part), _sliced(second, part)


def slice_maps(scene: Scene, crop: Crop) -> Scene:
    """Return the scene with only `crop` of its maps. The caller sets the coverage."""
    parts = {
        name: np.ascontiguousarray(array[:, *crop.slices])
        for name, array in scene.arrays.items()
        if name in MAP_CHANNELS
    }
    if scene.intrinsics is not None:
        parts["intrinsics"] = crop_intrinsics(scene.intrinsics, crop, (crop.height, crop.width))
    return replace(scene, **parts)


def in_first_camera(scene: Scene) -> Scene:
    """Return the same scene in a world whose axes are its first camera's."""
    if scene.camera_to_world is None:
        return scene
    move = np.linalg.inv(scene.camera_to_world[0])
    return replace(
        scene,
        camera_to_world=from_first_camera(scene.camera_to_world),
        points=None if scene.points is None else transform(move, scene.points),
        scene_flow=None if scene.scene_flow is None else transform(move[:3, :3], scene.scene_flow),
    )


def _box(coverage: np.ndarray | None) -> np.ndarray:
    return _WHOLE if coverage is None else coverage


def _coverage(box: np.ndarray) -> np.ndarray | None:
    return None if np.allclose(box, _WHOLE) else box.clip(0, 1)


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    start, stop = np.maximum(first[:2], second[:2]), np.minimum(first[2:], second[2:])
    if (stop <= start).any():
        raise InputError(
            f"the parts {first.round(3).tolist()} and {second.round(3).tolist()} of the frame do not "
            "overlap; check the scene's `coverage`"
        )
    return np.concatenate([start, stop])


def _within(part: np.ndarray, outer: np.ndarray) -> np.ndarray:
    return (part - np.tile(outer[:2], 2)) / np.tile(outer[2:] - outer[:2], 2)


def _sliced(scene: Scene, part: np.ndarray) -> Scene:
    assert scene.size is not None
    crop = covered_crop(_within(part, _box(scene.coverage)), scene.size)
    return replace(slice_maps(scene, crop), coverage=_coverage(part))
