"""The `bundle` annotator."""

from collections.abc import Sequence

from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.scene import Scene


class BundleAnnotator:
    @property
    def identity(self) -> str:
        return "bundle 1"  # Count up with any change in this package that moves a result.

    def key(self, clip: Clip) -> str:
        return clip.pixel_key

    def annotate(self, clip: Clip, frames: Sequence[int]) -> Scene:
        from worldreel.annotators.bundle.reconstruction import reconstruct

        if max(frames) >= clip.format.frames:
            raise InputError(f"{clip.path}: has {clip.format.frames} frames, so no frame {max(frames)}")
        return reconstruct(clip.frames(), frames)
