"""What a user can choose when scoring."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from worldreel.media.format import Format
from worldreel.metrics.protocols import Protocol


@dataclass(frozen=True)
class ScoreOptions:
    reference: Path | None = None
    images: Path | None = None
    splits: Sequence[Path] = ()  # Manifests. Without any, all clips form the split `all`.
    protocol: Protocol = field(default_factory=Protocol)
    metrics: Sequence[str] = ()  # Without any, every metric that the inputs allow.
    weights: Path | None = None
    annotator: str | None = None
    fit: Format | None = None  # Cut every clip to this format.
    fps: float | None = None  # The generated clips' rate, whatever their files say.
    device: str = "auto"
    failed: Mapping[str, Collection[str]] = field(default_factory=dict)  # Clips that a method may lack.
