"""A video's geometry, read as its user declared and cut as the video is."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.conversion import to_scene
from worldreel.formats.reading import geometry_digest, open_geometry
from worldreel.media.clip import Clip
from worldreel.plumbing.files import Arrays, arrays_digest, digest, remembered
from worldreel.scene import Scene
from worldreel.scene.cutting import cut_to_window

_VERSION = 1  # Raise it when some file's scene changes.
_LEAST_COVERAGE = 0.25  # Of the frame. No tool crops so much, and a method must not pick its easiest pixels.


@dataclass(frozen=True, eq=False)
class ClipGeometry:
    """`source` describes the clip's whole file. Frames count in the clip, after any cut."""

    source: Path | Arrays
    clip: Clip
    conventions: Conventions = UNDECLARED

    @property
    def place(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else f"the scene of {self.clip.path}"

    @cached_property
    def digest(self) -> str:
        """Of the files as they are stored."""
        if isinstance(self.source, Path):
            return geometry_digest(self.source, self.conventions)
        return arrays_digest(self.source)

    def key(self, frames: Sequence[int]) -> str:
        """Return a digest of the scene on these frames."""
        window, declared = self.clip.window, str(replace(self.conventions, correct=None))
        cut = None if window is None or self.clip.is_uncut else (window.source_frames, astuple(window.crop))
        size = self.clip.stored.size if self._outline["depends_on_size"] else None
        return digest(self.digest, list(frames), *filter(None, (declared, cut, size)))

    @property
    def frames(self) -> list[int]:
        sources = self.clip.window.source_frames if self.clip.window else range(self.clip.stored.frames)
        described = set(self._outline["frames"])
        return [frame for frame, source in enumerate(sources) if source in described]

    @property
    def parts(self) -> set[str]:
        """Its arrays. Flow leads to the next stored frame, so it goes where frames are skipped."""
        is_retimed = self.clip.window is not None and self.clip.window.step != 1
        return set(self._outline["parts"]) - ({"scene_flow", "optical_flow"} if is_retimed else set())

    @property
    def remarks(self) -> list[str]:
        """What the files hold that is not used, and what is assumed."""
        lost = sorted(set(self._outline["parts"]) - self.parts)
        return self._outline["remarks"] + [f"{name} is left out, as frames are skipped" for name in lost]

    def load(self, frames: Sequence[int]) -> Scene:
        window = self.clip.window
        sources = [window.source_frame(frame) for frame in frames] if window else frames
        scene = to_scene(
            open_geometry(self.source, self.conventions), self.clip.stored, self.conventions, sources
        )
        cut = cut_to_window(scene, window, self.clip.stored.size) if window else scene
        assert cut
        return cut

    def checked(self) -> ClipGeometry:
        """Raise InputError unless its cameras and first maps are sound."""
        assert self._outline
        return self

    @cached_property
    def _outline(self) -> dict[str, Any]:
        key = digest(_VERSION, self.digest, str(self.conventions), astuple(self.clip.stored))
        return remembered("outlines", key, self._read_outline)

    def _read_outline(self) -> dict[str, Any]:
        stored = replace(open_geometry(self.source, self.conventions), source=self.place)
        cameras = replace(stored, intrinsics=None, read_maps=lambda rows: {})
        frames = to_scene(cameras, self.clip.stored, self.conventions).frames
        first = to_scene(stored, self.clip.stored, self.conventions, frames[:1])
        if first.coverage is not None and (first.coverage[2:] - first.coverage[:2]).prod() < _LEAST_COVERAGE:
            raise InputError(f"{self.place}: its maps cover less than {_LEAST_COVERAGE:.0%} of the frame")
        if not (parts := first.arrays.keys() - {"frames", "coverage"}):
            raise InputError(f"{self.place}: holds neither cameras nor maps. {'. '.join(stored.remarks)}")
        return {
            "frames": frames.tolist(),
            "parts": sorted(parts),
            "remarks": list(stored.remarks),
            "depends_on_size": bool(
                stored.preprocessing
                or stored.usual.intrinsics
                or self.conventions.intrinsics
                or self.conventions.covers
            ),
        }
