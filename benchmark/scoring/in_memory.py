"""Videos, images and scenes as a program hands them over: folders, files, arrays or tensors."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from worldreel.benchmark.scoring.options import Cameras
from worldreel.benchmark.scoring.videos import Video, Videos
from worldreel.errors import Faults, InputError
from worldreel.formats.videos import find_videos
from worldreel.media.arrays import as_frames, as_numpy
from worldreel.media.clip import Clip
from worldreel.media.folders import clip_id
from worldreel.plumbing.files import Arrays
from worldreel.plumbing.text import some
from worldreel.scene import Scene

type GivenVideos = str | PathLike[str] | Mapping[str, Any]  # A folder; or by clip, a file, array or tensor.


def as_videos(
    holder: str,
    given: GivenVideos,
    scenes: Mapping[str, Any] | None = None,
    value_range: tuple[float, float] | None = None,
    are_images: bool = False,
) -> Videos:
    """Return what scoring reads. `scenes` take the place of any that lie beside the files."""
    faults = Faults()
    if isinstance(given, str | PathLike):
        if not scenes:
            return Path(given)
        given = find_videos(Path(given), faults)
    elif not isinstance(given, Mapping) or not given:
        raise InputError(f"{holder}: expected a folder, or a mapping from each clip's name to its video")
    if strays := set(scenes or ()) - set(given):
        faults.append(f"{holder}: has scenes but no videos named {some(sorted(map(repr, strays)))}")
    videos = {}
    for name, video in given.items():
        with faults.collect():
            place = Path(holder, checked_name(name))
            if isinstance(video, str | PathLike):
                opened = Video.open(Path(video))
            else:
                opened = Video(
                    Clip.of_array(place, as_frames(place, [video] if are_images else video, value_range))
                )
            scene = as_scene(place, scenes[name]) if scenes and name in scenes else None
            videos[clip_id(name)] = Video(replace(opened.clip, name=name), scene)
    faults.raise_if_any()
    return videos


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip(".") or "/" in name:
        raise InputError(f"{name!r} cannot name a method or a clip; use text without a slash")
    return name


def as_cameras(given: Any) -> Cameras | dict[str, Cameras]:
    """Return the requested path of all clips, or that of each clip."""

    def one(place: object, path: Any) -> Cameras:
        found = as_scene(place, path)
        if isinstance(found, Path):
            return found
        if "camera_to_world" not in found:
            raise InputError(f"{place}: a requested path is a file, or (N, 4, 4) camera-to-world poses")
        return found["camera_to_world"]

    return (
        {clip_id(checked_name(clip)): one(clip, path) for clip, path in given.items()}
        if isinstance(given, Mapping)
        else one("cameras", given)
    )


def as_scene(place: object, scene: Any) -> Path | Arrays:
    """An array or a tensor alone is taken for the cameras."""
    if isinstance(scene, str | PathLike):
        return Path(scene)
    parts = scene.arrays if isinstance(scene, Scene) else scene
    parts = parts if isinstance(parts, Mapping) else {"camera_to_world": parts}
    try:
        return {str(name): as_numpy(part) for name, part in parts.items() if part is not None}
    except (AttributeError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{place}: its scene is no Scene, file or mapping of arrays ({error})") from error
