"""Zip archives that hold one file a frame."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.plumbing.files import is_litter

_MAX_MEMBER_BYTES = 2**30


@contextmanager
def _open(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a readable zip archive ({error})") from error


def member_names(path: Path, suffix: str) -> list[str]:
    """The archive's files of one kind, sorted by name."""
    with _open(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(suffix)]
    return sorted(name for name in names if not is_litter(Path(name)))


def read_maps(path: Path, names: Sequence[str], decode: Callable[[bytes, str], np.ndarray]) -> np.ndarray:
    """(N, H, W) maps from the named members. `decode` gets a member's bytes, and a name for its errors."""
    if not names:
        raise InputError(f"{path}: holds no frames")
    with _open(path) as archive:
        present = {member.filename: member for member in archive.infolist()}
        maps: list[np.ndarray] = []
        for name in names:
            if name not in present:
                raise InputError(f"{path}: lacks {name}")
            if present[name].file_size > _MAX_MEMBER_BYTES:
                raise InputError(f"{path}: {name} unpacks to more than {_MAX_MEMBER_BYTES >> 30} GiB")
            maps.append(decode(archive.read(name), f"{path}: {name}"))
            if maps[-1].shape != maps[0].shape:
                raise InputError(f"{path}: {name} has shape {maps[-1].shape}, but {names[0]} {maps[0].shape}")
    return np.stack(maps)
