"""Annotations that are already written: ViPE's output, or scene files named after the clips."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from worldreel.errors import InputError
from worldreel.formats.vipe import read_vipe, vipe_files, vipe_frames, vipe_names
from worldreel.media.clip import Clip
from worldreel.media.folders import clip_id
from worldreel.media.format import Crop, Window
from worldreel.plumbing.files import digest, file_digest, is_litter
from worldreel.scene import Scene
from worldreel.scene.cameras import crop_intrinsics, from_first_camera, transform

_VIPE_FOLDERS = {path.parent.name for path in vipe_files(Path(), "")}


@dataclass(frozen=True)
class StoredAnnotator:
    """The files describe a clip as it is on disk. They are cut to its window here."""

    folder: Path
    subfolders: tuple[str, ...] = ()  # Where to look first.

    def within(self, method: str, split: str) -> Self:
        """Return the annotator of one method's clips in one split."""
        return replace(self, subfolders=(f"{method}/{split}", method))

    def digests(self) -> dict[str, str]:
        """Return a digest of each subfolder's annotations, and under "" one of those that all share."""
        found = {"": _digest(self.folder, [self.folder])}
        for child in filter(Path.is_dir, sorted(self.folder.iterdir())):
            if not is_litter(child) and not (child.name in _VIPE_FOLDERS and vipe_names(self.folder)):
                found[clip_id(child.name)] = _digest(child, [child, *filter(Path.is_dir, child.iterdir())])
        return {name: content for name, content in found.items() if content}

    @property
    def identity(self) -> str:
        return "stored 2"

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
        beside = clip.path.absolute().parent
        names = dict.fromkeys(unicodedata.normalize(form, clip.name) for form in ("NFC", "NFD"))
        for folder in *(self.folder / name for name in (*self.subfolders, beside.name)), self.folder:
            # A scene file beside the video is the method's own claim, and no reference unless named as one.
            is_claim = folder != self.folder and folder.resolve() == beside.resolve()
            for name in clip.name, *names:
                if vipe_files(folder, name).pose.exists():
                    return folder, name, True
                if (folder / f"{name}.npz").exists() and not is_claim:
                    return folder, name, False
        raise InputError(
            f"{clip.path}: has no annotation in {self.folder}; expected {clip.name}.npz or ViPE's "
            f"pose/{clip.name}.npz, there or in a subfolder named after the method"
        )


def _digest(root: Path, folders: list[Path]) -> str | None:
    files = [path for folder in folders for path in folder.glob("*.npz")]
    files += [path for folder in folders for name in vipe_names(folder) for path in vipe_files(folder, name)]
    content = {
        path.relative_to(root).as_posix(): file_digest(path)
        for path in files
        if path.is_file() and not is_litter(path)
    }
    return digest(content) if content else None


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
