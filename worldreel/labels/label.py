"""From a data set's sample to a training sample."""

import numpy as np

from worldreel.data.prepared import TrainingSample
from worldreel.data.sample import Sample
from worldreel.errors import InputError
from worldreel.flow.estimators import FlowEstimator
from worldreel.labels.scene_flow import FrameGeometry, scene_flow_label
from worldreel.scene import Scene, geometry_frames
from worldreel.scene.cameras import is_valid_depth

LABEL_VERSION = 1


def views_of(sample: Sample) -> list[FrameGeometry]:
    parts = sample.scene.on_frames(np.arange(len(sample.video))).arrays
    instances = parts["dynamic_mask"] if sample.instances is None else sample.instances
    return list(
        map(
            FrameGeometry,
            parts["depth"],
            parts["intrinsics"],
            parts["camera_to_world"],
            instances,
            strict=True,
        )
    )


def label_sample(sample: Sample, estimator: FlowEstimator) -> TrainingSample:
    """The result is one frame shorter: the last serves only as the target of the flow before it."""
    video, views = sample.video, views_of(sample)
    count = len(video) - 1
    frames = geometry_frames(count)
    kept = sample.scene.on_frames(frames)
    if not is_valid_depth(kept.arrays["depth"]).any():
        raise InputError(f"{sample.clip}: has no valid depth")
    optical_flow = np.empty((count, *video.shape[1:3], 2), np.float32)
    labels = []
    for frame in range(count):
        forward = estimator(video[frame], video[frame + 1])
        optical_flow[frame] = forward.flow
        if frame in frames:
            backward = estimator(video[frame + 1], video[frame])
            labels.append(scene_flow_label(views[frame], views[frame + 1], forward, backward))
    scene_flow, valid = map(np.stack, zip(*labels, strict=True))
    points = np.stack([views[frame].points for frame in frames])
    scene = Scene(
        frames, kept.camera_to_world, kept.depth, kept.intrinsics, points, scene_flow, None, kept.dynamic_mask
    )
    depth = sample.scene.arrays["depth"] if sample.video_depth is None else sample.video_depth
    return TrainingSample(
        sample.clip, sample.caption, sample.fps, video[:count], depth[:count], optical_flow, scene, valid
    )
