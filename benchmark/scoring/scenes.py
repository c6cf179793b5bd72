"""Giving cases their scenes and the real clips' labels, on the frames that are scored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from worldreel.benchmark.declarations import REFERENCE, check_against_videos, scoped
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.videos import Video
from worldreel.errors import Faults, InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.formats.conventions import Conventions
from worldreel.metrics.recipe import Input, SceneSource
from worldreel.plumbing.parallel import open_all
from worldreel.plumbing.text import some
from worldreel.scene import geometry_frames

_FramesByClip = dict[tuple[str, str], list[int]]  # By split and clip.
_REAL_CLIPS = "the real clips"


@dataclass(frozen=True)
class SceneLayout:
    frames: _FramesByClip  # On which geometry is scored.
    label_frames: _FramesByClip  # On which it is compared with the labels.
    parts: dict[str, set[str]]  # The arrays of each method's scenes.
    labels: dict[Video, ClipGeometry]  # By real clip.


def with_scenes(
    cases: list[Case],
    conventions: Mapping[str, Conventions],
    reads_labels: bool,
    faults: Faults,
    notes: list[str],
) -> tuple[list[Case], SceneLayout]:
    by_method = defaultdict(list)
    for case in cases:
        by_method[case.method].append(case.generated)
    scenes: dict[Video, ClipGeometry] = {}
    layout = SceneLayout({}, {}, {}, {})
    for method, videos in by_method.items():
        found = _checked(
            method, videos, conventions[method], method if len(by_method) > 1 else None, faults, notes
        )
        layout.parts[method] = {part for scene in found.values() for part in scene.parts}
        scenes |= found
    if scenes and reads_labels:
        real = list(dict.fromkeys(case.real for case in cases if case.real))
        layout.labels.update(_checked(_REAL_CLIPS, real, conventions[REFERENCE], REFERENCE, faults, notes))

    by_clip = defaultdict(list)
    for case in cases:
        if case.generated in scenes:
            by_clip[case.split, case.clip].append(case)
    for key, samples in by_clip.items():
        with faults.collect():
            of_clip = [scenes[case.generated] for case in samples]
            layout.frames[key] = _scored_frames(of_clip)
            if samples[0].real in layout.labels:
                layout.label_frames[key] = _labelled_frames(
                    of_clip, layout.labels[samples[0].real], layout.frames[key]
                )

    def attached(case: Case) -> Case:
        if case.generated not in scenes or not (frames := layout.frames.get((case.split, case.clip))):
            return case
        sources: dict[Input, SceneSource] = {"scene": _source(scenes[case.generated], frames)}
        if case.real and (frames := layout.label_frames.get((case.split, case.clip))):
            sources |= {
                "labelled_scene": _source(scenes[case.generated], frames),
                "labels": _source(layout.labels[case.real], frames),
            }
        return replace(case.with_scenes(sources), geometry=scenes[case.generated])

    return list(map(attached, cases)), layout


def _source(geometry: ClipGeometry, frames: list[int]) -> SceneSource:
    return SceneSource(geometry.key(frames), partial(geometry.load, frames))


def _checked(
    holder: str,
    videos: list[Video],
    conventions: Conventions,
    scope: str | None,
    faults: Faults,
    notes: list[str],
) -> dict[Video, ClipGeometry]:
    """Check a method's scenes, or the labels. All of the videos must have one, with the same arrays."""
    sources = open_all(videos, lambda video: video.geometry, faults)
    if not (found := {video: source for video, source in sources.items() if source is not None}):
        return {}
    faults += [
        f"{video.clip.path.with_name(video.clip.name)}.npz: missing, "
        f"though other clips of {holder} have geometry"
        for video in sources
        if video not in found
    ]

    def check(video: Video) -> ClipGeometry:
        with scoped(scope):
            return ClipGeometry(found[video], video.clip, conventions.over(video.conventions)).checked()

    scenes = open_all(found, check, faults)
    parts = {part for scene in scenes.values() for part in scene.parts}
    faults += [
        f"{scene.place}: lacks {', '.join(sorted(parts - scene.parts))}, "
        f"though other scenes of {holder} do not"
        for scene in scenes.values()
        if parts - scene.parts
    ]
    notes += [f"{holder}: {remark}." for scene in scenes.values() for remark in scene.remarks]
    with faults.collect():
        notes += check_against_videos(holder, list(scenes.values()), scope)
    return scenes


def _scored_frames(scenes: list[ClipGeometry]) -> list[int]:
    """Return every fourth frame; or the frames that the scenes do have, if all have the same."""
    standard = geometry_frames(scenes[0].clip.format.frames).tolist()
    if all(set(standard) <= set(scene.frames) for scene in scenes):
        return standard
    if scenes[0].frames and all(scene.frames == scenes[0].frames for scene in scenes):
        return scenes[0].frames
    listed = "; ".join(f"{scene.place} has {some(scene.frames)}" for scene in scenes)
    raise InputError(
        f"scenes on different frames cannot be compared ({listed}); give frames {some(standard)}"
    )


def _labelled_frames(scenes: list[ClipGeometry], labels: ClipGeometry, scored: list[int]) -> list[int]:
    """Return all frames that have labels, if every scene has them; or else the geometry frames."""
    if labels.frames and all(set(labels.frames) <= set(scene.frames) for scene in scenes):
        return labels.frames
    if not set(scored) <= set(labels.frames):
        raise InputError(f"{labels.place}: lacks some of the frames {some(scored)}")
    return scored
