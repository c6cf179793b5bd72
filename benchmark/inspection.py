"""`worldreel inspect` as a function."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.annotators.mistakes.check import check_conventions
from worldreel.errors import Faults, InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.conversion import convert_rows
from worldreel.formats.finding import find_geometry, geometry_names, holds_geometry, is_geometry_folder
from worldreel.formats.reading import open_geometry
from worldreel.formats.stored import StoredGeometry
from worldreel.formats.timing import rows_and_frames
from worldreel.formats.videos import find_videos, geometry_beside, open_video
from worldreel.media.animation import ANIMATION_SUFFIXES
from worldreel.media.clip import VIDEO_SUFFIXES, Clip
from worldreel.media.format import Format
from worldreel.media.images import IMAGE_SUFFIXES, checked_size, images_in
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.protocols import Protocol
from worldreel.scene import Scene
from worldreel.scene.cameras import is_valid_depth

_SAMPLED_MAPS = 8
_SAMPLED_CLIPS = 20
_JUMP = 10  # A step this many times the typical one, and a quarter of the path, is a jump.
_FAR_TRAVEL = 100  # Median depths.


@dataclass
class Inspection:
    facts: list[tuple[str, str]] = field(default_factory=list)  # Headings, and what stands under them.
    warnings: list[str] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)  # What cannot be read at all.
    has_video: bool = False
    scene_parts: set[str] = field(default_factory=set)  # The names of `Scene`'s fields that every scene has.

    @property
    def metrics(self) -> list[str]:
        """The metrics that this input allows with no other, under either protocol."""
        supplied = {"video", "solution", *(("scene", "annotation") if self.scene_parts else ())}
        recipes = recipes_of(Protocol("paper")) | recipes_of(Protocol("lite"))
        return [
            metric.name
            for metric, recipe in recipes.items()
            if recipe.inputs <= supplied and self.scene_parts.issuperset(recipe.scene_parts)
        ]

    def __str__(self) -> str:
        allowed = f"{'' if self.has_video else 'beside its video, '}{', '.join(self.metrics)}"
        allowed += "; more with --reference, --images or --cameras"
        rows = [
            *self.facts,
            ("Metrics", allowed),
            *(("Looks wrong", warning) for warning in dict.fromkeys(self.warnings)),
        ]
        if not (self.warnings or self.faults):
            rows.append(("Looks wrong", "nothing"))
        return "\n".join(f"{heading + ':':<13} {text}" for heading, text in rows)


def inspect_path(path: Path, conventions: Conventions = UNDECLARED) -> Inspection:
    """Describe a video with the geometry beside it, a geometry file or folder, or a folder of clips."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir() and not is_geometry_folder(path):
        clips = find_videos(path, Faults())
        if clips or not images_in(path):
            return _inspect_folder(path, clips, conventions)
    elif path.is_dir() or path.suffix.lower() not in VIDEO_SUFFIXES | IMAGE_SUFFIXES | ANIMATION_SUFFIXES:
        return _inspect_clips([(_video_beside(path), path)], conventions)
    return _inspect_clips([(path, geometry_beside(path))], conventions)


def _video_beside(geometry: Path) -> Path | None:
    name = geometry.name if geometry.is_dir() else geometry.stem
    videos = (geometry.parent / f"{name}{suffix}" for suffix in sorted(VIDEO_SUFFIXES))
    video = next((video for video in videos if video.exists()), None)
    return video if video and holds_geometry(geometry) else None


