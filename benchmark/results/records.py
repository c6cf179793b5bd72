"""A run's provenance, as stored in `run.json`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from worldreel.benchmark.results.statistics import Jackknife
from worldreel.metrics.catalog import Group
from worldreel.metrics.protocols import FvdPreset, Protocol
from worldreel.plumbing.settings import Settings

FORMAT_VERSION = 1
SOURCE = "source"  # A suite's digest of what its real clips were made from, which no codec has a part in.
MADE_FROM_SOURCE = ("real clips", "input images", "labels")
FEATURE_FILE = r"[a-z_]{1,40}-[0-9a-f]{24}\.npz"  # In `features/`.
_FeatureFile = Annotated[str, Field(pattern=f"^{FEATURE_FILE}$")]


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
    antialias: bool = True
    fvd: FvdPreset = "default"
    annotator: str | None
    weights: dict[str, WeightsRecord]
    metrics: dict[str, MetricRecord]

    @property
    def label(self) -> str:
        return f"{self.name}-{self.fingerprint[:12]}"

    @property
    def rebuilt(self) -> Protocol:
        """As this version defines it."""
        return Protocol(self.name, self.precision, self.antialias, self.fvd)  # type: ignore[arg-type]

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
    failed: dict[str, list[str]] = {}  # The clips that a method could not generate.


class Distance(BaseModel):
    split: str
    method: str
    metric: str
    jackknife: Jackknife
    generated: _FeatureFile
    real: _FeatureFile


class View(Settings):
    """A named choice of rows and columns. An empty list means all."""

    title: str = ""
    methods: list[str] = []  # noqa: RUF012
    groups: list[Group] = []  # noqa: RUF012
    against: str | None = None  # The method from which paired differences are shown.


class Quotation(BaseModel):
    source: str
    digits: dict[str, int]  # As printed there, by metric.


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
    controls: list[str] = []
    settings: dict[str, dict[str, Any]] = {}  # Of each method that a suite ran.
    tables: dict[str, View] = {}
    submitted_by: dict[str, str] = {}  # By method.
    quoted: Quotation | None = None
