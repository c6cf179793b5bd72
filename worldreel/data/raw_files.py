"""The small pieces of reading that the data sets share."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from worldreel.errors import InputError
from worldreel.media.images import open_image
from worldreel.plumbing.npz import MAX_UNPACKED_BYTES
from worldreel.scene.cameras import pinhole


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Blame `path` for whatever goes wrong while its content is taken apart."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: missing; expected {expected}") from error
    except (OSError, EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: expected {expected} ({cause}); restore it from its source") from error


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_uint16(path: Path) -> np.ndarray:
    with open_image(path) as image:
        if not image.mode.startswith("I"):
            raise InputError(f"{path}: expected one 16-bit channel, not {image.mode}")
        return np.array(image, np.uint16)


def read_ids(path: Path) -> np.ndarray:
    """One int32 for each grey level or colour; black is 0."""
    with open_image(path) as image:
        if len(image.getbands()) == 1 and image.mode != "P":
            return np.array(image).astype(np.int32)
        return np.asarray(image.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def read_array_rows(path: Path, name: str, rows: Sequence[int], count: int) -> np.ndarray:
    """Some rising rows of an .npz array that has `count`, without holding the rest in memory."""
    with (
        reading(path, f"an archive with the array `{name}`"),
        zipfile.ZipFile(path) as archive,
        archive.open(f"{name}.npy") as member,
    ):
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError("it is no plain array")
        shape, column_major, dtype = np.lib.format.read_array_header_1_0(member)
        if column_major or dtype.kind not in "biuf" or not shape:
            raise ValueError("it is no plain array")
        if shape[0] != count:
            raise InputError(f"{path}: `{name}` has {shape[0]} frames, but its video has {count}")
        start, size = member.tell(), math.prod(shape[1:]) * dtype.itemsize
        if size * len(rows) > MAX_UNPACKED_BYTES:
            raise ValueError("its rows are too large")
        result = np.empty((len(rows), *shape[1:]), dtype)
        for at, row in enumerate(rows):
            member.seek(start + row * size)
            result[at] = np.frombuffer(member.read(size), dtype).reshape(shape[1:])
        return result


def from_corner_origin(intrinsics: np.ndarray) -> np.ndarray:
    """Renderers put the first pixel's centre at (0.5, 0.5); we put it at (0, 0)."""
    return pinhole(1, 1, -0.5, -0.5) @ intrinsics


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Name, size and time of those that exist. Hashing a whole data set to resume would take hours."""
    present = ((path.name, path.stat()) for path in sorted(paths) if path.exists())
    return [(name, status.st_size, status.st_mtime_ns) for name, status in present]
