"""What cheap flow tells about a clip."""

from collections import defaultdict

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.flow.measured import is_textured, verified_pixels
from worldreel.media.clip import Clip
from worldreel.metrics.extractors.base import EveryNth
from worldreel.metrics.motion import camera_motion, object_motion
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
                self._measure(self.previous, grey)
            self.previous = grey

    def _measure(self, first: np.ndarray, second: np.ndarray) -> None:
        side, flow = min(self.size), dis_flow(first, second)
        measurable = verified_pixels(first, second, flow, dis_flow(second, first)) & is_textured(first)
        self.series["strengths"].append(flow_strength(flow, side))
        self.series["camera_motion"].append(camera_motion(flow))
        self.series["object_motion"].append(object_motion(flow, measurable))
        self.series["flow_grids"].append(
            cv2.resize(flow, _GRID, interpolation=cv2.INTER_AREA).ravel() * 100 / side
        )

    def finish(self) -> Arrays:
        return {name: np.array(values) for name, values in self.series.items()}