def _inspect_folder(folder: Path, clips: dict[str, Path], conventions: Conventions) -> Inspection:
    faults, geometry = Faults(), {}
    for name in sorted({*clips, *geometry_names(folder)}):
        with faults.collect():
            if found := find_geometry(folder, name):
                geometry[name] = found
    if not (clips or geometry or faults):
        raise InputError(f"{folder}: holds no videos, frames or geometry")
    # MegaSaM's files answer to two names.
    names = sorted({*clips, *{path: name for name, path in reversed(geometry.items())}.values()})
    sampled = names[:: -(-len(names) // _SAMPLED_CLIPS) or 1]
    inspection = _inspect_clips([(clips.get(name), geometry.get(name)) for name in sampled], conventions)
    summary = f"{len(clips)} clips, and geometry for {len(set(geometry.values()))}"
    if len(sampled) < len(names):
        summary += f"; {len(sampled)} of them were opened"
    inspection.facts.insert(0, ("Folder", summary))
    inspection.faults += faults
    if geometry and (lacking := sorted(clips.keys() - geometry.keys())):
        inspection.warnings.append(
            f"{len(lacking)} of the clips have no geometry, the first being {lacking[0]}"
        )
    return inspection


def _inspect_clips(items: list[tuple[Path | None, Path | None]], conventions: Conventions) -> Inspection:
    """Describe pairs of a video and its geometry, either of which may be missing."""
    inspection, facts, parts, pairs = Inspection(), [], [], []
    for video, source in items:
        with inspection.faults.collect():
            clip = open_video(video) if video else None
            if clip:
                inspection.has_video = True
                facts.append(("Video", _describe_clip(clip)))
            if source:
                stored = open_geometry(source, conventions)
                cameras, sample = _read(stored, clip, conventions, inspection.warnings)
                facts += _describe_geometry(stored, cameras, sample, conventions)
                inspection.warnings += [f"{source}: {text}" for text in _oddities(cameras, sample)]
                parts.append(sample.arrays.keys() - {"frames", "coverage"})
                if clip or (clip := _sensor_clip(stored)):
                    inspection.has_video = True
                    pairs.append((clip, source))
    inspection.facts, inspection.scene_parts = _tallied(facts), set.intersection(*parts) if parts else set()
    try:
        inspection.warnings += check_conventions("against the video", pairs, conventions)
    except InputError as error:
        inspection.warnings += error.faults
    return inspection


def _sensor_clip(stored: StoredGeometry) -> Clip | None:
    """Return the colour frames of an RGB-D sequence. They need no digest, since nothing is cached."""
    if not stored.images:
        return None
    format = Format(len(stored.images), *checked_size(stored.images[0]), 30)
    return Clip(Path(stored.source), "", "", format, tuple(stored.images))


def _read(
    stored: StoredGeometry, clip: Clip | None, conventions: Conventions, warnings: list[str]
) -> tuple[Scene, Scene]:
    """Return all the cameras, and the whole scene on a few frames."""
    try:
        rows, frames = rows_and_frames(stored, clip.stored if clip else None, conventions)
    except InputError as error:
        warnings += error.faults
        rows = frames = np.arange(stored.count)
    if clip and stored.frames is not None and frames[-1] >= clip.stored.frames:
        warnings.append(f"{stored.source}: describes frame {frames[-1]}, past its video's last")
    size = clip.stored.size if clip else None
    few = np.unique(np.linspace(0, len(rows) - 1, _SAMPLED_MAPS).round().astype(int))
    cameras = replace(stored, intrinsics=None, read_maps=lambda rows: {})
    return (
        convert_rows(cameras, rows, frames, size, conventions),
        convert_rows(stored, rows[few], frames[few], size, conventions),
    )


def _describe_clip(clip: Clip) -> str:
    format = clip.stored
    size = f"{format.frames} frames of {format.height}x{format.width} (height x width)"
    if clip.images:
        return f"{size}, as images, which state no rate"
    return f"{size} at {format.fps:.5g} fps, {format.frames / format.fps:.3g} s"


def _describe_geometry(
    stored: StoredGeometry, cameras: Scene, sample: Scene, conventions: Conventions
) -> Iterable[tuple[str, str]]:
    frames = cameras.frames
    shown = ", ".join(map(str, frames if len(frames) < 5 else [*frames[:3], "...", frames[-1]]))
    yield "Format", stored.format
    yield "Frames", f"{len(frames)} ({shown})"
    if stored.stamps is not None and (seconds := np.ptp(stored.stamps)):
        yield "Rate", f"{(stored.count - 1) / seconds:.4g} poses a second, over {seconds:.4g} s"
    shapes = {name: (len(frames), *array.shape[1:]) for name, array in sample.arrays.items()}
    yield (
        "Arrays",
        ", ".join(f"{name} {shapes[name]}" for name in shapes if name not in ("frames", "coverage")),
    )
    declared = f" (declared: {conventions})" if str(conventions) else ""
    meant = conventions.over(replace(stored.usual, first_number=None))
    yield "Conventions", f"{meant}{declared}"
    if sample.coverage is not None:
        top, left, bottom, right = sample.coverage
        yield "Maps cover", f"{top:.1%} to {bottom:.1%} of the height, {left:.1%} to {right:.1%} of the width"
    if sample.depth is not None and len(known := sample.depth[is_valid_depth(sample.depth)]):
        low, middle, high = np.quantile(known, (0.01, 0.5, 0.99))
        share = known.size / sample.depth.size
        yield (
            "Depth",
            f"median {middle:.3g}, mostly from {low:.3g} to {high:.3g}, known on {share:.0%} of pixels",
        )
    if (poses := cameras.camera_to_world) is not None and len(poses) > 1:
        rotations = Rotation.from_matrix(poses[:, :3, :3])
        turns = np.degrees((rotations[:-1].inv() * rotations[1:]).magnitude())
        yield (
            "Camera",
            (
                f"travels {_steps(poses).sum():.3g} and turns {turns.sum():.1f}°; ends "
                f"{np.linalg.norm(poses[-1, :3, 3] - poses[0, :3, 3]):.3g} and "
                f"{np.degrees((rotations[0].inv() * rotations[-1]).magnitude()):.1f}° from its start"
            ),
        )
    yield from (("Note", remark) for remark in stored.remarks)


def _steps(poses: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)


def _oddities(cameras: Scene, sample: Scene) -> Iterable[str]:
    """Yield what looks wrong without a video."""
    known = None if sample.depth is None else sample.depth[is_valid_depth(sample.depth)]
    if sample.depth is not None and known is not None and known.size < sample.depth.size / 4:
        yield f"{1 - known.size / sample.depth.size:.0%} of the depth is zero, negative or not finite"
    if sample.intrinsics is not None and sample.size:
        centre = (sample.intrinsics[0, :2, 2] + 0.5) / sample.size[::-1]
        if np.abs(centre - 0.5).max() > 0.2:
            yield f"the principal point is at {centre[0]:.0%}, {centre[1]:.0%} of the maps, not central"
    if (poses := cameras.camera_to_world) is None or len(poses) < 2:
        return
    steps = _steps(poses)
    if np.allclose(poses, poses[0]):
        yield "all the poses are the same"
    elif steps.max() > max(_JUMP * np.median(steps), steps.sum() / 4) and np.median(steps) > 1e-6:
        yield f"the camera jumps after frame {cameras.frames[steps.argmax()]}"
    if known is not None and known.size and steps.sum() > 1e-6:
        travel = steps.sum() / np.median(known)
        if travel > _FAR_TRAVEL or (travel < 1 / _FAR_TRAVEL and np.median(known) > _FAR_TRAVEL):
            yield f"the camera travels {travel:.2g} median depths; are depth and translations in one unit?"


def _tallied(facts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return each heading's most common texts, with their counts where there are several clips."""
    rows = []
    for heading in dict.fromkeys(heading for heading, _ in facts):
        counts = Counter(text for other, text in facts if other == heading)
        for text, count in counts.most_common(3):
            rows.append((heading, text if counts.total() == 1 else f"{text} [{count} of {counts.total()}]"))
    return rows
