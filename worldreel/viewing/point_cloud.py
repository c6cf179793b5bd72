"""A scene as a moving point cloud with its cameras, in Rerun."""

from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.reading import read_scene
from worldreel.formats.videos import geometry_beside, open_video
from worldreel.media.resize import resize_image
from worldreel.plumbing.extras import require_extra
from worldreel.plumbing.ledger import Ledger
from worldreel.scene.cameras import back_project, is_valid_depth
from worldreel.scene.cutting import covered_crop

_MOST_POINTS = 100_000  # A frame.


def write_recording(video: Path, recording: Path, conventions: Conventions = UNDECLARED) -> None:
    """From a video and the scene file beside it. `rerun RECORDING` opens the result."""
    require_extra("view", "viewing")
    import rerun as rr

    clip, source = open_video(video), geometry_beside(video)
    if source is None:
        raise InputError(f"{video}: has no geometry of its name beside it, such as {clip.name}.npz")
    scene = read_scene(source, clip.stored, conventions)
    shown = covered_crop(scene.coverage, clip.stored.size).slices
    if scene.depth is None or scene.intrinsics is None or scene.camera_to_world is None:
        raise InputError(f"{source}: a point cloud needs `depth`, `intrinsics` and `camera_to_world`")
    height, width = scene.depth.shape[1:]
    step = int(np.ceil(np.sqrt(height * width / _MOST_POINTS)))
    rows = {int(frame): row for row, frame in enumerate(scene.frames)}
    with Ledger(recording.parent).writing(recording.name) as partial:
        stream = rr.RecordingStream("worldreel")
        stream.save(partial)
        stream.log("world", rr.ViewCoordinates.RDF, static=True)
        stream.log("world/path", rr.LineStrips3D([scene.camera_to_world[:, :3, 3]]), static=True)
        for frame, image in enumerate(clip.frames()):
            if (row := rows.get(frame)) is None:
                continue
            pose, intrinsics, colours = (
                scene.camera_to_world[row],
                scene.intrinsics[row],
                resize_image(image[shown], (height, width)),
            )
            points = back_project(scene.depth[row], intrinsics, pose)[::step, ::step]
            known = is_valid_depth(scene.depth[row])[::step, ::step]
            stream.set_time("time", duration=frame / clip.format.fps)
            stream.log("world/points", rr.Points3D(points[known], colors=colours[::step, ::step][known]))
            stream.log("world/camera", rr.Transform3D(translation=pose[:3, 3], mat3x3=pose[:3, :3]))
            stream.log(
                "world/camera/image",
                rr.Pinhole(image_from_camera=intrinsics, width=width, height=height),
                rr.Image(colours),
            )
        stream.disconnect()
