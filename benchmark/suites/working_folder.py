"""The files in a command's folder that count as its code and weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from worldreel.benchmark.results.storage import CLIPS, RUN, UNFINISHED
from worldreel.errors import InputError
from worldreel.plumbing.files import cache_root, digest, file_digest, files_in, write_text
from worldreel.plumbing.ledger import LEDGER

MAX_FILES = 200_000
_LOGS = {".log", ".out", ".err"}
# Each marks a folder that holds no code: an environment, a site, or the results of a run.
_MARKS = (["pyvenv.cfg"], ["conda-meta"], [".nojekyll"], [RUN, CLIPS], [UNFINISHED])


@dataclass(frozen=True)
class WorkingFolder:
    folder: Path
    out: Path
    suite: Path

    def digest(self) -> str:
        written = self._written()
        return digest(
            {name: file_digest(self.folder / name) for name in self._names() if name not in written}
        )

    @contextmanager
    def noting_outputs(self) -> Iterator[None]:
        """Files that appear while the command runs are its outputs, and never count as its code."""
        before = self._names()
        try:
            yield
        finally:
            if new := self._names() - before:
                write_text(self._record, json.dumps(sorted(self._written() | new)))

    @property
    def _record(self) -> Path:
        return self.out / "generations" / f"outputs-{digest(str(self.folder))[:12]}.json"

    def _written(self) -> set[str]:
        return set(json.loads(self._record.read_bytes())) if self._record.exists() else set()

    def _names(self) -> set[str]:
        ours = {self.out.resolve(), self.suite.resolve(), cache_root().resolve()}

        def is_no_code(path: Path) -> bool:
            if path.resolve() in ours or path.name.startswith(LEDGER):
                return True
            if path.is_dir():
                is_marked = any(all((path / name).exists() for name in mark) for mark in _MARKS)
                return is_marked or path.name.startswith(".")
            return path.suffix in _LOGS

        files = list(islice(files_in(self.folder, is_no_code), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise InputError(
                f"{self.folder}: holds more than the limit of {MAX_FILES:,} files, and all count as the "
                "command's code; set its `folder` to one that holds only that"
            )
        return {path.relative_to(self.folder).as_posix() for path in files}
