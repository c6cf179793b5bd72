"""COLMAP's sparse models, as text or binary. Only the cameras are read."""

import mmap
import os
import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.lenses import Lens, with_lenses
from worldreel.formats.stored import WORLD_TO_CAMERA, StoredGeometry, image_numbers, natural_order
from worldreel.formats.tables import parse_numbers
from worldreel.formats.trajectories import with_quaternions
from worldreel.plumbing.text import numbered_lines

# In the order of their ids: how many focal lengths each model has, and how many parameters in all.
_MODELS = {
    "SIMPLE_PINHOLE": (1, 3),
    "PINHOLE": (2, 4),
    "SIMPLE_RADIAL": (1, 4),
    "RADIAL": (1, 5),
    "OPENCV": (2, 8),
    "OPENCV_FISHEYE": (2, 8),
    "FULL_OPENCV": (2, 12),
    "FOV": (2, 5),
    "SIMPLE_RADIAL_FISHEYE": (1, 4),
    "RADIAL_FISHEYE": (1, 5),
    "THIN_PRISM_FISHEYE": (2, 12),
    "RAD_TAN_THIN_PRISM_FISHEYE": (2, 16),
    "SIMPLE_DIVISION": (1, 4),
    "DIVISION": (2, 5),
    "SIMPLE_FISHEYE": (1, 3),
    "FISHEYE": (2, 4),
    "EUCM": (2, 6),
}
_POINT_BYTES = 24
_UNDISTORT = "convert the model with `colmap image_undistorter`"


class _RegisteredImage(NamedTuple):
    name: str
    pose: list[float]  # qw qx qy qz tx ty tz
    camera: int


def open_colmap(images_file: Path) -> StoredGeometry:
    cameras_file = images_file.with_stem("cameras")
    if images_file.suffix == ".bin":
        lenses, images = _unpack(cameras_file, _binary_cameras), _unpack(images_file, _binary_images)
    else:
        lenses, images = _text_cameras(cameras_file), _text_images(images_file)
    if not images:
        raise InputError(f"{images_file}: holds no registered images")
    images.sort(key=lambda image: natural_order(image.name))
    if orphan := next((image for image in images if image.camera not in lenses), None):
        raise InputError(f"{cameras_file}: lacks camera {orphan.camera}, which took {orphan.name}")
    folder = images_file.parent
    is_split = folder.name == "0" and folder.with_name("1").is_dir()
    stored = StoredGeometry(
        str(folder),
        "COLMAP",
        WORLD_TO_CAMERA,
        len(images),
        numbers=image_numbers([image.name for image in images]),
        files=[cameras_file, images_file],
        remarks=["COLMAP made several models, and only model 0 is read"] if is_split else [],
    )
    table = np.array([image.pose for image in images])
    stored = with_quaternions(stored, table[:, 4:], table[:, :4], "wxyz")
    return with_lenses(stored, [lenses[image.camera] for image in images])


def _lens(source: str, model: str, width: float, height: float, parameters: list[float]) -> Lens:
    if model not in _MODELS:
        raise InputError(f"{source}: the camera model {model} is not known here; {_UNDISTORT}")
    focals, count = _MODELS[model]
    if len(parameters) != count:
        raise InputError(f"{source}: {model} has {count} parameters, not {len(parameters)}")
    cx, cy, *distortion = parameters[focals:]
    return Lens(model, height, width, parameters[0], parameters[focals - 1], cx, cy, any(distortion))


def _text_cameras(path: Path) -> dict[int, Lens]:
    lenses = {}
    for number, line in numbered_lines(path):
        source, fields = f"{path}: line {number}", line.split()
        if len(fields) < 4:
            raise InputError(f"{source}: expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS, separated by spaces")
        camera, width, height, *parameters = parse_numbers(source, [fields[0], *fields[2:]])
        lenses[int(camera)] = _lens(source, fields[1], width, height, parameters)
    return lenses


def _text_images(path: Path) -> list[_RegisteredImage]:
    """A line of points follows each image's line. It may be empty, or left out."""
    images, follows_image = [], False
    for number, line in numbered_lines(path):
        source, fields = f"{path}: line {number}", line.split()
        if follows_image and len(fields) % 3 == 0 and re.fullmatch(r"(-?\d+){2}", fields[2] + fields[-1]):
            follows_image = False
            continue
        if len(fields) < 10:
            raise InputError(f"{source}: expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, with spaces")
        _, *pose, camera = parse_numbers(source, fields[:9])
        images.append(_RegisteredImage(" ".join(fields[9:]), pose, int(camera)))
        follows_image = True
    return images


def _unpack[T](path: Path, read: Callable[[Path, mmap.mmap], T]) -> T:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            records = read(path, content)
            if content.tell() != len(content):
                raise ValueError("bytes are left over")
            return records
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (struct.error, ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a whole COLMAP file ({error}); copy or export it again") from error


def _next(content: mmap.mmap, layout: str) -> tuple:
    return struct.unpack(layout, content.read(struct.calcsize(layout)))


def _binary_cameras(path: Path, content: mmap.mmap) -> dict[int, Lens]:
    lenses, names = {}, dict(enumerate(_MODELS))
    for _ in range(*_next(content, "<Q")):
        camera, model_id, width, height = _next(content, "<IiQQ")
        model = names.get(model_id, f"number {model_id}")
        parameters = _next(content, f"<{_MODELS.get(model, (0, 0))[1]}d")
        lenses[camera] = _lens(str(path), model, width, height, list(parameters))
    return lenses


def _binary_images(path: Path, content: mmap.mmap) -> list[_RegisteredImage]:
    images = []
    for _ in range(*_next(content, "<Q")):
        _, *pose, camera = _next(content, "<I7dI")
        name = b"".join(iter(lambda: _next(content, "c")[0], b"\0"))
        images.append(_RegisteredImage(os.fsdecode(name), pose, camera))
        content.seek(_POINT_BYTES * _next(content, "<Q")[0], os.SEEK_CUR)
    return images
