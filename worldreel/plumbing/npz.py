"""Reading NumPy archives that come from strangers."""

import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from worldreel.errors import InputError
from worldreel.plumbing.files import Arrays

MAX_UNPACKED_BYTES = 8 * 2**30
_DAMAGE = (
    OSError,
    ValueError,
    EOFError,
    MemoryError,
    RuntimeError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def _open(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _DAMAGE as error:
        raise InputError(f"{path}: not a readable .npz archive of plain arrays ({error})") from error


def read_arrays(path: Path, names: Collection[str] | None = None) -> Arrays:
    """Return the archive's arrays, or those of `names` that it has. Pickles are refused."""
    with _open(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        members = {name: member for name, member in members.items() if names is None or name in names}
        if sum(member.file_size for member in members.values()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        return {name: np.lib.format.read_array(archive.open(member)) for name, member in members.items()}
