"""The splits of SpatialVID, from its metadata and annotations alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation, Slerp

from worldreel.benchmark.splits.manifest import Entry, Motion, Split
from worldreel.benchmark.splits.motion import nearest_point_motion, proxy_motion
from worldreel.benchmark.splits.selection import Selection, SplitRequest, select
from worldreel.data.holdout import is_held_out
from worldreel.data.sets.spatialvid.annotations import Annotations
from worldreel.data.sets.spatialvid.metadata import Metadata, Record
from worldreel.errors import Faults, InputError
from worldreel.media.format import Window
from worldreel.media.resize import with_short_side
from worldreel.plumbing.progress import note
from worldreel.plumbing.text import some
from worldreel.scene import geometry_frames
from worldreel.scene.cameras import pose_matrix

_MAP_SIDE = 90


def split_spatialvid(metadata: Metadata, request: SplitRequest) -> Selection:
    records = {record.id: record for record in candidate_records(metadata, request)}
    with_depth = sum(Annotations(metadata.root, record).depth_file.exists() for record in records.values())
    # Values of the two formulas cannot be ranked together.
    use_depth = with_depth == len(records)
    if not use_depth:
        note(f"Depth is there for {with_depth:,} of {len(records):,} candidates, so the proxy ranks all.")

    def measure(record: Record) -> Entry:
        labels, window = Annotations(metadata.root, record), request.window_in(record.format)
        return Entry(record.video, window, labels.caption(), _motion(labels, window, use_depth))

    return select(records, measure, request)


def candidate_records(metadata: Metadata, request: SplitRequest) -> list[Record]:
    """The held-out clips that are annotated and long enough; if those are too few, the others as well."""
    faults = Faults()

    def usable(chunk: pd.DataFrame) -> list[Record]:
        return [
            r for r in metadata.records(chunk, faults) if not request.window_in(r.format).misfit(r.format)
        ]

    records: list[Record] = []
    spare: list[pd.DataFrame] = []  # Dropped once it cannot be needed, which bounds memory.
    for chunk in metadata.chunks("annotation path"):
        held_out = np.array([is_held_out(clip.strip()) for clip in chunk["id"].tolist()], bool)
        records += usable(chunk[held_out])
        spare = [*spare, chunk[~held_out]] if len(records) < request.size else []
    if absent := sorted(metadata.absent - {""}):
        note(f"{len(absent)} groups of annotations are not downloaded, and are left out: {some(absent)}")
    if len(records) < request.size:
        note(
            f"Only {len(records)} usable clips are held out, so the splits are drawn from all clips."
            " To keep them out of training, give both manifests to `worldreel prepare --exclude`."
        )
        records += [record for chunk in spare for record in usable(chunk)]
    request.settle(faults)
    if repeated := sorted(clip for clip, count in Counter(r.id for r in records).items() if count > 1):
        raise InputError(f"{metadata.path}: lists clips twice; keep one row for each of {some(repeated)}")
    return records


def groups_to_download(root: Path, splits: Iterable[Split]) -> list[str]:
    """The groups that hold a video which the splits need and `root` lacks."""
    videos = {entry.video for split in splits for entry in split.clips.values() if entry.video}
    return sorted({PurePosixPath(video).parent.name for video in videos if not (root / video).exists()})


def _motion(labels: Annotations, window: Window, use_depth: bool) -> Motion:
    sampled = geometry_frames(window.format.frames)
    frames = [window.source_frame(frame) for frame in sampled]
    poses, rows = _poses_at(labels, frames), labels.nearest_rows(frames)
    if use_depth:
        height, width = with_short_side(window.format.size, _MAP_SIDE)
        small = replace(window, format=replace(window.format, height=height, width=width))
        return nearest_point_motion(labels.scene(rows, small))
    seconds = float(sampled[-1] / window.format.fps)
    if not labels.mask_file.exists():
        return proxy_motion(poses, labels.record.dynamic_ratio, seconds, "proxy-ratio")
    return proxy_motion(poses, labels.moving_share(rows, window.crop), seconds, "proxy-masks")


def _poses_at(labels: Annotations, frames: list[int]) -> np.ndarray:
    """Interpolated, so that clips of all frame rates are measured over the same time."""
    known, poses = labels.frames, labels.camera_to_world
    if len(known) < 2:
        raise InputError(f"{labels.folder}: has one pose; motion takes two")
    times = np.clip(frames, known[0], known[-1])
    rotations = Slerp(known, Rotation.from_matrix(poses[:, :3, :3]))(times).as_matrix()
    return pose_matrix(
        rotations, np.stack([np.interp(times, known, axis) for axis in poses[:, :3, 3].T], axis=1)
    )
