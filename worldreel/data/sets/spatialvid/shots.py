"""SpatialVID's clips as training shots: with their own labels, or annotated again as in the paper."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.data.raw_files import file_stamps
from worldreel.data.sample import Sample
from worldreel.data.sets.spatialvid.annotations import Annotations
from worldreel.data.sets.spatialvid.metadata import Metadata
from worldreel.data.sets.videos import Geometry, VideoShot
from worldreel.data.shot import Shot
from worldreel.errors import Faults, InputError
from worldreel.media.format import Format, Window
from worldreel.media.resize import resize_image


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
        video = _read_window(self._video, self.stored, window)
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
        return _read_window(self.path, self.stored, window)


def _read_window(path: Path, expected: Format, window: Window) -> np.ndarray:
    """Seeks to the window, where streaming would decode every frame before it."""
    import decord

    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
        count, frames = len(reader), reader.get_batch(window.source_frames).asnumpy()
    except (decord.DECORDError, RuntimeError, IndexError) as error:
        raise InputError(f"{path}: missing, cut short or not a video; download its group again") from error
    del reader  # While it lives, it keeps decoding ahead.
    if (count, *frames.shape[1:3]) != (expected.frames, *expected.size):
        raise InputError(f"{path}: has {count} frames of {frames.shape[1:3]}, but is listed as {expected}")
    return np.stack([resize_image(frame[window.crop.slices], window.format.size) for frame in frames])
