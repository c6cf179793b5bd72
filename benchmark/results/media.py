"""Where a run's videos and scenes are, for the site and for scoring again. No score depends on this file."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from worldreel.data.completion import on_whole_frames
from worldreel.errors import InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.formats.conventions import Conventions
from worldreel.formats.videos import geometry_beside, open_video
from worldreel.media.clip import Clip, pixel_key
from worldreel.media.format import Crop, Format, Window
from worldreel.plumbing.files import Arrays, cache_path, file_digest
from worldreel.plumbing.npz import read_arrays
from worldreel.scene import Scene

MEDIA = "media.json"
REAL, IMAGE = "", "/image"  # In the place of a method: the real clip, and an input image given apart.
_DRAWN = ("depth", "camera_to_world")
_FORMAT_1_FIELDS = ("split", "method", "clip", "path", "digest", "fps", "window", "annotation")


@dataclass(frozen=True)
class Media:
    split: str
    method: str
    clip: str
    path: Path
    digest: str
    fps: float
    window: Window | None
    annotation: str | None = None  # Its key in the cache.
    sample: int = 0
    scene_digest: str | None = None  # Of its geometry, as it was scored.
    conventions: str = ""
    paths: str | None = None  # The key in the cache of its estimated and its requested path.

    @property
    def pixel_key(self) -> str:
        return pixel_key(self.digest, self.window)

    def scene(self) -> Scene | None:
        """Return its scene, unless that has changed since it was scored."""
        if not (self.scene_digest and (clip := self.open()) and (source := geometry_beside(self.path))):
            return None
        geometry = ClipGeometry(source, clip, Conventions.parse(self.conventions))
        if geometry.digest != self.scene_digest or not geometry.frames:
            return None
        return on_whole_frames(geometry.load(geometry.frames))

    def camera_paths(self) -> Arrays:
        """Return its `requested` path and any `estimated` one, while the cache has them."""
        path = cache_path("features", str(self.paths), ".npz")
        return read_arrays(path, {"requested", "estimated"}) if self.paths and path.exists() else {}

    def reconstruction(self) -> Scene | None:
        """Return what the annotator made of the video, while the cache has it."""
        path = cache_path("annotations", str(self.annotation), ".npz")
        return on_whole_frames(Scene.load(path, _DRAWN)) if self.annotation and path.exists() else None

    def open(self) -> Clip | None:
        """Return the clip as it was scored; None if its file has gone or changed."""
        try:
            clip = open_video(self.path).at_rate(self.fps)
        except InputError:
            return None
        return replace(clip, window=self.window) if clip.digest == self.digest else None


def media_text(media: Iterable[Media], out: Path) -> str:
    """Return the content of `media.json`. Paths inside `out` are relative, so that it can be moved."""
    home, rows = out.absolute(), []
    for video in media:
        path = video.path.absolute()
        rows.append(
            asdict(video) | {"path": str(path.relative_to(home) if path.is_relative_to(home) else path)}
        )
    return json.dumps({"format_version": 2, "videos": rows})


def load_media(out: Path) -> list[Media]:
    if not (out / MEDIA).exists():
        return []
    try:
        record = json.loads((out / MEDIA).read_bytes())
        rows = [_from_format_1(row, out) for row in record] if isinstance(record, list) else record["videos"]
        return [Media(**row | {"path": out / row["path"], "window": _window(row["window"])}) for row in rows]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{out / MEDIA}: not written by worldreel; move it away, or choose another folder"
        ) from error


def _from_format_1(row: list[Any], out: Path) -> dict[str, Any]:
    fields = dict(zip(_FORMAT_1_FIELDS, row, strict=True))
    scene = (out / fields["path"]).with_suffix(".npz")
    return fields | {"scene_digest": file_digest(scene) if scene.exists() else None}


def _window(fields: dict[str, Any] | None) -> Window | None:
    if fields is None:
        return None
    return Window(fields["start"], fields["step"], Crop(**fields["crop"]), Format(**fields["format"]))
