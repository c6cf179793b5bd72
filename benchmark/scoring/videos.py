"""A clip with its scene, wherever the two came from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import scene_beside
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import Arrays, arrays_digest, digest, file_digest, remembered
from worldreel.plumbing.npz import array_names
from worldreel.plumbing.parallel import SCORING_THREADS, run_each
from worldreel.scene import Scene

SCENE_PARTS = [part.name for part in fields(Scene)]


@dataclass(frozen=True, eq=False)
class Video:
    clip: Clip
    scene: Path | Arrays | None = None  # Not read unless a metric needs it.

    @classmethod
    def open(cls, path: Path) -> Self:
        scene = scene_beside(path)
        return cls(Clip.open(path), scene if scene.exists() else None)


Videos = Path | Mapping[str, Video]  # A folder, or its like in memory.


@dataclass(frozen=True)
class CheckedScene:
    """What planning needs to know of a video's scene, which has been read and found sound."""

    video: Video
    digest: str
    frames: list[int]
    parts: list[str]
    unread: list[str]  # Its arrays that are no part of a scene.

    @classmethod
    def of(cls, video: Video) -> Self:
        assert video.scene is not None
        try:
            content = (
                file_digest(video.scene) if isinstance(video.scene, Path) else arrays_digest(video.scene)
            )
        except OSError as error:
            raise InputError(f"{video.scene}: {error.strerror}") from error
        names = array_names(video.scene) if isinstance(video.scene, Path) else list(video.scene)
        parts = [name for name in names if name in SCENE_PARTS[1:]]
        if not parts:
            raise InputError(
                f"{_place(video)}: holds {', '.join(names) or 'nothing'}, and none of the arrays of a scene "
                f"({', '.join(SCENE_PARTS[1:])}); rename them"
            )
        frames = remembered("scenes", content, lambda: _load(video).frames.tolist())
        return cls(video, content, frames, parts, [name for name in names if name not in SCENE_PARTS])

    @property
    def place(self) -> str:
        return _place(self.video)

    def on(self, frames: list[int]) -> SceneSource:
        return SceneSource(digest(self.digest, frames), lambda: _load(self.video).on_frames(frames))


def _place(video: Video) -> str:
    return str(video.scene) if isinstance(video.scene, Path) else f"the scene of {video.clip.path}"


def _load(video: Video) -> Scene:
    if isinstance(video.scene, Path):
        return Scene.load(video.scene)
    return Scene.checked(
        _place(video), {name: part for name, part in (video.scene or {}).items() if name in SCENE_PARTS}
    )


def open_all[Item, Opened](
    items: Iterable[Item], open_one: Callable[[Item], Opened], faults: Faults
) -> dict[Item, Opened]:
    """Open the items side by side, since hashing and demuxing release the interpreter."""
    unique = list(dict.fromkeys(items))
    jobs, opened = dict(run_each(open_one, unique, SCORING_THREADS, None)), {}
    for item in unique:
        with faults.collect():
            opened[item] = jobs[item].result()
    return opened
