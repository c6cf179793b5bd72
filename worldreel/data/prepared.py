"""The training sample, and its file `<clip>.npz`.

Maps are stored as half floats, lengths in units of the clip's median depth, so their error is under 0.05%.
Points are not stored: they follow from depth and cameras.
"""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from worldreel.data.sample import Sample
from worldreel.errors import InputError
from worldreel.media.folders import clip_id
from worldreel.plumbing.files import Arrays, atomic_path, is_litter
from worldreel.plumbing.npz import read_arrays
from worldreel.scene import Scene, geometry_frames
from worldreel.scene.cameras import back_project, is_valid_depth

FORMAT_VERSION = 1
_REMEDY = "run `worldreel prepare` again"
_SCENE_PARTS = ("frames", "camera_to_world", "intrinsics", "dynamic_mask")


@dataclass(frozen=True)
class TrainingSample:
    """The scene is on the geometry frames, in the first camera's axes. Unknown depth and points are NaN."""

    clip: str
    caption: str
    fps: float
    video: np.ndarray  # (T, H, W, 3) uint8
    depth: np.ndarray  # (T, H, W) float32
    optical_flow: np.ndarray  # (T, H, W, 2) float32, from frame f to f + 1
    scene: Scene  # Cameras, intrinsics, depth, points, scene flow and dynamic mask.
    flow_valid: (
        np.ndarray
    )  # (N, H, W) bool: where the scene flow can be trusted, the still background included


def exact_sample(sample: Sample) -> TrainingSample:
    """From a sample that has every label on every frame, as procedural scenes do."""
    full = sample.scene.on_frames(np.arange(len(sample.video)))
    if full.depth is None or full.optical_flow is None or full.scene_flow is None:
        raise InputError(f"{sample.clip}: has no exact depth and flow; label it with `worldreel prepare`")
    frames = geometry_frames(len(sample.video))
    scene = replace(full, optical_flow=None).on_frames(frames)
    valid = is_valid_depth(full.depth[frames])
    return TrainingSample(
        sample.clip, sample.caption, sample.fps, sample.video, full.depth, full.optical_flow, scene, valid
    )


def save_prepared(path: Path, sample: TrainingSample, recipe: str = "") -> None:
    """`recipe` is a digest of all that the sample was made from."""
    scene = sample.scene
    assert scene.depth is not None and scene.scene_flow is not None
    unit = float(np.median(scene.depth[is_valid_depth(scene.depth)]))
    notes = {"version": FORMAT_VERSION, "recipe": recipe, "clip": sample.clip, "caption": sample.caption}
    arrays = {name: np.array(value) for name, value in (notes | {"fps": sample.fps, "unit": unit}).items()}
    arrays |= {name: scene.arrays[name] for name in _SCENE_PARTS}
    with np.errstate(over="ignore"):  # Depth past 65,504 medians becomes infinite, which reads as unknown.
        arrays |= {
            "video": sample.video,
            "depth": (sample.depth / unit).astype(np.float16),
            "optical_flow": sample.optical_flow.astype(np.float16),
            "scene_flow": (scene.scene_flow / unit).astype(np.float16),
            "flow_valid": sample.flow_valid,
        }
        if not np.array_equal(scene.depth, sample.depth[scene.frames], equal_nan=True):
            arrays["scene_depth"] = (scene.depth / unit).astype(np.float16)
    # NumPy's own writer has one compression level, which is several times slower.
    with (
        atomic_path(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_prepared(path: Path) -> TrainingSample:
    arrays = read_arrays(path)
    if not _is_current(arrays):
        raise InputError(f"{path}: not a training sample of format {FORMAT_VERSION}; {_REMEDY}")
    try:
        return _unpack(path, arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a damaged training sample ({error}); {_REMEDY}") from error


def recipe_of(path: Path) -> str | None:
    """What the file was made from; None if it is missing, damaged or of an older format."""
    try:
        arrays = read_arrays(path, {"version", "recipe"})
    except InputError:
        return None
    if not arrays:
        raise InputError(f"{path}: is no training sample, and would be overwritten; choose another folder")
    return str(arrays.get("recipe")) if _is_current(arrays) else None


def list_prepared(folder: Path) -> dict[str, Path]:
    found = {clip_id(path.stem): path for path in sorted(folder.glob("*.npz")) if not is_litter(path)}
    if not found:
        raise InputError(f"{folder}: holds no training samples; make them with `worldreel prepare`")
    return found


def _is_current(arrays: Arrays) -> bool:
    return "version" in arrays and arrays["version"].tolist() == FORMAT_VERSION


def _unpack(path: Path, arrays: Arrays) -> TrainingSample:
    unit = np.float32(arrays["unit"].item())
    video, flow, valid = arrays["video"], arrays["optical_flow"].astype(np.float32), arrays["flow_valid"]
    depth = _depth(arrays["depth"], unit)
    parts = {name: arrays[name] for name in _SCENE_PARTS}
    parts["depth"] = (
        _depth(arrays["scene_depth"], unit) if "scene_depth" in arrays else depth[parts["frames"]]
    )
    scene = Scene.checked(path, parts | {"scene_flow": arrays["scene_flow"] * unit})
    shapes = (video.shape, flow.shape, valid.shape, scene.size)
    if shapes != ((*depth.shape, 3), (*depth.shape, 2), parts["depth"].shape, depth.shape[1:]):
        raise ValueError("its maps differ in size")
    views = zip(parts["depth"], parts["intrinsics"], parts["camera_to_world"], strict=True)
    scene = replace(scene, points=np.stack([back_project(*view) for view in views]))
    clip, caption = str(arrays["clip"]), str(arrays["caption"])
    return TrainingSample(clip, caption, float(arrays["fps"]), video, depth, flow, scene, valid)


def _depth(stored: np.ndarray, unit: np.float32) -> np.ndarray:
    depth = stored * unit
    depth[~is_valid_depth(depth)] = np.nan
    return depth
