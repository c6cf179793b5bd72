"""ViPE's output folder, in which files are grouped by kind and named after the clip."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from worldreel.errors import InputError
from worldreel.formats.conversion import to_scene
from worldreel.formats.exr import read_exr_zip
from worldreel.formats.frame_archives import member_names, read_maps
from worldreel.formats.stored import SCENE_CONVENTIONS, StoredGeometry
from worldreel.plumbing.files import Arrays, is_litter
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.text import numbered_lines
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth, pinhole
from worldreel.scene.cutting import in_first_camera

_FAR = 1000  # ViPE floors inverse depth, so this one value stands for every greater distance.


class VipeFiles(NamedTuple):
    """All that is read for one clip. Only `pose` must exist."""

    pose: Path
    intrinsics: Path
    camera_types: Path
    depth: Path
    masks: Path
    phrases: Path


def vipe_files(folder: Path, name: str) -> VipeFiles:
    return VipeFiles(
        folder / "pose" / f"{name}.npz",
        folder / "intrinsics" / f"{name}.npz",
        folder / "intrinsics" / f"{name}_camera.txt",
        folder / "depth" / f"{name}.zip",
        folder / "mask" / f"{name}.zip",
        folder / "mask" / f"{name}.txt",
    )


def vipe_names(folder: Path) -> list[str]:
    """The clips in a folder: none, if ViPE did not write it."""
    return sorted(path.stem for path in (folder / "pose").glob("*.npz") if not is_litter(path))


def vipe_frames(folder: Path, name: str) -> np.ndarray:
    """The video frames that have a camera."""
    return _read_rows(vipe_files(folder, name).pose)[0]


def is_vipe_pose(path: Path) -> bool:
    """Whether this is a `pose/NAME.npz` of ViPE's, which stands for all the files of its clip."""
    is_named_so = path.absolute().parent.name == "pose" and path.suffix.lower() == ".npz"
    return is_named_so and "inds.npy" in member_names(path, ".npy")


def open_vipe(pose_file: Path) -> StoredGeometry:
    folder = pose_file.parent.parent if len(pose_file.parts) > 1 else pose_file.absolute().parents[1]
    files = vipe_files(folder, pose_file.stem)._replace(pose=pose_file)
    frames, poses = _read_rows(files.pose)
    if poses.shape[1:] != (4, 4) or poses.dtype.kind not in "iuf":
        raise InputError(f"{files.pose}: `data` has shape {poses.shape}; expected a 4x4 pose for each frame")

    def maps_on(rows: np.ndarray) -> Arrays:
        arrays = {}
        if files.depth.exists():
            depth = read_exr_zip(files.depth, [f"{frame:05d}.exr" for frame in frames[rows]])
            depth[~is_valid_depth(depth) | (depth == _FAR)] = np.nan
            arrays["depth"] = depth
        if files.masks.exists():
            instances, sky = _read_masks(files, frames[rows])
            arrays["dynamic_mask"] = instances > 0
            if "depth" in arrays and arrays["depth"].shape == sky.shape:  # `Scene` refuses other shapes.
                arrays["depth"][sky] = np.nan
        return arrays

    return StoredGeometry(
        f"{folder}: {pose_file.stem}",
        "ViPE",
        SCENE_CONVENTIONS,
        len(frames),
        poses,
        _read_pinholes(files, frames) if files.intrinsics.exists() else None,
        read_maps=maps_on,
        frames=frames,
        files=[file for file in files if file.exists()],
    )


def read_vipe(folder: Path, name: str, frames: Sequence[int] | None = None) -> Scene:
    """A clip's scene on `frames`, by default on all. Its world is the first of these cameras."""
    return in_first_camera(to_scene(open_vipe(vipe_files(folder, name).pose), frames=frames))


def read_vipe_instances(folder: Path, name: str, frames: Sequence[int] | None = None) -> np.ndarray | None:
    """(N, H, W) uint8 ids, with 0 for background and sky; None where ViPE wrote no masks."""
    files = vipe_files(folder, name)
    if not files.masks.exists():
        return None
    return _read_masks(files, vipe_frames(folder, name) if frames is None else np.asarray(frames))[0]


def _read_rows(path: Path) -> tuple[np.ndarray, np.ndarray]:
    arrays = read_arrays(path, {"inds", "data"})
    if len(arrays) < 2 or arrays["inds"].ndim != 1 or arrays["data"].shape[:1] != arrays["inds"].shape:
        raise InputError(f"{path}: expected ViPE's `inds` (N,) frame numbers, and `data` with a row for each")
    return Scene.checked(path, {"frames": arrays["inds"]}).frames, arrays["data"]


def _rows_on(path: Path, frames: np.ndarray) -> np.ndarray:
    stored, rows = _read_rows(path)
    if len(missing := np.setdiff1d(frames, stored)):
        raise InputError(f"{path}: lacks frame {missing[0]}; run ViPE on the whole of this clip")
    return rows[np.searchsorted(stored, frames)]


def _read_pinholes(files: VipeFiles, frames: np.ndarray) -> np.ndarray:
    remedy = "run ViPE with a pinhole preset, such as `default`"
    if files.camera_types.exists() and (others := {*_read_labels(files.camera_types).values()} - {"PINHOLE"}):
        raise InputError(f"{files.camera_types}: the camera is {min(others)}; {remedy}")
    rows = _rows_on(files.intrinsics, frames)
    if rows.shape[1:] != (4,) or rows.dtype.kind not in "iuf":
        raise InputError(f"{files.intrinsics}: its rows are not a pinhole's fx fy cx cy; {remedy}")
    return pinhole(*rows.T)


def _read_masks(files: VipeFiles, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Instance ids without the sky, and the sky."""
    instances = read_maps(files.masks, [f"{frame:05d}.png" for frame in frames], _decode_ids)
    if instances.any() and not files.phrases.exists():
        raise InputError(f"{files.phrases}: missing; without it, sky cannot be told from moving objects")
    phrases = _read_labels(files.phrases) if files.phrases.exists() else {}
    sky = np.isin(instances, [instance for instance, phrase in phrases.items() if phrase == "sky"])
    instances[sky] = 0
    return instances, sky


def _decode_ids(content: bytes, source: str) -> np.ndarray:
    try:
        ids = np.asarray(Image.open(io.BytesIO(content)))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{source}: not a readable image ({error})") from error
    if ids.ndim != 2 or ids.dtype != np.uint8:
        raise InputError(f"{source}: expected one 8-bit channel of instance ids")
    return ids


def _read_labels(path: Path) -> dict[int, str]:
    labels = {}
    for number, line in numbered_lines(path):
        key, colon, label = line.partition(":")
        if not (colon and key.strip().isdecimal()):
            raise InputError(f"{path}: line {number}: expected `NUMBER: NAME`")
        labels[int(key)] = label.strip()
    return labels
