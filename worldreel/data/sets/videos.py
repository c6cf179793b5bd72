"""Plain videos, with geometry from ViPE's output or from an annotator."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from worldreel.annotators.base import Annotator
from worldreel.annotators.cached import annotation, annotation_key
from worldreel.data.completion import on_whole_frames, with_motion_mask
from worldreel.data.holdout import own_id
from worldreel.data.raw_files import file_stamps, read_array_rows, reading
from worldreel.data.sample import Sample
from worldreel.data.shot import Shot
from worldreel.errors import Faults, InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.videos import find_videos, open_video
from worldreel.formats.vipe import read_vipe, read_vipe_instances, vipe_files, vipe_frames, vipe_names
from worldreel.media.clip import Clip
from worldreel.media.format import Format, Window
from worldreel.plumbing.text import read_text
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth
from worldreel.scene.resample import Resampler

Geometry = Annotator | Path  # A path is the folder of ViPE's output for the whole videos.


def geometry_named(name: str, conventions: Conventions = UNDECLARED) -> Geometry:
    from worldreel.annotators.choose import BUILT_IN, annotator_named

    is_folder = name not in BUILT_IN and vipe_names(Path(name)) and conventions == UNDECLARED
    return Path(name) if is_folder else annotator_named(name, conventions)


def video_shots(folder: Path, geometry: Geometry, point_maps: Path | None = None) -> list[VideoShot]:
    faults = Faults()
    paths = find_videos(folder, faults)
    faults.raise_if_any()
    shots = [VideoShot(own_id(name), path, geometry, point_maps) for name, path in paths.items()]
    if point_maps and len({shot.point_map_file for shot in shots}) < len(shots):
        raise InputError(
            f"{folder}: GeometryCrafter cuts names at the first dot, so two collide; rename them"
        )
    return shots


@dataclass
class VideoShot(Shot):
    name: str
    path: Path
    geometry: Geometry
    point_maps: Path | None = None  # The folder of GeometryCrafter's output.

    @cached_property
    def whole(self) -> Clip:
        return open_video(self.path)

    @property
    def stored(self) -> Format:
        return self.whole.stored

    @property
    def point_map_file(self) -> Path | None:
        return self.point_maps / f"{self.path.name.partition('.')[0]}.npz" if self.point_maps else None

    def caption(self) -> str:
        """The text in `<name>.txt` beside the video, if there is one."""
        names = (self._stem + suffix for suffix in (".txt", ".TXT", f"{self.path.suffix}.txt"))
        path = next(filter(Path.exists, map(self.path.with_name, names)), None)
        return " ".join(read_text(path).split()) if path else ""

    def video(self, window: Window) -> np.ndarray:
        return self.whole.through(window).read()

    def inputs(self, window: Window) -> object:
        files = [self.point_map_file] if self.point_map_file else []
        if isinstance(self.geometry, Path):
            return (
                self.whole.digest,
                self.caption(),
                file_stamps([*files, *vipe_files(self.geometry, self._stem)]),
            )
        key = annotation_key(self.geometry, self.whole.through(window), range(window.format.frames))
        return self.whole.digest, self.caption(), file_stamps(files), key

    def read(self, window: Window) -> Sample:
        scene, instances = self.scene(window, np.arange(window.format.frames))
        steady = self._steady_depth(self.point_map_file, window, scene) if self.point_map_file else None
        video = self.video(window)
        scene = with_motion_mask(scene, video) if scene.dynamic_mask is None else scene
        return Sample(self.clip(window), video, window.format.fps, self.caption(), scene, instances, steady)

    def scene(self, window: Window, frames: np.ndarray) -> tuple[Scene, np.ndarray | None]:
        """The geometry on some of the window's frames, and instance ids where they are known."""
        instances = None
        if isinstance(self.geometry, Path):
            if vipe_frames(self.geometry, self._stem)[-1] >= self.stored.frames:
                raise InputError(
                    f"{self.geometry}: describes a longer video than {self.path}; run ViPE again"
                )
            numbers = [window.source_frame(frame) for frame in frames]
            fit = Resampler(self.stored.size, window)
            scene = replace(read_vipe(self.geometry, self._stem, numbers), frames=frames)
            if (ids := read_vipe_instances(self.geometry, self._stem, numbers)) is not None:
                instances = np.stack([fit.labels(frame) for frame in ids])
        else:
            fit = Resampler(window.format.size, Window.fit(window.format, window.format))
            scene = on_whole_frames(
                Scene.load(annotation(self.geometry, self.whole.through(window), frames.tolist()))
            )
        if missing := {"camera_to_world", "intrinsics", "depth"} - scene.arrays.keys():
            raise InputError(f"{self.path}: its annotation has no {', '.join(sorted(missing))}")
        return fit.scene(scene), instances

    @property
    def _stem(self) -> str:
        return self.path.name if self.path.is_dir() else self.path.stem

    def _steady_depth(self, path: Path, window: Window, scene: Scene) -> np.ndarray:
        """GeometryCrafter's depth. Its scale is arbitrary, so one factor brings it to the scene's."""
        fit = Resampler(self.stored.size, window)
        rows, count = window.source_frames, self.stored.frames
        points, known = (read_array_rows(path, name, rows, count) for name in ("point_map", "mask"))
        with reading(path, "`point_map` (T, H, W, 3) and `mask` (T, H, W)"):
            maps = zip(points[..., 2], known, strict=True)
            depth = np.stack([fit.depth(np.where(mask, z.astype(np.float32), np.nan)) for z, mask in maps])
        ratios = scene.arrays["depth"] / depth
        if not (shared := is_valid_depth(ratios)).any():
            raise InputError(f"{path}: has no valid depth where the annotation has; is it this video's?")
        return depth * np.median(ratios[shared])
