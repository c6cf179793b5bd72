"""Camera models as COLMAP and nerfstudio state them, reduced to pinholes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.stored import StoredGeometry
from worldreel.scene.cameras import pinhole

_MAX_SIDE = 99_999
_NOT_PERSPECTIVE = ("FISHEYE", "EQUIRECTANGULAR", "OMNIDIRECTIONAL", "ORTHOPHOTO", "VR180", "EUCM")


class Lens(NamedTuple):
    """In pixels, with the image's corner at 0."""

    model: str
    height: float
    width: float
    fx: float
    fy: float
    cx: float
    cy: float
    is_distorted: bool


def with_lenses(stored: StoredGeometry, lenses: Sequence[Lens]) -> StoredGeometry:
    """Return `stored` with a pinhole for each row, in pixels of the first row's image."""
    if odd := next((lens for lens in lenses if any(kind in lens.model for kind in _NOT_PERSPECTIVE)), None):
        remark = f"the intrinsics are not read, since the camera ({odd.model}) is no pinhole"
        return replace(stored, remarks=[*stored.remarks, remark])
    height, width, fx, fy, cx, cy = np.array([lens[1:7] for lens in lenses], float).T
    if not ((np.minimum(height, width) >= 1) & (np.maximum(height, width) <= _MAX_SIDE)).all():
        raise InputError(f"{stored.source}: an image's width and height must be from 1 to {_MAX_SIDE} pixels")
    x, y = width[0] / width, height[0] / height
    distortion = ["lens distortion is ignored; undistort the video if it shows"]
    return replace(
        stored,
        intrinsics=pinhole(fx * x, fy * y, cx * x - 0.5, cy * y - 0.5),
        usual=replace(stored.usual, intrinsics=f"{height[0]:.0f}x{width[0]:.0f}"),
        remarks=[*stored.remarks, *distortion * any(lens.is_distorted for lens in lenses)],
    )
