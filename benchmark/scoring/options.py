"""What a user can choose when scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from worldreel.benchmark.scoring.videos import Videos
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.metrics.plugins import Plugins
from worldreel.metrics.protocols import Protocol

_MAX_FPS = 1000
type Cameras = Path | np.ndarray


@dataclass(frozen=True)
class ScoreOptions:
    reference: Videos | None = None
    images: Videos | None = None
    prompts: Mapping[str, str] = field(default_factory=dict)  # By clip. They replace a manifest's.
    cameras: Cameras | Mapping[str, Cameras] | None = None  # The requested path of all clips, or of each.
    conventions: Sequence[str] = ()  # As `--conventions` takes them.
    splits: Sequence[Path] = ()  # Manifests. Without any, all clips form the split `all`.
    shared: bool = False  # Score only the clips that all methods have.
    protocol: Protocol = field(default_factory=Protocol)
    metrics: Sequence[str] = ()  # Without any, every metric that the inputs allow.
    plugins: Plugins = field(default_factory=Plugins)
    weights: Path | None = None
    annotator: str | None = None
    fit: Format | None = None  # Cut every clip to this format,
    spread: bool = False  # with frames from its whole length.
    fps: float | None = None  # The generated clips' rate, whatever their files say.
    reference_fps: float | None = None  # The real clips' rate, likewise.
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.spread and not self.fit:
            raise InputError("--spread says how --fit picks its frames; give a format with --fit too")
        for rate in self.fps, self.reference_fps:
            if rate is not None and not 0 < rate <= _MAX_FPS:
                raise InputError(f"a frame rate lies above 0 and up to {_MAX_FPS}, and {rate!r} does not")
