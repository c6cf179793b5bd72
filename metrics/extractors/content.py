"""Whether a clip is blank, and a digest of its pixels that tells copies apart."""

import hashlib

import cv2
import numpy as np

from worldreel.media.clip import Clip
from worldreel.plumbing.files import Arrays

_FLAT = 1.5  # Grey levels of deviation within a frame, which leaves room for a codec's noise.
_BLANK_SHARE = 0.25  # Of the frames. A fade has fewer flat ones.


class Content:
    def __init__(self, clip: Clip) -> None:
        self.hash, self.flat, self.frames = hashlib.sha256(), 0, clip.format.frames

    def feed(self, frames: np.ndarray) -> None:
        self.hash.update(np.ascontiguousarray(frames))
        self.flat += sum(bool(cv2.meanStdDev(frame)[1].max() < _FLAT) for frame in frames)

    def finish(self) -> Arrays:
        is_blank = self.flat > _BLANK_SHARE * self.frames
        return {"digest": np.array(self.hash.hexdigest()), "is_blank": np.array(is_blank)}
