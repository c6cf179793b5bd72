"""SpatialVID's clips as training shots: with their own labels, or annotated again as in the paper."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.data.random_access import read_window
from worldreel.data.raw_files import file_stamps
from worldreel.data.sample import Sample
from worldreel.data.sets.spatialvid.annotations import Annotations
from worldreel.data.sets.spatialvid.metadata import Metadata
from worldreel.data.sets.videos import Geometry, VideoShot
from worldreel.data.shot import Shot
from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.format import Format, Window


def spatialvid_shots(
    metadata: Metadata, geometry: Geometry | None = None, point_maps: Path | None = None
) -> list[Shot]:
    """The clips of the video groups that have been downloaded."""
    faults, root = Faults(), metadata.root
    records = [
        record for chunk in metadata.chunks("video path") for record in metadata.records(chunk, faults)
    ]
    faults.raise_if_any()
    if geometry is None:
        return [SpatialVidShot(record.id, Annotations(root, record)) for record in records]
    return [
        ReannotatedShot(
            record.id, root / record.video, geometry, point_maps, labels=Annotations(root, record)
        )
        for record in records
    ]


@dataclass
class SpatialVidShot(Shot):
    """Only annotated frames have depth, so a window is made of those, and plays at 5 to 6 frames a second."""

    name: str
    labels: Annotations

    @property
    def stored(self) -> Format:
        return self.labels.record.format

    def first_window(self, target: Format) -> Window:
        frames = self.labels.frames
        if len(steps := np.unique(np.diff(frames))) > 1:
            raise InputError(f"{self.labels.folder}: its annotated frames are uneven; name an --annotator")
        step = int(steps[0]) if len(steps) else 1
        window = Window.fit(self.stored, replace(target, fps=self.stored.fps / step), int(frames[0]))
        return replace(window, step=step)

    def inputs(self, window: Window) -> object:
        return file_stamps([self._video, self.labels.depth_file, *self.labels.folder.glob("*")])

    def read(self, window: Window) -> Sample:
        rows = self.labels.nearest_rows(window.source_frames)
        if self.labels.frames[rows].tolist() != window.source_frames:
            raise InputError(
                f"{self.labels.folder}: its annotations end before frame {window.source_frames[-1]}"
            )
        scene = self.labels.scene(rows, window)
        whole = Clip.open(self._video)
        if (whole.stored.frames, whole.stored.size) != (self.stored.frames, self.stored.size):
            raise InputError(f"{whole.path}: is {whole.stored}, but was annotated as {self.stored}")
        video = read_window(whole, window)
        return Sample(self.clip(window), video, window.format.fps, self.labels.caption(), scene)

    @property
    def _video(self) -> Path:
        return self.labels.root / self.labels.record.video


@dataclass(kw_only=True)
class ReannotatedShot(VideoShot):
    labels: Annotations

    def caption(self) -> str:
        return self.labels.caption()

    def video(self, window: Window) -> np.ndarray:
        return read_window(self.whole, window)
