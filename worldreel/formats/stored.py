"""Geometry as a file holds it. Every reader returns this, and `conversion` makes a scene of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from worldreel.formats.conventions import Conventions
from worldreel.plumbing.files import Arrays

Size = tuple[int, int]  # (height, width)
# From a frame's size and its maps': the size that the tool resized the frame to, and the top and left of the
# maps in that image. None if the tool does not make such maps from such a frame.
Preprocessing = Callable[[Size, Size], tuple[Size, int, int] | None]

SCENE_CONVENTIONS = Conventions(direction="camera-to-world", axes="opencv")
WORLD_TO_CAMERA = Conventions(direction="world-to-camera", axes="opencv")


@dataclass(frozen=True)
class StoredGeometry:
    """N rows of cameras, maps or both, in the conventions of the tool that wrote them."""

    source: str  # What messages call it.
    format: str
    usual: Conventions  # What the format says, unless the user declares otherwise.
    count: int
    poses: np.ndarray | None = None  # (N, 4, 4). Quaternions are taken in their `usual` order.
    intrinsics: np.ndarray | None = None  # (N, 3, 3), with pixel centres at whole numbers.
    read_maps: Callable[[np.ndarray], Arrays] = lambda rows: {}  # A long sequence is read only where needed.
    coverage: np.ndarray | None = None
    preprocessing: Preprocessing | None = None  # For tools that crop.
    frames: np.ndarray | None = None  # (N,) video frame numbers, where the file states them.
    numbers: np.ndarray | None = None  # (N,) rising numbers from the names of images.
    stamps: np.ndarray | None = None  # (N,) seconds
    lines: np.ndarray | None = None  # (N,) line numbers, for messages about a text file.
    may_be_mirrored: bool = False  # Whether the format's world can be left-handed.
    files: Sequence[Path] = ()  # What is read, for formats of several files.
    images: Sequence[Path] = ()  # The colour frames, for formats that hold a video.
    remarks: Sequence[str] = ()  # What the file holds that is not used, or lacks and is assumed.


def natural_order(name: object) -> list[tuple[str, int]]:
    """Return a sort key that puts `2.png` before `10.png`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,30})", str(name))]


def image_numbers(names: Sequence[str]) -> np.ndarray | None:
    """Return the counter in sorted image names, or None if they do not differ in exactly one number."""
    stems = [Path(name).stem for name in names]
    if len({re.sub(r"\d+", "#", stem) for stem in stems}) != 1:
        return None
    table = np.array([[float(digits) for digits in re.findall(r"\d+", stem)] for stem in stems])
    counters = [column for column in table.T if len(stems) == 1 or np.ptp(column)]
    is_counter = len(counters) == 1 and (np.diff(counters[0]) > 0).all() and counters[0][-1] < 2**31
    return counters[0].astype(np.int64) if is_counter else None
