"""Which files in an output folder are ours, so that no other file is ever replaced or deleted."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from worldreel.errors import InputError
from worldreel.plumbing.files import atomic_path, file_digest
from worldreel.plumbing.progress import note
from worldreel.plumbing.text import some

LEDGER, EARLIER = ".worldreel", "earlier"


def folder_for_earlier(folder: Path) -> Path:
    """Make a new subfolder for files that must give way without being lost."""
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    places = (folder / EARLIER / f"{stamp}-{number}" for number in count(1))
    (place := next(place for place in places if not place.exists())).mkdir(parents=True)
    return place


class Ledger:
    """Lists the name and digest of each file that we write. A file that was edited since is the user's.

    Names are relative to the folder, with `/` between their parts.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self._turn = folder, folder / LEDGER, threading.Lock()
        self._digests: dict[str, set[str]] = defaultdict(set)
        self._earlier: Path | None = None
        lines = self.path.read_bytes().split(b"\n") if self.path.is_file() else []
        # Format 1 marked a whole folder with an empty file, so there we cannot tell whose a file is.
        self._is_inherited = bool(lines) and not lines[0].strip()
        for line in lines:
            with suppress(ValueError, TypeError):  # A kill can cut the last line short.
                name, digest = json.loads(line)
                self._digests[name].add(digest)

    def owns(self, name: str) -> bool:
        path = self.folder / name
        return name in self._digests and path.is_file() and file_digest(path) in self._digests[name]

    def in_the_way(self, names: Iterable[str]) -> list[Path]:
        """Return the user's files that have one of these names, or the name of a folder above one."""
        paths = {name: self.folder / name for name in names}
        parents = {parent for path in paths.values() for parent in path.parents}
        taken = [path for name, path in paths.items() if os.path.lexists(path) and not self.owns(name)]
        return [*filter(Path.is_file, parents), *([] if self._is_inherited else taken)]

    def require(self, names: Iterable[str]) -> None:
        """Raise InputError if writing these files would replace any of the user's."""
        if taken := self.in_the_way(names):
            raise InputError(
                f"{some(taken)}: not written by worldreel, or edited since, and would be overwritten; "
                "move it away, or choose another --out"
            )

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, which then becomes the file `name`."""
        target = self.folder / name
        with atomic_path(target) as partial:
            yield partial
            digest = file_digest(partial)
            with self._turn:
                is_same = target.is_file() and file_digest(target) == digest
                if os.path.lexists(target) and not is_same and not self.owns(name):
                    self.require([name])
                    self._set_aside(name)
                # Listed before it has its name, so that a kill never leaves a file of ours unlisted.
                if digest not in self._digests[name]:
                    self._digests[name].add(digest)
                    with self.path.open("a", encoding="utf-8", newline="") as ledger:
                        ledger.write(
                            "\n" * (self._is_inherited or ledger.tell() > 0) + json.dumps([name, digest])
                        )

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write all of these files, or none if a different one of the user's is in the way."""
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
        self.require(name for name, content in contents.items() if not self._holds(name, content))
        for name, content in contents.items():
            with self.writing(name) as partial:
                partial.write_bytes(content)

    def remove_all_but(self, kept: Collection[str], patterns: Iterable[str]) -> None:
        """Delete the other files that match a glob pattern and are still as we wrote them."""
        for path in [path for pattern in patterns for path in self.folder.glob(pattern)]:
            if (name := path.relative_to(self.folder).as_posix()) not in kept and self.owns(name):
                path.unlink()

    def _holds(self, name: str, content: bytes) -> bool:
        path = self.folder / name
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content

    def _set_aside(self, name: str) -> None:
        if self._earlier is None:
            self._earlier = folder_for_earlier(self.folder)
            note(f"Files in {self.folder} that may have been edited are moved to {self._earlier}.")
        (self._earlier / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).rename(self._earlier / name)
