"""A run's provenance, as stored in `run.json`."""

from typing import Any, Literal

from pydantic import BaseModel

from benchmark.statistics import Jackknife

FORMAT_VERSION = 1


class WeightsRecord(BaseModel):
    sha256: str
    published: bool | None  # None where no checksum of the published file is known.


class MetricRecord(BaseModel):
    basis: str
    choices: dict[str, Any]


class ProtocolRecord(BaseModel):
    name: str
    fingerprint: str
    precision: str
    annotator: str | None
    weights: dict[str, WeightsRecord]
    metrics: dict[str, MetricRecord]

    @property
    def label(self) -> str:
        return f"{self.name}-{self.fingerprint[:12]}"

    @property
    def choices(self) -> dict[str, Any]:
        """All that must be equal for two rows to be compared, wherever both have it."""
        return (
            {"protocol": self.name, "precision": self.precision, "annotator": self.annotator}
            | {f"{name} weights": record.sha256[:16] for name, record in self.weights.items()}
            | {
                f"{name} {key}": str(value)
                for name, own in self.metrics.items()
                for key, value in own.choices.items()
            }
        )


class SplitRecord(BaseModel):
    clips: list[str]
    formats: list[str]
    fitted: list[str]  # Which of the generated and the real clips were cut to those formats.
    digests: dict[str, str]  # Of the ids, formats, real clips, input images, labels and geometry frames.
    methods: dict[str, str]  # Of each method's videos and scenes.


class Distance(BaseModel):
    split: str
    method: str
    metric: str
    jackknife: Jackknife
    generated: str  # Files in `features/`.
    real: str


class Run(BaseModel):
    format_version: Literal[1] = 1
    complete: bool = True
    created: str
    versions: dict[str, str]
    protocol: ProtocolRecord
    splits: dict[str, SplitRecord]
    clip_records: int  # Rows in `clips.csv`.
    distances: list[Distance]
    notes: list[str]
