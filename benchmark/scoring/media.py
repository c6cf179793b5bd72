"""Where a run's videos and scenes are, for the report. No score depends on this file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import scene_beside
from worldreel.media.format import Crop, Format, Window
from worldreel.plumbing.files import cache_path, write_text
from worldreel.scene import Scene

if TYPE_CHECKING:
    from worldreel.benchmark.scoring.cases import Case

MEDIA = "media.json"
REAL = ""  # In the place of a method.
_DRAWN = ("depth", "camera_to_world")


@dataclass(frozen=True)
class Media:
    path: Path
    digest: str
    fps: float
    window: dict[str, Any] | None
    annotation: str | None  # Its key in the cache.

    def scene(self) -> Scene | None:
        """Its depth and cameras, unless the clip was cut so that they no longer describe it."""
        clip, path = self.open(), scene_beside(self.path)
        return Scene.load(path, _DRAWN) if clip and clip.is_uncut and path.exists() else None

    def reconstruction(self) -> Scene | None:
        """What the annotator made of the video, while the cache has it."""
        path = cache_path("annotations", str(self.annotation), ".npz")
        return Scene.load(path, _DRAWN) if self.annotation and path.exists() else None

    def open(self) -> Clip | None:
        """The clip as it was scored; None if its file has gone or changed."""
        try:
            clip = Clip.open(self.path).at_rate(self.fps)
        except InputError:
            return None
        if clip.digest != self.digest:
            return None
        if own := self.window:
            return clip.through(
                Window(own["start"], own["step"], Crop(**own["crop"]), Format(**own["format"]))
            )
        return clip


def save_media(cases: list[Case], out: Path) -> None:
    """Of each clip's first sample. Paths inside `out` are relative, so that it can be moved."""
    rows, home = {}, out.absolute()
    for case in reversed(cases):
        annotation = case.scenes["annotation"].key if "annotation" in case.scenes else None
        for method, clip, key in (
            (case.method, case.video, annotation),
            (REAL, case.clips.get("reference"), None),
        ):
            if clip and (place := (case.split, method, case.clip)) and (method != REAL or place not in rows):
                path = clip.path.absolute()
                stored = path.relative_to(home) if path.is_relative_to(home) else path
                rows[place] = [
                    *place,
                    str(stored),
                    clip.digest,
                    clip.stored.fps,
                    clip.window and asdict(clip.window),
                    key,
                ]
    write_text(out / MEDIA, json.dumps(list(rows.values())))


def load_media(out: Path) -> dict[tuple[str, str, str], Media]:
    """By split, method and clip."""
    try:
        rows = json.loads((out / MEDIA).read_bytes()) if (out / MEDIA).exists() else []
        return {(split, method, clip): Media(out / path, *rest) for split, method, clip, path, *rest in rows}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{out / MEDIA}: not as worldreel wrote it; delete it, or repeat the scoring"
        ) from error
