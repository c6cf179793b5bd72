"""The data sets by name. Readers are imported late, so that the command line starts quickly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.plumbing.extras import require_extra

if TYPE_CHECKING:
    from worldreel.data.shot import Shot

DEFAULT_WINDOWS = 8  # From one video, so that a long one does not crowd out the rest.
_PROCEDURAL_SCENES = 64


class DataSet(StrEnum):
    VIDEOS = "videos"
    PROCEDURAL = "procedural"
    SPATIALVID = "spatialvid"
    POINT_ODYSSEY = "pointodyssey"
    BEDLAM = "bedlam"
    DYNAMIC_REPLICA = "dynamicreplica"
    OMNIWORLD = "omniworld"


@dataclass(frozen=True)
class LocalDataSet:
    """A data set on this machine, and where its geometry comes from."""

    kind: DataSet
    root: Path | None = None
    annotator: str | None = None
    point_maps: Path | None = None  # GeometryCrafter's output.
    metadata: Path | None = None  # SpatialVID's table.
    conventions: str = ""  # Of the annotator's folder.

    def shots(self, limit: int | None = None) -> list[Shot]:
        """The first `limit` by name."""
        self._check_options()
        if self.root is None:
            from worldreel.data.sets.procedural import procedural_shots

            return list(procedural_shots(limit or _PROCEDURAL_SCENES))
        if not (shots := sorted(self._find(self.root), key=lambda shot: shot.name)):
            raise InputError(
                f"{self.root}: holds nothing in the layout of {self.kind}; unpack its archives there"
            )
        return shots[:limit]

    def _check_options(self) -> None:
        if (self.root is None) != (self.kind == DataSet.PROCEDURAL):
            raise InputError(
                "name the data set's folder" if self.root is None else "procedural scenes take no folder"
            )
        if self.annotator and self.kind not in (DataSet.VIDEOS, DataSet.SPATIALVID):
            raise InputError(f"{self.kind} has its own geometry; leave out --annotator")
        if self.point_maps and not (self.annotator or self.kind == DataSet.VIDEOS):
            raise InputError("--depth goes with videos, or with spatialvid and an --annotator")
        if self.conventions and not self.annotator:
            raise InputError("--conventions describes the files of an --annotator folder")
        if self.metadata and self.kind != DataSet.SPATIALVID:
            raise InputError("--metadata goes with spatialvid")

    def _find(self, root: Path) -> Sequence[Shot]:
        from worldreel.data.sets import bedlam, dynamic_replica, point_odyssey, videos
        from worldreel.data.sets.spatialvid.metadata import Metadata
        from worldreel.data.sets.spatialvid.shots import spatialvid_shots

        declared = Conventions.parse(self.conventions)
        if self.kind == DataSet.VIDEOS:
            return videos.video_shots(
                root, videos.geometry_named(self.annotator or "bundle", declared), self.point_maps
            )
        if self.kind == DataSet.SPATIALVID:
            geometry = videos.geometry_named(self.annotator, declared) if self.annotator else None
            return spatialvid_shots(Metadata(root, self.metadata), geometry, self.point_maps)
        if self.kind == DataSet.OMNIWORLD:
            require_extra("train", "reading OmniWorld's masks")
            from worldreel.data.sets.omniworld import omniworld_shots

            return omniworld_shots(root)
        readers: dict[DataSet, Callable[[Path], Sequence[Shot]]] = {
            DataSet.POINT_ODYSSEY: point_odyssey.point_odyssey_shots,
            DataSet.BEDLAM: bedlam.bedlam_shots,
            DataSet.DYNAMIC_REPLICA: dynamic_replica.dynamic_replica_shots,
        }
        return readers[self.kind](root)
