"""The metadata table, which has up to 2.7 million rows and is read in pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Self

import pandas as pd

from worldreel.errors import Faults, InputError
from worldreel.media.format import Format, check_limits
from worldreel.plumbing.csv_rows import Row, read_chunks, rows_of

_COLUMNS = ("id", "video path", "annotation path", "num frames", "fps", "resolution", "dynamicratio")


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    video: str  # Relative to the root, as is the folder of annotations.
    annotations: str
    format: Format
    dynamic_ratio: float  # The share of moving pixels over the whole clip.

    @classmethod
    def parse(cls, row: Row) -> Self:
        if not re.fullmatch(r"\w[\w.-]*", row.text("id")):
            raise row.fault("id", "a clip's id")
        if not (size := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", row.text("resolution"))):
            raise row.fault("resolution", "WIDTHxHEIGHT, as 1280x720")
        format = Format(row.whole("num frames", 1), int(size[2]), int(size[1]), row.positive("fps"))
        check_limits(row.place, format.frames, *format.size)
        if not 0 <= (ratio := row.number("dynamicratio")) <= 1:
            raise row.fault("dynamicratio", "a share from 0 to 1")
        return cls(
            row.text("id"), row.inner_path("video path"), row.inner_path("annotation path"), format, ratio
        )

    @property
    def group(self) -> str:
        return PurePosixPath(self.video).parent.name


class Metadata:
    def __init__(self, root: Path, path: Path | None = None) -> None:
        self.root = root
        self.path = path or _find_table(root)
        self.absent: set[str] = set()  # The group folders that `chunks` did not find.

    def chunks(self, column: str) -> Iterator[pd.DataFrame]:
        """The rows whose `column` points into a group that has been downloaded."""

        @cache
        def is_present(folder: str) -> bool:
            if not (present := (self.root / folder).is_dir()):
                self.absent.add(folder)
            return present

        for chunk in read_chunks(self.path, _COLUMNS, others=False):
            paths = chunk[column].tolist()
            yield chunk.loc[
                [is_present(path.replace("\\", "/").rstrip("/").rpartition("/")[0]) for path in paths]
            ]

    def records(self, chunk: pd.DataFrame, faults: Faults) -> list[Record]:
        records = []
        for row in rows_of(self.path, chunk):
            with faults.collect():
                records.append(Record.parse(row))
        return records


def _find_table(root: Path) -> Path:
    folder = root / "data" / "train"
    tables = sorted(folder.glob("SpatialVID*metadata.csv"))
    if not tables:
        raise InputError(f"{folder}: holds no SpatialVID_metadata.csv or SpatialVID_HQ_metadata.csv")
    if len(tables) > 1:
        raise InputError(
            f"{folder}: holds {' and '.join(t.name for t in tables)}; choose one with --metadata"
        )
    return tables[0]
