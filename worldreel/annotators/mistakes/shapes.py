"""Mistakes that show in the shape of the maps and in the principal point, even if nothing moves."""

import numpy as np

from worldreel.formats.conventions import Conventions
from worldreel.scene import Scene
from worldreel.scene.cutting import covered_crop

_MIN_ELONGATION = np.log(1.1)
_MIN_SIDE = 8  # In smaller maps, a principal point in pixels can pass for a normalised one.
_CENTRED, _OFF_CENTRE = np.log(1.08), np.log(1.15)


def transposed_maps(scene: Scene, frame_size: tuple[int, int]) -> tuple[Conventions, str] | None:
    """Return the reading and its evidence, if the maps have the frames' shape on its side."""
    if scene.size is None or scene.coverage is not None:
        return None
    maps, frame = (np.log(width / height) for height, width in (scene.size, frame_size))
    if min(abs(maps), abs(frame)) < _MIN_ELONGATION or abs(maps + frame) > abs(frame) / 2:
        return None
    evidence = f"the maps are {_shown(scene.size)}, and the frames {_shown(frame_size)}"
    return Conventions(layout="transposed"), f"the maps are transposed ({evidence})"


def foreign_intrinsics(scene: Scene, frame_size: tuple[int, int]) -> tuple[Conventions, str] | None:
    """Return the reading and its evidence, if the principal point is the centre of another image."""
    size = scene.size or frame_size
    if scene.intrinsics is None or min(size) < _MIN_SIDE:
        return None
    (fx, _, cx), (_, _, cy) = scene.intrinsics[0, :2]
    if min(cx, cy) <= 0:
        return None
    holder = "maps" if scene.size else "frames"
    evidence = f"fx is {fx:.4g} and the principal point ({cx:.4g}, {cy:.4g}), for {holder} of {_shown(size)}"
    if max(cx, cy) < 1:
        return Conventions(intrinsics="normalised"), f"the intrinsics are normalised ({evidence})"
    implied = np.array([2 * cy + 1, 2 * cx + 1])
    offset = np.log(implied / size)
    if offset.prod() <= 0 or np.abs(offset).min() < _OFF_CENTRE:
        return None
    if np.abs(np.log(implied / frame_size)).max() < _CENTRED:
        return Conventions(intrinsics="video"), f"the intrinsics are in the video's pixels ({evidence})"
    shown = covered_crop(scene.coverage, frame_size)
    stretch = np.log(implied / (shown.height, shown.width))
    if min(np.ptp(offset), np.ptp(stretch)) > _CENTRED:  # No resized image has its centre there.
        return None
    image = _shown(tuple(int(side) // 2 * 2 for side in implied.round()))
    return Conventions(intrinsics=image), f"the intrinsics are in pixels of an image of {image} ({evidence})"


def _shown(size: tuple[int, ...]) -> str:
    return f"{size[0]}x{size[1]}"
