"""Annotations that are already written: ViPE's output, or scene files named after the clips."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.vipe import read_vipe, vipe_files, vipe_frames
from worldreel.media.clip import Clip
from worldreel.media.format import Crop, Window
from worldreel.plumbing.files import digest, file_digest
from worldreel.scene import Scene
from worldreel.scene.cameras import crop_intrinsics, from_first_camera, transform


@dataclass(frozen=True)
class StoredAnnotator:
    """The files describe a clip as it is on disk. They are cut to its window here."""

    folder: Path

    @property
    def identity(self) -> str:
        return "stored 1"

    def key(self, clip: Clip) -> str:
        folder, name, is_vipe = self._locate(clip)
        files = vipe_files(folder, name) if is_vipe else [folder / f"{name}.npz"]
        try:
            return digest(clip.pixel_key, [file_digest(file) if file.exists() else None for file in files])
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error

    def annotate(self, clip: Clip, frames: Sequence[int]) -> Scene:
        folder, name, is_vipe = self._locate(clip)
        wanted = [clip.window.source_frame(frame) for frame in frames] if clip.window else list(frames)
        if is_vipe:
            _check_frames(vipe_files(folder, name).pose, vipe_frames(folder, name), wanted, clip)
            scene = read_vipe(folder, name, wanted)
        else:
            scene = Scene.load(folder / f"{name}.npz")
            _check_frames(folder / f"{name}.npz", scene.frames, wanted, clip)
            scene = _from_first_camera(scene.on_frames(wanted))
        if clip.window:
            scene = _through(scene, clip.window, clip.stored.size)
        return replace(scene, frames=np.asarray(frames))

    def _locate(self, clip: Clip) -> tuple[Path, str, bool]:
        """The folder and name of the clip's annotation, and whether ViPE wrote it."""
        stem = clip.path.name if clip.path.is_dir() else clip.path.stem
        beside = clip.path.absolute().parent
        own = self.folder / beside.name
        # A scene file beside the video is the method's own claim, and no reference unless named as one.
        is_claim = own.resolve() == beside.resolve()
        for folder in own, self.folder:
            for name in stem, unicodedata.normalize("NFC", stem), unicodedata.normalize("NFD", stem):
                if vipe_files(folder, name).pose.exists():
                    return folder, name, True
                if (folder / f"{name}.npz").exists() and not (is_claim and folder == own):
                    return folder, name, False
        raise InputError(
            f"{clip.path}: has no annotation in {self.folder}; expected {stem}.npz or ViPE's "
            f"pose/{stem}.npz, there or in its folder {beside.name!r}"
        )


def _check_frames(source: Path, stored: np.ndarray, wanted: list[int], clip: Clip) -> None:
    if stored[-1] >= clip.stored.frames:
        raise InputError(
            f"{source}: describes frame {stored[-1]}, but {clip.path} has {clip.stored.frames} frames; "
            "it was made from another video"
        )
    if len(missing := np.setdiff1d(wanted, stored)):
        raise InputError(f"{source}: lacks frame {missing[0]} of {clip.path}; annotate the whole clip")


def _from_first_camera(scene: Scene) -> Scene:
    if scene.camera_to_world is None:
        return scene
    move = np.linalg.inv(scene.camera_to_world[0])
    return replace(
        scene,
        camera_to_world=from_first_camera(scene.camera_to_world),
        points=None if scene.points is None else transform(move, scene.points),
        scene_flow=None if scene.scene_flow is None else transform(move[:3, :3], scene.scene_flow),
    )


def _through(scene: Scene, window: Window, frame_size: tuple[int, int]) -> Scene:
    if window.step != 1:  # Flow leads to the next stored frame, which the window may skip.
        scene = replace(scene, scene_flow=None, optical_flow=None)
    size = scene.size or frame_size
    (top, bottom), (left, right) = (
        (round(span.start * ours / theirs), round(span.stop * ours / theirs))
        for span, ours, theirs in zip(window.crop.slices, size, frame_size, strict=True)
    )
    crop = Crop(top, left, bottom - top, right - left)
    arrays = scene.arrays
    for name in arrays.keys() - {"frames", "camera_to_world", "intrinsics"}:
        arrays[name] = arrays[name][:, *crop.slices]
    if "intrinsics" in arrays:
        arrays["intrinsics"] = crop_intrinsics(arrays["intrinsics"], crop, (crop.height, crop.width))
    return Scene(**arrays)
