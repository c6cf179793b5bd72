"""Giving cases their scene files, their annotations, and the real clips' labels."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from worldreel.annotators.base import Annotator
from worldreel.annotators.cached import annotation, annotation_key
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.inputs import open_all
from worldreel.errors import Faults, InputError
from worldreel.media.clip import Clip
from worldreel.media.folders import scene_beside
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import digest, file_digest, remembered
from worldreel.plumbing.text import some
from worldreel.scene import Scene, geometry_frames

FramesByClip = dict[tuple[str, str], list[int]]  # By split and clip.


@dataclass(frozen=True)
class _SceneFile:
    path: Path
    digest: str
    frames: list[int]

    def on(self, frames: list[int]) -> SceneSource:
        return SceneSource(digest(self.digest, frames), lambda: Scene.load(self.path).on_frames(frames))


def _open(path: Path) -> _SceneFile:
    try:
        content = file_digest(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return _SceneFile(path, content, remembered("scenes", content, lambda: Scene.load(path).frames.tolist()))


def _beside(clip: Clip) -> Path:
    return scene_beside(clip.path)


def attach_scenes(cases: list[Case], faults: Faults, notes: list[str]) -> FramesByClip:
    """Returns the frames that each clip's geometry is scored on."""
    by_method = defaultdict(list)
    for case in cases:
        by_method[case.split, case.method].append(case)
    with_scene = []
    for (_, method), own in by_method.items():
        lacking = [_beside(case.video) for case in own if not _beside(case.video).exists()]
        if len(lacking) == len(own):
            continue
        if not all(case.video.is_uncut for case in own):
            notes.append(f"{method}: geometry is not scored, because --fit crops or retimes its videos.")
            continue
        faults.extend(f"{path}: missing, though other clips of {method} have a scene" for path in lacking)
        with_scene += [case for case in own if _beside(case.video).exists()]

    real = [case.clips["reference"] for case in with_scene if "reference" in case.clips]
    labelled = [_beside(clip) for clip in real if clip.is_uncut and _beside(clip).exists()]
    files = open_all([*(_beside(case.video) for case in with_scene), *labelled], _open, faults)
    by_clip = defaultdict(list)
    for case in with_scene:
        if file := files.get(_beside(case.video)):
            by_clip[case.split, case.clip].append((case, file))
    frames: FramesByClip = {}
    for key, scenes in by_clip.items():
        with faults.collect():
            chosen = frames[key] = _scored_frames(scenes)
            for case, file in scenes:
                case.scenes["scene"] = file.on(chosen)
                if "reference" in case.clips and (labels := files.get(_beside(case.clips["reference"]))):
                    if not set(chosen) <= set(labels.frames):
                        raise InputError(f"{labels.path}: lacks some of the frames {some(chosen)}")
                    case.scenes["labels"] = labels.on(chosen)
    return frames


def _scored_frames(scenes: list[tuple[Case, _SceneFile]]) -> list[int]:
    """Every fourth frame; or the frames that the scenes do have, if all have the same."""
    for case, file in scenes:
        if file.frames[-1] >= case.video.stored.frames:
            raise InputError(f"{file.path}: describes frame {file.frames[-1]}, past its video's last")
    length = scenes[0][0].video.format.frames
    standard = geometry_frames(length).tolist()
    if all(set(standard) <= set(file.frames) for _, file in scenes):
        return standard
    own = [frame for frame in scenes[0][1].frames if frame < length]
    if own and all(file.frames == scenes[0][1].frames for _, file in scenes):
        return own
    listed = "; ".join(f"{file.path} has {some(file.frames)}" for _, file in scenes)
    raise InputError(
        f"scenes on different frames cannot be compared ({listed}); give frames {some(standard)}"
    )


def attach_annotations(cases: list[Case], frames: FramesByClip, annotator: Annotator, faults: Faults) -> None:
    def load(clip: Clip, numbers: list[int]) -> Scene:
        return Scene.load(annotation(annotator, clip, numbers))

    for case in cases:
        if "scene" in case.scenes:
            with faults.collect():
                numbers = frames[case.split, case.clip]
                key = annotation_key(annotator, case.video, numbers)
                case.scenes["annotation"] = SceneSource(key, partial(load, case.video, numbers))
