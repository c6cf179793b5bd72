"""What every annotator offers."""

from collections.abc import Sequence
from typing import Protocol

from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.scene import Scene


class Unsolved(Exception):
    """The video does not determine a scene. The message says why, in a few words."""


class Annotator(Protocol):
    @property
    def identity(self) -> str:
        """Name, version and settings: everything but the clip that changes a result."""

    def key(self, clip: Clip) -> str:
        """A digest of all that `annotate` reads for this clip. Raises InputError if that is missing."""

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        """Cameras, intrinsics, depth and a dynamic mask on the clip's `frames`, or Unsolved.

        The world is the first of these cameras. Maps cover the whole frame, at any resolution, and depth
        is NaN where it could not be observed. `focal` is the requested fx in frame widths, which an annotator
        uses if it can. With `maps=False`, only cameras and intrinsics are returned, in pixels of the clip.
        """


def check_frames(clip: Clip, frames: Sequence[int]) -> None:
    """Raise InputError for frames beyond the clip's end, and Unsolved if there is only one."""
    if max(frames) >= clip.format.frames:
        raise InputError(f"{clip.path}: has {clip.format.frames} frames, so no frame {max(frames)}")
    if min(frames) == max(frames):
        raise Unsolved("one frame shows no motion")
