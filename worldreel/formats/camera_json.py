"""Cameras in JSON: the `transforms.json` of nerfstudio and DL3DV, and ReCamMaster's file."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from worldreel.errors import InputError
from worldreel.formats.lenses import Lens, with_lenses
from worldreel.formats.map_files import read_depth, stack_maps
from worldreel.formats.stored import SCENE_CONVENTIONS, StoredGeometry, image_numbers, natural_order
from worldreel.formats.tables import parse_numbers
from worldreel.plumbing.text import read_text

_Row = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
# Unreal's camera has x forward, y right and z up. These columns are OpenCV's axes in those.
_UNREAL_TO_OPENCV = np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_CENTIMETRE = 0.01


class _NerfstudioFrame(BaseModel):
    file_path: str
    transform_matrix: Annotated[list[_Row], Field(min_length=3, max_length=4)]
    depth_file_path: str | None = None
    camera_model: str = "OPENCV"
    h: FiniteFloat | None = None
    w: FiniteFloat | None = None
    fl_x: FiniteFloat | None = None
    fl_y: FiniteFloat | None = None
    cx: FiniteFloat | None = None
    cy: FiniteFloat | None = None
    k1: float = 0
    k2: float = 0
    p1: float = 0
    p2: float = 0

    @property
    def lens(self) -> Lens | None:
        if self.h is None or self.w is None or self.fl_x is None:
            return None
        cx, cy = (self.w / 2 if self.cx is None else self.cx), (self.h / 2 if self.cy is None else self.cy)
        is_distorted = any((self.k1, self.k2, self.p1, self.p2))
        return Lens(
            self.camera_model, self.h, self.w, self.fl_x, self.fl_y or self.fl_x, cx, cy, is_distorted
        )


def open_json(path: Path, camera: str | None) -> StoredGeometry:
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    if isinstance(content, dict) and isinstance(content.get("frames"), list) and content["frames"]:
        return _nerfstudio(path, content)
    if isinstance(content, dict) and isinstance(content.get("frame0"), dict):
        return _recammaster(path, content, camera)
    raise InputError(f"{path}: holds no cameras; expected nerfstudio's `frames` or ReCamMaster's `frame0`")


def _nerfstudio(path: Path, content: dict[str, Any]) -> StoredGeometry:
    frames = []
    for index, entry in enumerate(content["frames"]):
        try:  # What all frames share stands at the top of the file.
            frames.append(
                _NerfstudioFrame.model_validate(content | entry if isinstance(entry, dict) else entry)
            )
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, ("frames", index, *fault["loc"])))
            raise InputError(f"{path}: {place}: {fault['msg']}") from error
    frames.sort(key=lambda frame: natural_order(frame.file_path))
    depths = [
        path.parent / frame.depth_file_path.replace("\\", "/") for frame in frames if frame.depth_file_path
    ]
    lenses = [lens for frame in frames if (lens := frame.lens)]
    for found, what in (depths, "`depth_file_path`"), (lenses, "`fl_x`, `w` and `h`"):
        if 0 < len(found) < len(frames):
            raise InputError(
                f"{path}: only {len(found)} of {len(frames)} frames have {what}; give all or none"
            )
    remarks = [] if lenses else ["no intrinsics are read, since it lacks `fl_x`, `w` or `h`"]
    if depths and not any(depth.exists() for depth in depths):
        depths, remarks = [], [*remarks, "no depth is read, since the files that it names are not there"]
    stored = StoredGeometry(
        str(path),
        "nerfstudio",
        replace(SCENE_CONVENTIONS, axes="opengl", depth_unit=0.001 if depths else None),
        len(frames),
        np.array([[*frame.transform_matrix, [0, 0, 0, 1]][:4] for frame in frames], float),
        read_maps=lambda rows: {"depth": stack_maps(depths, rows, read_depth)} if depths else {},
        numbers=image_numbers([frame.file_path for frame in frames]),
        files=[path, *depths],
        remarks=remarks,
    )
    return with_lenses(stored, lenses) if lenses else stored


def _recammaster(path: Path, content: dict[str, Any], camera: str | None) -> StoredGeometry:
    names = list(content["frame0"])
    chosen = [name for name in names if camera in (None, name.lower())]
    if len(chosen) != 1:
        raise InputError(f"{path}: holds the cameras {', '.join(names)}; add --conventions camera=NAME")
    matrices = []
    for frame in range(sum(bool(re.fullmatch(r"frame\d+", key)) for key in content)):
        source, cameras = f"{path}: frame{frame}.{chosen[0]}", content.get(f"frame{frame}")
        text = cameras.get(chosen[0]) if isinstance(cameras, dict) else None
        if not isinstance(text, str) or len(fields := re.findall(r"[^\s\[\]]+", text)) != 16:
            raise InputError(f"{source}: expected a text with four bracketed groups of four numbers")
        matrices.append(parse_numbers(source, fields))
    poses = np.reshape(matrices, (-1, 4, 4)).mT @ _UNREAL_TO_OPENCV  # The groups are columns.
    poses[:, :3, 3] *= _CENTIMETRE
    return StoredGeometry(
        str(path), "ReCamMaster", SCENE_CONVENTIONS, len(poses), poses, may_be_mirrored=True, files=[path]
    )
