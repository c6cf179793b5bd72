"""The `bundle` annotator."""

from collections.abc import Sequence

from worldreel.annotators.base import check_frames
from worldreel.media.clip import Clip
from worldreel.scene import Scene


class BundleAnnotator:
    @property
    def identity(self) -> str:
        return "bundle 2"  # Count up with any change in this package that moves a result.

    def key(self, clip: Clip) -> str:
        return clip.pixel_key

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        from worldreel.annotators.bundle.reconstruction import reconstruct

        check_frames(clip, frames)
        return reconstruct(clip.frames(), frames, focal, None if maps else clip.format.size)
