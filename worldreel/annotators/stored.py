"""Annotations that are already written, in any format, and named after the clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from worldreel.annotators.base import Unsolved
from worldreel.errors import InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.finding import find_geometry, geometry_names, is_geometry_folder
from worldreel.formats.reading import geometry_digest
from worldreel.formats.vipe import vipe_files, vipe_names
from worldreel.media.clip import Clip
from worldreel.media.folders import clip_id
from worldreel.plumbing.csv_files import unescape
from worldreel.plumbing.csv_rows import read_rows
from worldreel.plumbing.files import digest, is_litter
from worldreel.plumbing.text import some
from worldreel.scene import Scene
from worldreel.scene.cutting import in_first_camera

INDEX = "annotations.csv"  # What `worldreel annotate` writes beside the scenes.
INDEX_COLUMNS = ("method", "clip", "solved", "reason")
_VIPE_FOLDERS = {path.parent.name for path in vipe_files(Path(), "")}


def read_index(folder: Path) -> dict[tuple[str, str], str | None]:
    """Return, by method and clip, why it is unsolved, or None if it is solved."""
    rows = read_rows(folder / INDEX, INDEX_COLUMNS) if (folder / INDEX).exists() else []
    return {
        (unescape(row.text("method")), unescape(row.text("clip"))): (
            None
            if row.text("solved").lower() in ("true", "1")
            else row.text("reason") or "no reason is given"
        )
        for row in rows
    }


@dataclass(frozen=True)
class StoredAnnotator:
    """The files describe a clip as it is on disk. They are cut to its window here."""

    folder: Path
    conventions: Conventions = UNDECLARED
    subfolders: tuple[str, ...] = ()  # Where to look first.
    index: Mapping[tuple[str, str], str | None] = field(default_factory=dict)

    def within(self, *subfolders: str) -> Self:
        return replace(self, subfolders=subfolders)

    def digests(self) -> dict[str, str]:
        """Return a digest of each subfolder's annotations, and under "" one of those that all share."""
        found = {"": self._digests_in(self.folder)}
        for child in filter(self._is_subfolder, sorted(self.folder.iterdir())):
            splits = [
                self._digests_in(split) for split in sorted(child.iterdir()) if self._is_subfolder(split)
            ]
            found[clip_id(child.name)] = self._digests_in(child) + [
                item for split in splits for item in split
            ]
        return {name: digest(content) for name, content in found.items() if content}

    @property
    def identity(self) -> str:
        declared = replace(self.conventions, correct=None)
        return "stored 2" + f", read as {declared}" * bool(str(declared))

    def key(self, clip: Clip) -> str:
        return digest(clip.pixel_key, self.why_unsolved(clip) or self.geometry_of(clip).digest)

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        if reason := self.why_unsolved(clip):
            raise Unsolved(reason)
        geometry = self.geometry_of(clip)
        if lacking := sorted(set(frames) - set(geometry.frames)):
            raise InputError(
                f"{geometry.place}: lacks frame {some(lacking)} of {clip.path}; "
                "annotate every frame of the clip"
            )
        return in_first_camera(geometry.load(frames))

    def geometry_of(self, clip: Clip) -> ClipGeometry:
        beside = clip.path.absolute().parent
        for folder in *(self.folder / name for name in (*self.subfolders, beside.name)), self.folder:
            found = find_geometry(folder, clip.name)
            # A file beside the video is the method's own claim, and no reference unless named as one.
            if found and (folder == self.folder or found.parent.resolve() != beside.resolve()):
                return ClipGeometry(found, clip, self.conventions)
        raise InputError(
            f"{clip.path}: has no annotation in {self.folder}; expected {clip.name}.npz, ViPE's "
            f"pose/{clip.name}.npz or other geometry of that name, "
            "there or in a subfolder named after the method"
        )

    def why_unsolved(self, clip: Clip) -> str | None:
        keys = (
            (method, clip_id(clip.name)) for method in (*self.subfolders, clip.path.absolute().parent.name)
        )
        return next((self.index[key] for key in keys if key in self.index), None)

    def _digests_in(self, folder: Path) -> list[tuple[str, str]]:
        found = ((name, find_geometry(folder, name)) for name in sorted(geometry_names(folder)))
        return [(name, geometry_digest(path, self.conventions)) for name, path in found if path]

    @staticmethod
    def _is_subfolder(path: Path) -> bool:
        is_vipes = path.name in _VIPE_FOLDERS and vipe_names(path.parent)
        return path.is_dir() and not (is_litter(path) or is_vipes or is_geometry_folder(path))
