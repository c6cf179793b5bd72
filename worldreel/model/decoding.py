"""From the networks' outputs to a scene and to optical flow."""

from dataclasses import replace

import numpy as np

from worldreel.model.camera import decode_cameras
from worldreel.model.dpt import Geometry
from worldreel.scene import GEOMETRY_STRIDE, Scene
from worldreel.scene.cameras import back_project, pixel_grid, project


def to_scene(geometry: Geometry, static: bool = False) -> Scene:
    """Of one clip, without the batch axis."""
    poses, intrinsics = decode_cameras(geometry.cameras.double(), geometry.depth.shape[1:])
    scene = Scene(
        frames=GEOMETRY_STRIDE * np.arange(len(poses)),
        camera_to_world=poses.numpy(),
        depth=geometry.depth.numpy(),
        intrinsics=intrinsics.numpy(),
    )
    if static:
        return scene
    return replace(
        scene,
        points=geometry.points.permute(0, 2, 3, 1).contiguous().numpy(),
        scene_flow=geometry.scene_flow.permute(0, 2, 3, 1).contiguous().numpy(),
        dynamic_mask=(geometry.mask_logits > 0).numpy(),
    )


def flow_in_pixels(normalised: np.ndarray, scene: Scene) -> tuple[np.ndarray, Scene]:
    """The flow of all frames, and the scene with its share of it.

    The latent holds flow only up to a factor. It gets the typical length of the flow that the scene implies.
    """
    parts = scene.arrays
    depth, intrinsics, poses = parts["depth"], parts["intrinsics"], parts["camera_to_world"]
    implied = []
    for row in range(len(depth) - 1):
        moved = (
            back_project(depth[row], intrinsics[row], poses[row]) + GEOMETRY_STRIDE * parts["scene_flow"][row]
        )
        pixels, _ = project(moved, intrinsics[row + 1], poses[row + 1])
        implied.append(
            np.median(np.linalg.norm(pixels - pixel_grid(*depth.shape[1:]), axis=-1)) / GEOMETRY_STRIDE
        )
    lengths = np.median(
        np.linalg.norm(normalised[scene.frames[:-1] + GEOMETRY_STRIDE // 2], axis=-1), axis=(1, 2)
    )
    flow = normalised * np.float32(np.sum(implied) / max(lengths.sum(), 1e-3))
    return flow, replace(scene, optical_flow=flow[scene.frames])
