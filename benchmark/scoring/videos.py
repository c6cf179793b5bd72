"""A clip with its geometry, wherever the two came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.videos import geometry_beside, open_video
from worldreel.media.clip import Clip
from worldreel.plumbing.files import Arrays


@dataclass(frozen=True, eq=False)
class Video:
    clip: Clip
    scene: Path | Arrays | None = None  # In the place of any beside the clip's file.
    conventions: Conventions = UNDECLARED  # Those that the user declares come before these.

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(open_video(path))

    @cached_property
    def geometry(self) -> Path | Arrays | None:
        """It is not looked for unless a metric needs it."""
        if self.scene is not None or self.clip.pixels is not None:
            return self.scene
        return geometry_beside(self.clip.path)


Videos = Path | Mapping[str, Video]  # A folder, or its like in memory.
