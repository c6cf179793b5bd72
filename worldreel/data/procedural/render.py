"""Ray casting: one ray a pixel, so that colour and labels describe the very same surface point."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.data.procedural.texture import TEXELS_PER_METRE, surface_pattern
from worldreel.data.procedural.world import Body, World
from worldreel.data.sample import Sample
from worldreel.media.format import Format
from worldreel.plumbing.files import Arrays
from worldreel.scene import Scene
from worldreel.scene.cameras import back_project, centred_pinhole, pixel_grid, project, transform

VERSION = 1  # Raise it with any change to what a seed gives, since cached latents rest on it.
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_FACE_BRIGHTNESS = np.array([0.8, 1.0, 0.92], np.float32)


@dataclass(frozen=True)
class _View:
    """What each pixel sees at one moment."""

    depth: np.ndarray
    body: np.ndarray  # Index into the world's bodies.
    local: np.ndarray  # (3, H, W) position on that body's unit shape.


def procedural_sample(
    seed: int, format: Format, labelled: Sequence[int] | np.ndarray | None = None
) -> Sample:
    """Scene number `seed`, with exact labels on the `labelled` frames (by default on all)."""
    world = World.draw(seed)
    frames = np.arange(format.frames) if labelled is None else np.asarray(labelled)
    intrinsics = centred_pinhole(world.focal * np.sqrt(format.height * format.width), format.size)
    video = np.empty((format.frames, *format.size, 3), np.uint8)
    labels = []
    for frame in range(format.frames):
        view = _cast(world, frame / format.fps, intrinsics, format.size)
        video[frame] = _shade(world, view, intrinsics[0, 0])
        if frame in frames:
            labels.append(_label(world, view, intrinsics, frame / format.fps, (frame + 1) / format.fps))
    parts = {name: np.stack([label.pop(name) for label in labels]) for name in list(labels[0])}
    instances = parts.pop("instances")
    caption = world.caption((format.frames - 1) / format.fps)
    return Sample(scene_name(seed), video, format.fps, caption, Scene(frames, **parts), instances)


def scene_name(seed: int) -> str:
    return f"scene_{seed:06d}"


def _cast(world: World, time: float, intrinsics: np.ndarray, size: tuple[int, int]) -> _View:
    camera_to_world = world.camera_to_world(time)
    view = _View(
        np.full(size, np.inf, np.float32), np.zeros(size, np.uint8), np.empty((3, *size), np.float32)
    )
    for index, body in enumerate(world.bodies):
        to_world = body.to_world(time)
        rows, columns = _screen_bounds(transform(to_world, _CORNERS), intrinsics, camera_to_world, size)
        camera_to_body = np.linalg.inv(to_world) @ camera_to_world
        per_pixel = (camera_to_body[:3, :3] @ np.linalg.inv(intrinsics)).astype(np.float32)[..., None, None]
        x, y = (np.arange(span.start, span.stop, dtype=np.float32) for span in (columns, rows))
        rays = (per_pixel[:, 0] * x + per_pixel[:, 2]) + per_pixel[:, 1] * y[:, None]
        origin = camera_to_body[:3, 3].astype(np.float32)[:, None, None]
        depth = _first_hit(body, origin, rays)
        nearer = (depth > 0) & (depth < view.depth[rows, columns])
        np.copyto(view.depth[rows, columns], depth, where=nearer)
        np.copyto(view.body[rows, columns], np.uint8(index), where=nearer)
        np.copyto(view.local[:, rows, columns], origin + depth * rays, where=nearer)
    return view


def _screen_bounds(
    corners: np.ndarray, intrinsics: np.ndarray, camera_to_world: np.ndarray, size: tuple[int, int]
) -> tuple[slice, slice]:
    pixels, depth = project(corners, intrinsics, camera_to_world)
    if depth.min() <= 0:
        return slice(0, size[0]), slice(0, size[1])
    left, top = np.clip(np.floor(pixels.min(axis=0)), 0, size[::-1]).astype(int)
    right, bottom = np.clip(np.ceil(pixels.max(axis=0)) + 1, 0, size[::-1]).astype(int)
    return slice(top, bottom), slice(left, right)


@np.errstate(divide="ignore", invalid="ignore")
def _first_hit(body: Body, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Rays have unit camera z, so the distance along them is depth. A miss is NaN."""
    if body.shape == "ball":
        length = (rays * rays).sum(axis=0)
        closest = -(origin * rays).sum(axis=0) / length
        offset = origin + closest * rays
        return closest - np.sqrt((1 - (offset * offset).sum(axis=0)) / length)
    far_side = np.copysign(np.float32(1), rays)
    leave = ((far_side - origin) / rays).min(axis=0)
    if body.shape == "room":
        return leave
    enter = ((-far_side - origin) / rays).max(axis=0)
    return np.where(enter <= leave, enter, np.float32(np.nan))


def _shade(world: World, view: _View, focal: float) -> np.ndarray:
    """Colour depends on the surface point alone, which keeps brightness constant along the flow."""
    x, y, z = np.abs(view.local)
    faces_x, faces_y = (x >= y) & (x >= z), (y > x) & (y >= z)
    face = (2 - 2 * faces_x - faces_y).astype(np.uint8)
    scale = np.array([body.half_size * TEXELS_PER_METRE for body in world.bodies], np.float32)
    x, y, z = (view.local[axis] * scale[:, axis].take(view.body) for axis in range(3))
    surface = view.body * np.uint8(3) + face
    shifts = np.random.default_rng(world.seed).uniform(0, 512, (3 * len(scale), 2)).astype(np.float32)
    texel = cv2.merge([np.where(faces_x, z, x), np.where(faces_y, z, y)]) + shifts.take(surface, axis=0)
    # Depth changes fast where a surface is seen at a slant, and there a pixel covers more of it.
    slant = np.minimum(np.hypot(*np.gradient(view.depth)), view.depth * np.float32(4 / focal))
    footprint = np.maximum(view.depth / np.float32(focal), 0.6 * slant) * np.float32(TEXELS_PER_METRE)
    colours = (
        np.array([body.colour for body in world.bodies], np.float32)[:, None] * _FACE_BRIGHTNESS[:, None]
    )
    colours[0, 1] = 0.7 * colours[0, 1, ::-1]  # Floor and ceiling stand out from the walls.
    tint = colours.reshape(-1, 3).take(surface, axis=0)
    return cv2.multiply(surface_pattern(world.seed, texel, footprint), tint, scale=290, dtype=cv2.CV_8U)


def _label(world: World, view: _View, intrinsics: np.ndarray, time: float, next_time: float) -> Arrays:
    to_first_camera = np.linalg.inv(world.camera_to_world(0))
    camera, next_camera = (to_first_camera @ world.camera_to_world(moment) for moment in (time, next_time))
    points = back_project(view.depth, intrinsics, camera)
    scene_flow, instances = np.zeros_like(points), np.zeros_like(view.body)
    for index, body in enumerate(world.bodies):
        if body.moves and (covered := view.body == index).any():
            motion = to_first_camera @ (body.to_world(next_time) - body.to_world(time))
            scene_flow[covered] = transform(motion, np.ascontiguousarray(view.local[:, covered].T))
            instances[covered] = index
    return {
        "camera_to_world": camera,
        "intrinsics": intrinsics,
        "depth": view.depth,
        "points": points,
        "scene_flow": scene_flow,
        "optical_flow": project(points + scene_flow, intrinsics, next_camera)[0]
        - pixel_grid(*view.depth.shape),
        "dynamic_mask": instances > 0,
        "instances": instances,
    }
