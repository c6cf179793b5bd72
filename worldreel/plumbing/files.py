"""Content hashes, atomic writes and the cache's location."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from worldreel.plumbing.progress import note

Arrays = dict[str, np.ndarray]
_LARGE_BYTES = 2**26
_WRITES_CACHE = ContextVar("writes_cache", default=True)


def cache_root() -> Path:
    return Path(os.environ.get("WORLDREEL_CACHE") or platformdirs.user_cache_dir("worldreel")).expanduser()


def cache_path(kind: str, key: str, suffix: str) -> Path:
    return cache_root() / kind / key[:2] / f"{key}{suffix}"


def without_cache_writes() -> AbstractContextManager[object]:
    """Within it, `remembered` stores nothing."""
    return _WRITES_CACHE.set(False)


def remembered(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """A JSON value from the cache, computed and stored if it is not there."""
    path = cache_path(kind, key, ".json")
    try:
        return json.loads(path.read_bytes())
    except OSError, ValueError:
        value = compute()
        if _WRITES_CACHE.get():
            write_text(path, json.dumps(value))
        return value


def file_digest(path: Path) -> str:
    """A large file is read again only if the file system says that it was touched."""

    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    if (stat := path.stat()).st_size < _LARGE_BYTES:
        return read()
    stamp = str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return remembered("digests", digest(stamp), read)


def files_in(folder: Path, skip: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield the files below `folder`, through links too, but for the files and folders to `skip`."""
    visited = set()
    for parent, folders, files in folder.walk(follow_symlinks=True):
        visited.add(parent.resolve())
        below = [parent / name for name in sorted(folders) if name != "__pycache__"]
        folders[:] = [path.name for path in below if not skip(path) and path.resolve() not in visited]
        yield from (path for name in sorted(files) if not skip(path := parent / name) and path.is_file())


def folder_digest(folder: Path) -> str:
    return digest(
        {path.relative_to(folder).as_posix(): file_digest(path) for path in files_in(folder, is_litter)}
    )


def content_digest(path: Path) -> str:
    return folder_digest(path) if path.is_dir() else file_digest(path)


def digest(*values: object) -> str:
    """SHA-256 of JSON-compatible values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def arrays_digest(arrays: Mapping[str, np.ndarray]) -> str:
    def content(array: np.ndarray) -> object:
        return array.shape, array.dtype.str, hashlib.sha256(np.ascontiguousarray(array)).hexdigest()

    return digest({name: content(array) for name, array in arrays.items()})


def seed_from(*values: object) -> int:
    """A 32-bit seed that is the same on every machine."""
    return int(digest(*values)[:8], 16)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write to. It takes the name `path` only when complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Like `atomic_path`, for a folder that does not exist yet."""
    partial = path.with_name(f".{path.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One command at a time writes to `folder`. The lock ends with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".worldreel.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        note(f"Waiting for another command that is writing to {folder}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_path(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)


def is_file_name(name: str) -> bool:
    """Whether it names one visible file, in whatever folder it is put."""
    return bool(re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,59}", name))


def is_litter(path: Path) -> bool:
    """Hidden files, and what file managers and archivers leave behind."""
    return path.name.startswith(".") or path.name in {"__MACOSX", "@eaDir"}
