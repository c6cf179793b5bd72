"""What cheap flow tells about a clip."""

from collections import defaultdict

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.media.clip import Clip
from worldreel.metrics.extractors.base import EveryNth
from worldreel.metrics.motion import split_motion
from worldreel.metrics.vbench import flow_strength, motion_stride
from worldreel.plumbing.files import Arrays

_GRID = (4, 4)


class CheapMotion:
    def __init__(self, clip: Clip) -> None:
        self.kept = EveryNth(motion_stride(clip.format.fps))
        self.size = working_size(clip.format.size)
        self.previous: np.ndarray | None = None
        self.series: dict[str, list[object]] = defaultdict(list)

    def feed(self, frames: np.ndarray) -> None:
        for frame in self.kept(frames):
            grey = to_grey(frame, self.size)
            if self.previous is not None:
                self._measure(dis_flow(self.previous, grey))
            self.previous = grey

    def _measure(self, flow: np.ndarray) -> None:
        side = min(self.size)
        camera, objects = split_motion(flow)
        self.series["strengths"].append(flow_strength(flow, side))
        self.series["camera_motion"].append(camera)
        self.series["object_motion"].append(objects)
        self.series["flow_grids"].append(
            cv2.resize(flow, _GRID, interpolation=cv2.INTER_AREA).ravel() * 100 / side
        )

    def finish(self) -> Arrays:
        return {name: np.array(values) for name, values in self.series.items()}
