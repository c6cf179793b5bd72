"""A split's file: one row a clip, with its video, prompt, window and motion."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from worldreel.errors import Faults, InputError
from worldreel.media.folders import clip_id
from worldreel.media.format import Crop, Format, Window, check_limits
from worldreel.plumbing.csv_files import to_csv, unescape
from worldreel.plumbing.csv_rows import Row, read_rows

_CROP_COLUMNS = ("crop_top", "crop_left", "crop_height", "crop_width")
_FORMAT_COLUMNS = ("frames", "height", "width", "fps")
_WINDOW_COLUMNS = ("start", "step", *_CROP_COLUMNS, *_FORMAT_COLUMNS)
_LIKE_PROMPT = {"caption", "captions", "description", "prompts", "text"}
MOTION_DECIMALS = 5


@dataclass(frozen=True)
class Motion:
    """3D motion over a clip's window. Both parts are free of the scene's scale."""

    camera: float
    objects: float | None  # None where nothing tells the moving pixels from the still ones.
    formula: str

    @property
    def total(self) -> float:
        return round(self.camera + (self.objects or 0), MOTION_DECIMALS)


@dataclass(frozen=True)
class Entry:
    video: str | None = None  # Relative to the data set's root.
    window: Window | None = None
    prompt: str = ""
    motion: Motion | None = None
    cameras: Path | None = None  # The requested path. In the file, it is relative to the manifest.


@dataclass(frozen=True)
class Split:
    name: str
    clips: dict[str, Entry]


def read_manifest(path: Path) -> Split:
    """Only `clip` is required. Clips come in the order of their ids, whatever the order of the rows."""
    clips: dict[str, Entry] = {}
    faults = Faults()
    rows = read_rows(path, ["clip"])
    if rows and "prompt" not in rows[0].cells and (near := sorted(_LIKE_PROMPT & rows[0].cells.keys())):
        raise InputError(
            f"{path}: has a column `{near[0]}` and none named `prompt`; "
            "rename it, or add an empty `prompt` column to generate without text"
        )
    for row in rows:
        with faults.collect():
            clip = clip_id(unescape(row.text("clip")))
            if not clip or clip.startswith(".") or "/" in clip or "\\" in clip:
                raise row.fault("clip", "a clip's file name, without folder and suffix")
            if clip in clips:
                raise InputError(f"{row.place}: clip {clip!r} is listed twice; keep one row")
            video = unescape(row.inner_path("video")) if row.text("video") else None
            cameras = (
                path.parent / unescape(row.text("cameras")).replace("\\", "/")
                if row.text("cameras")
                else None
            )
            clips[clip] = Entry(video, _window(row), unescape(row.text("prompt")), _motion(row), cameras)
    faults.raise_if_any()
    if not clips:
        raise InputError(f"{path}: lists no clips")
    return Split(path.stem, dict(sorted(clips.items())))


def manifest_text(split: Split, folder: Path = Path()) -> str:
    """Return the text of a manifest that is to lie in `folder`."""
    rows = [_cells(clip, entry, folder) for clip, entry in sorted(split.clips.items())]
    return to_csv(pd.DataFrame(rows).convert_dtypes())


def _window(row: Row) -> Window | None:
    if not any(row.text(column) for column in _WINDOW_COLUMNS):
        return None
    frames, height, width = (row.whole(column, 1) for column in _FORMAT_COLUMNS[:3])
    check_limits(row.place, frames, height, width)
    crop = Crop(*map(row.whole, _CROP_COLUMNS, (0, 0, 1, 1), strict=True))
    format = Format(frames, height, width, row.positive("fps"))
    return Window(row.whole("start"), row.positive("step"), crop, format)


def _motion(row: Row) -> Motion | None:
    if not row.text("camera_motion"):
        return None
    objects = row.number("object_motion") if row.text("object_motion") else None
    return Motion(row.number("camera_motion"), objects, row.text("motion_formula"))


def _cells(clip: str, entry: Entry, folder: Path) -> dict[str, object]:
    cells: dict[str, object] = {"clip": clip, "video": entry.video}
    if window := entry.window:
        crop = {f"crop_{name}": value for name, value in asdict(window.crop).items()}
        cells |= {"start": window.start, "step": window.step, **crop, **asdict(window.format)}
    if motion := entry.motion:
        cells |= {
            "motion": motion.total,
            "camera_motion": motion.camera,
            "object_motion": motion.objects,
            "motion_formula": motion.formula,
        }
    if entry.cameras:
        cells["cameras"] = entry.cameras.relative_to(folder, walk_up=True).as_posix()
    return cells | {"prompt": entry.prompt}
