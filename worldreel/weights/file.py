"""The description of one published weight file."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class HubFile:
    repo: str
    filename: str
    revision: str = "main"

    def __str__(self) -> str:
        return f"https://huggingface.co/{self.repo}/resolve/{self.revision}/{self.filename}"


@dataclass(frozen=True)
class WeightFile:
    """`path` is its place in a weights folder. If the source is a zip, `tail` is its place in there."""

    name: str
    path: str
    source: str | HubFile
    licence: str
    sha256: str = ""  # The whole checksum, the prefix that the maker publishes, or nothing.

    @property
    def tail(self) -> PurePosixPath:
        return PurePosixPath(*PurePosixPath(self.path).parts[1:])

    def find_in(self, folder: Path) -> Path | None:
        """At its own place, or else loose in `folder` or in one subfolder of another name."""
        for candidate in (folder / self.path, folder / self.tail):
            if candidate.is_file():
                return candidate
        elsewhere = list(folder.glob(f"*/{self.tail}"))
        return elsewhere[0] if len(elsewhere) == 1 else None


@dataclass(frozen=True)
class LocalWeights:
    """A weight file that is on this machine."""

    file: WeightFile
    path: Path
    sha256: str

    @property
    def is_published(self) -> bool | None:
        """Whether it has the published checksum; None where none is known."""
        return self.sha256.startswith(self.file.sha256) if self.file.sha256 else None
