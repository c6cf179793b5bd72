"""The part of a frame that a tool's maps cover, worked out from how the tool prepares its input."""

import math

import numpy as np

from worldreel.formats.stored import Preprocessing, Size
from worldreel.media.format import Crop
from worldreel.scene.cutting import coverage_of

_PATCH = 14  # VGGT and Depth Anything 3 round their sizes to this.
_VGGT_SIDE = 518
_SAME_ASPECT = 0.02


def vggt(frame: Size, maps: Size) -> tuple[Size, int, int] | None:
    """The width is fixed and a greater height is cropped. In pad mode, a smaller height is padded."""
    height = round(frame[0] * maps[1] / frame[1] / _PATCH) * _PATCH
    if maps[0] == height:
        return maps, 0, 0
    if maps != (_VGGT_SIDE, _VGGT_SIDE) or not height:
        return None
    return (height, maps[1]), int((height - maps[0]) / 2), 0


def depth_anything(frame: Size, maps: Size) -> tuple[Size, int, int] | None:
    """Both sides are stretched to the nearest whole patch."""
    scale = max(maps) / max(frame)
    stretch = max(abs(side * scale - made) for side, made in zip(frame, maps, strict=True))
    return (maps, 0, 0) if stretch <= _PATCH / 2 + 1 and not (maps[0] % _PATCH or maps[1] % _PATCH) else None


def monst3r(frame: Size, maps: Size) -> tuple[Size, int, int] | None:
    """The long side is fixed, the centre is cut to multiples of 16, and a square is cut to 4:3."""
    height, width = (round(side * max(maps) / max(frame)) for side in frame)
    made = (height * 3 // 4 if height == width else height // 16 * 16), width // 16 * 16
    return ((height, width), height // 2 - maps[0] // 2, width // 2 - maps[1] // 2) if made == maps else None


def megasam(frame: Size, maps: Size) -> tuple[Size, int, int] | None:
    """The area is that of 384x512, and the right and bottom are cut to multiples of 8."""
    height, width = (int(side * math.sqrt(384 * 512 / math.prod(frame))) for side in frame)
    return ((height, width), 0, 0) if (height // 8 * 8, width // 8 * 8) == maps else None


def locate_maps(
    preprocessing: Preprocessing, frame: Size, maps: Size, intrinsics: np.ndarray | None
) -> tuple[np.ndarray | None, Crop]:
    """Return the maps' coverage of the frame, and the part of the maps that is not padding."""
    if (made := preprocessing(frame, maps)) is not None:
        resized, top, left = made
        shown = min(maps[0], resized[0]), min(maps[1], resized[1])
        in_frame, in_maps = Crop(max(top, 0), max(left, 0), *shown), Crop(max(-top, 0), max(-left, 0), *shown)
        return coverage_of(in_frame, resized), in_maps
    # The tool ran with other settings. Stretched maps have unequal focal lengths, and cropped ones equal.
    stretch = math.log(maps[1] / frame[1] * frame[0] / maps[0])
    unequal = 0.0 if intrinsics is None else math.log(abs(intrinsics[0, 0, 0] / intrinsics[0, 1, 1]))
    is_whole = abs(stretch) < _SAME_ASPECT or abs(unequal - stretch) < abs(unequal)
    return None if is_whole else centre_coverage(frame, maps), Crop(0, 0, *maps)


def centre_coverage(frame: Size, maps: Size) -> np.ndarray | None:
    return coverage_of(Crop.centred(frame, maps), frame)
