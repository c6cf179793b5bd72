"""Scenes with a known mistake of convention, and scenes that are merely bad."""

import re
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.annotators.mistakes.check import check_conventions
from worldreel.errors import InputError
from worldreel.scene.cameras import from_first_camera, pose_matrix


def _poses(change):
    return lambda scene, rng: replace(scene, camera_to_world=change(scene.camera_to_world, rng))


def _depth(change):
    return lambda scene, rng: replace(scene, depth=change(scene.depth, rng).astype(np.float32))


def _rolled(poses, roll):
    quaternions = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), roll, axis=1)
    return pose_matrix(Rotation.from_quat(quaternions).as_matrix(), poses[:, :3, 3])


def _travel(poses, factor):
    return pose_matrix(poses[:, :3, :3], factor * poses[:, :3, 3])


def _shaken(poses, rng, degrees, share):
    turns = Rotation.from_rotvec(rng.normal(0, degrees, (len(poses), 3)), degrees=True).as_matrix()
    reach = np.ptp(poses[:, :3, 3], axis=0).max()
    return poses @ pose_matrix(turns, rng.normal(0, share * reach, (len(poses), 3)))


def _normalised(scene, size):
    return replace(scene, intrinsics=np.diag([1 / size[1], 1 / size[0], 1]) @ scene.intrinsics)


def _halved(depth):
    size = depth.shape[2] // 2, depth.shape[1] // 2
    return np.stack([cv2.resize(one, size, interpolation=cv2.INTER_NEAREST_EXACT) for one in depth])


_OPENGL = np.diag([1, -1, -1, 1])
# Each by the words that declare it. Those that end with a map need a scene with depth.
POSE_MISTAKES = {
    "world-to-camera": _poses(lambda poses, _: np.linalg.inv(poses)),
    "opengl": _poses(lambda poses, _: poses @ _OPENGL),
    "world-to-camera,opengl": _poses(lambda poses, _: np.linalg.inv(poses @ _OPENGL)),
    "wxyz-read-as-xyzw": _poses(lambda poses, _: _rolled(poses, 1)),
    "xyzw-read-as-wxyz": _poses(lambda poses, _: _rolled(poses, -1)),
}
MAP_MISTAKES = {
    "depth-unit=0.001": _depth(lambda depth, _: 1000 * depth),
    "depth-unit=100": _poses(lambda poses, _: _travel(poses, 100)),
    "disparity": _depth(lambda depth, _: 1 / depth),
    "intrinsics=normalised": lambda scene, _: _normalised(scene, scene.size),
    "intrinsics=video": _depth(lambda depth, _: _halved(depth)),
    "transposed": _depth(lambda depth, _: depth.swapaxes(1, 2)),
}
POSE_FLAWS = {
    "exact": lambda scene, _: scene,
    "reversed path": _poses(lambda poses, _: from_first_camera(poses[::-1])),
    "still camera": _poses(lambda poses, _: poses[[0] * len(poses)]),
    "slightly shaken": _poses(lambda poses, rng: _shaken(poses, rng, 0.5, 0.02)),
    "badly shaken": _poses(lambda poses, rng: _shaken(poses, rng, 5, 0.2)),
    "shuffled path": _poses(lambda poses, rng: from_first_camera(rng.permutation(poses))),
    "long lens": lambda scene, _: replace(
        scene, intrinsics=scene.intrinsics * [[2, 1, 1], [1, 2, 1], [1, 1, 1]]
    ),
}
MAP_FLAWS = {
    "noisy depth": _depth(lambda depth, rng: depth * rng.lognormal(0, 0.25, depth.shape)),
    "very noisy depth": _depth(lambda depth, rng: depth * rng.lognormal(0, 1, depth.shape)),
    "flat depth": _depth(lambda depth, _: np.full_like(depth, np.nanmedian(depth))),
    "travels 5x too far": _poses(lambda poses, _: _travel(poses, 5)),
    "travels a tenth": _poses(lambda poses, _: _travel(poses, 0.1)),
}


def suggestion(pairs):
    """Return the words that the check asks for, or None if it lets the method pass."""
    try:
        check_conventions("ours", pairs)
    except InputError as error:
        return re.search(r"Add --conventions (\S+)", str(error))[1]
    return None
