"""A few frames of a clip, with their geometry and the motion that is measured between them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Self

import numpy as np

from worldreel.flow.dis import to_grey, working_size
from worldreel.flow.reprojection import FrameMatches, match_errors, match_frames
from worldreel.formats.conventions import Conventions
from worldreel.formats.conversion import convert_rows
from worldreel.formats.stored import StoredGeometry
from worldreel.formats.timing import rows_and_frames
from worldreel.media.clip import Clip
from worldreel.scene import Scene

_MAX_FRAMES = 128  # Only the start of a long clip is decoded.
# Short and long steps, as shares of the clip: a fast camera needs the short ones, and a slow one the long.
_KEYFRAMES = np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
_MIN_MOTION = 0.01  # Of the short side.
_MAX_ERROR = 2  # Of a step's motion. Beyond this, one wrong reading is no better than another.


@dataclass(frozen=True)
class ClipEvidence:
    clip: Clip
    stored: StoredGeometry
    declared: Conventions
    rows: np.ndarray
    frames: np.ndarray

    @classmethod
    def gather(cls, clip: Clip, stored: StoredGeometry, declared: Conventions) -> Self:
        rows, frames = rows_and_frames(stored, clip.stored, declared)
        last = min(frames[-1], clip.stored.frames - 1, frames[0] + _MAX_FRAMES)
        wanted = frames[0] + _KEYFRAMES * (last - frames[0])
        chosen = np.unique(np.abs(frames - wanted[:, None]).argmin(axis=1))
        maps = stored.read_maps(rows[chosen])
        depth = {name: maps[name] for name in sorted(maps, key=lambda name: name != "depth")[:1]}
        light = replace(stored, read_maps=lambda rows: depth)  # Without depth, another map gives the size.
        return cls(replace(clip, window=None), light, declared, rows[chosen], frames[chosen])

    def scene(self, reading: Conventions) -> Scene:
        """Return the scene as it would be if the files followed `reading`."""
        meant = reading.over(self.declared)
        return convert_rows(self.stored, self.rows, self.frames, self.clip.stored.size, meant)

    @cached_property
    def matches(self) -> list[FrameMatches]:
        """The steps between keyframes on which the picture measurably moves."""
        if self.stored.poses is None or len(self.frames) < 2:
            return []
        size, decoded = working_size(self.clip.stored.size), islice(self.clip.frames(), self.frames[-1] + 1)
        greys = [to_grey(frame, size) for number, frame in enumerate(decoded) if number in self.frames]
        steps = (match_frames(*pair, (row, row + 1)) for row, pair in enumerate(pairwise(greys)))
        return [step for step in steps if step and step.motion > _MIN_MOTION * min(size)]

    def unexplained(self, reading: Conventions, depth_scales: np.ndarray) -> np.ndarray:
        """Return the share of the measured motion that the scene misses, for each of `depth_scales`."""
        scene, size = self.scene(reading), self.clip.stored.size
        errors = [
            np.minimum(match_errors(scene, size, step, depth_scales), _MAX_ERROR * step.motion)
            for step in self.matches
        ]
        return np.sum(errors, axis=0) / sum(step.motion for step in self.matches)

    def backwards(self) -> Self:
        """Return the same evidence for a camera that travels its path from the end to the start."""
        assert self.stored.poses is not None
        other = replace(self, stored=replace(self.stored, poses=self.stored.poses[::-1]))
        vars(other)["matches"] = self.matches
        return other
