"""Giving cases their scenes and the real clips' labels, on the frames that are scored."""

from collections import defaultdict
from dataclasses import dataclass

from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.videos import CheckedScene, Video, open_all
from worldreel.errors import Faults, InputError
from worldreel.media.folders import scene_beside
from worldreel.plumbing.text import some
from worldreel.scene import geometry_frames


@dataclass(frozen=True)
class SceneLayout:
    frames: dict[tuple[str, str], list[int]]  # On which geometry is scored, by split and clip.
    parts: dict[str, set[str]]  # The arrays of each method's scenes.


def with_scenes(cases: list[Case], faults: Faults, notes: list[str]) -> tuple[list[Case], SceneLayout]:
    by_method = defaultdict(list)
    for case in cases:
        by_method[case.method].append(case.generated)
    checked: dict[Video, CheckedScene] = {}
    parts = {}
    for method, videos in by_method.items():
        checked |= (scenes := _checked(method, videos, faults, notes))
        parts[method] = {part for scene in scenes.values() for part in scene.parts}
    if checked:
        real = dict.fromkeys(case.real for case in cases if case.real)
        checked |= _checked("the real clips", list(real), faults, notes)

    by_clip = defaultdict(list)
    for case in cases:
        if case.generated in checked:
            by_clip[case.split, case.clip].append(case)
    frames = {}
    for key, samples in by_clip.items():
        with faults.collect():
            scenes = {case.generated: checked[case.generated] for case in samples}
            chosen = _scored_frames(list(scenes.values()))
            if (real_video := samples[0].real) in checked and not set(chosen) <= set(
                checked[real_video].frames
            ):
                raise InputError(f"{checked[real_video].place}: lacks some of the frames {some(chosen)}")
            frames[key] = chosen

    def attached(case: Case) -> Case:
        if case.generated not in checked or not (chosen := frames.get((case.split, case.clip))):
            return case
        case = case.with_scenes({"scene": checked[case.generated].on(chosen)})
        return case.with_scenes({"labels": checked[case.real].on(chosen)}) if case.real in checked else case

    return list(map(attached, cases)), SceneLayout(frames, parts)


def _checked(holder: str, videos: list[Video], faults: Faults, notes: list[str]) -> dict[Video, CheckedScene]:
    """Check a method's scenes, or the labels. All of the videos must have one, with the same arrays."""
    if all(video.scene is None for video in videos):
        return {}
    if not all(video.clip.is_uncut for video in videos):
        notes.append(f"{holder}: geometry is not scored, because fitting crops or retimes the videos.")
        return {}
    kind = "labels" if holder == "the real clips" else "a scene"
    faults += [
        f"{scene_beside(video.clip.path)}: missing, though other clips of {holder} have {kind}"
        for video in videos
        if video.scene is None
    ]
    scenes = open_all([video for video in videos if video.scene is not None], CheckedScene.of, faults)
    parts = {part for scene in scenes.values() for part in scene.parts}
    faults += [
        f"{scene.place}: lacks {', '.join(lacking)}, though other scenes of {holder} do not"
        for scene in scenes.values()
        if (lacking := sorted(parts - set(scene.parts)))
    ]
    if unread := sorted({name for scene in scenes.values() for name in scene.unread}):
        notes.append(f"{holder}: these arrays are no part of a scene, and are not read: {some(unread, 8)}.")
    return scenes


def _scored_frames(scenes: list[CheckedScene]) -> list[int]:
    """Return every fourth frame; or the frames that the scenes do have, if all have the same."""
    for scene in scenes:
        if scene.frames[-1] >= scene.video.clip.stored.frames:
            raise InputError(f"{scene.place}: describes frame {scene.frames[-1]}, past its video's last")
    length = scenes[0].video.clip.format.frames
    standard = geometry_frames(length).tolist()
    if all(set(standard) <= set(scene.frames) for scene in scenes):
        return standard
    given = [frame for frame in scenes[0].frames if frame < length]
    if given and all(scene.frames == scenes[0].frames for scene in scenes):
        return given
    listed = "; ".join(f"{scene.place} has {some(scene.frames)}" for scene in scenes)
    raise InputError(
        f"scenes on different frames cannot be compared ({listed}); give frames {some(standard)}"
    )
