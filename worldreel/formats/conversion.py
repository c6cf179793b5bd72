"""The one place where stored geometry is brought into the conventions of a `Scene`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions, parse_size
from worldreel.formats.cropping import centre_coverage, locate_maps
from worldreel.formats.stored import Size, StoredGeometry
from worldreel.formats.timing import rows_and_frames
from worldreel.media.format import Crop, Format
from worldreel.plumbing.files import Arrays
from worldreel.scene import Scene
from worldreel.scene.cameras import crop_intrinsics, is_valid_depth, pinhole, pose_matrix
from worldreel.scene.cutting import covered_crop, slice_maps

_OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
_MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
_NOMINAL_WIDTH = 10_000  # Pixels of an image whose size is unknown; enough to hide any rounding.
# How far the four numbers of a misread quaternion must be rolled.
_ROLLS = {"wxyz-read-as-xyzw": -1, "xyzw-read-as-wxyz": 1}


def to_scene(
    stored: StoredGeometry,
    clip: Format | None = None,
    conventions: Conventions = UNDECLARED,
    frames: Sequence[int] | np.ndarray | None = None,
) -> Scene:
    """Return the scene of a video of format `clip`, on `frames` or on all the frames that it has."""
    rows, numbers = rows_and_frames(stored, clip, conventions)
    if clip and numbers[-1] >= clip.frames:
        raise InputError(
            f"{stored.source}: describes frame {numbers[-1]}, past its video's last; the video has "
            f"{clip.frames} frames, so it was made from another video"
        )
    if frames is not None:
        if len(missing := np.setdiff1d(frames, numbers)):
            raise InputError(f"{stored.source}: lacks frame {missing[0]}; give geometry for the whole clip")
        rows, numbers = rows[np.searchsorted(numbers, frames)], np.asarray(frames)
    return convert_rows(stored, rows, numbers, clip.size if clip else None, conventions)


def convert_rows(
    stored: StoredGeometry,
    rows: np.ndarray,
    frames: np.ndarray,
    frame_size: Size | None,
    conventions: Conventions,
) -> Scene:
    """Return some rising rows as the scene of the given video frames."""
    meant = conventions.over(stored.usual)
    if frame_size is None and meant.frame_size:
        frame_size = parse_size(meant.frame_size)
    scene = _checked(stored, rows, frames, meant)
    if scene.camera_to_world is not None:
        scene = replace(scene, camera_to_world=_camera_to_world(scene.camera_to_world, stored, meant))
    if scene.depth is not None:
        scene = replace(scene, depth=_depth(scene.depth, meant))
    shown = None
    if scene.size and frame_size and meant.covers == "centre-crop":
        scene = replace(scene, coverage=centre_coverage(frame_size, scene.size))
    elif scene.size and frame_size and not meant.covers and scene.coverage is None and stored.preprocessing:
        coverage, shown = locate_maps(stored.preprocessing, frame_size, scene.size, scene.intrinsics)
        scene = replace(scene, coverage=coverage)
    if scene.intrinsics is not None:
        scene = replace(scene, intrinsics=_intrinsics(stored.source, scene, frame_size, meant))
    return scene if shown is None else slice_maps(scene, shown)


def _checked(stored: StoredGeometry, rows: np.ndarray, frames: np.ndarray, meant: Conventions) -> Scene:
    arrays: Arrays = dict(stored.read_maps(rows))
    if meant.layout == "transposed":
        arrays = {name: np.ascontiguousarray(maps.swapaxes(1, 2)) for name, maps in arrays.items()}
    if stored.poses is not None:
        arrays["camera_to_world"] = _in_right_handed_world(stored, meant)[rows]
    if stored.intrinsics is not None:
        arrays["intrinsics"] = stored.intrinsics[rows]
    if stored.coverage is not None and meant.covers is None:
        arrays["coverage"] = stored.coverage
    if stored.lines is None:
        return Scene.checked(stored.source, arrays | {"frames": frames})
    try:
        return replace(Scene.checked(stored.source, arrays | {"frames": stored.lines[rows]}), frames=frames)
    except InputError as error:  # Its frame numbers are the file's line numbers.
        message = str(error).replace(f"{stored.source}: frame ", f"{stored.source}: line ", 1)
        raise InputError(message) from error


def _in_right_handed_world(stored: StoredGeometry, meant: Conventions) -> np.ndarray:
    """Mirror a left-handed world, which changes no pose relative to another."""
    assert stored.poses is not None
    with np.errstate(all="ignore"):
        if not (stored.may_be_mirrored and np.mean(np.linalg.det(stored.poses[:, :3, :3]) < 0) > 0.5):
            return stored.poses
        return stored.poses @ _MIRROR if meant.direction == "world-to-camera" else _MIRROR @ stored.poses


def _camera_to_world(poses: np.ndarray, stored: StoredGeometry, meant: Conventions) -> np.ndarray:
    misreading = f"{meant.quaternions}-read-as-{stored.usual.quaternions}"
    if roll := _ROLLS.get(misreading) or _ROLLS.get(meant.quaternions or ""):
        quaternions = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), roll, axis=1)
        poses = pose_matrix(Rotation.from_quat(quaternions).as_matrix(), poses[:, :3, 3])
    if meant.direction == "world-to-camera":
        poses = np.linalg.inv(poses)
    return poses @ _OPENGL_TO_OPENCV if meant.axes == "opengl" else poses


def _depth(depth: np.ndarray, meant: Conventions) -> np.ndarray:
    with np.errstate(all="ignore"):
        if meant.depth == "disparity":
            depth = np.where(is_valid_depth(depth), 1 / depth, np.float32(np.nan))
        return depth if meant.depth_unit is None else depth * np.float32(meant.depth_unit)


def _intrinsics(source: str, scene: Scene, frame_size: Size | None, meant: Conventions) -> np.ndarray:
    """Return the intrinsics in pixels of the maps or, for a scene without maps, of the video."""
    intrinsics, size = scene.arrays["intrinsics"], scene.size or frame_size
    if size is None or meant.intrinsics in (None, "maps"):
        return intrinsics
    if meant.intrinsics == "normalised" and scene.size:
        return np.diag([size[1], size[0], 1]) @ intrinsics
    image = frame_size
    if meant.intrinsics == "normalised":  # Pixels are square, so the focal lengths give the image's shape.
        aspect = np.clip(abs(intrinsics[0, 0, 0] / intrinsics[0, 1, 1]), 0.1, 10)
        image = round(_NOMINAL_WIDTH * aspect), _NOMINAL_WIDTH
        intrinsics = pinhole(image[1], image[0], -0.5, -0.5) @ intrinsics
    elif meant.intrinsics != "video":
        image = parse_size(str(meant.intrinsics))
    if image is None:
        raise InputError(f"{source}: there is no video here; declare its size, as intrinsics=480x720")
    if scene.size or meant.covers == "whole-frame":
        return crop_intrinsics(intrinsics, covered_crop(scene.coverage, image), size)
    # A video of another shape than the camera's images is taken for their centre, as models crop.
    return crop_intrinsics(intrinsics, Crop.centred(image, size), size)
