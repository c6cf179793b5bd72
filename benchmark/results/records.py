"""A run's provenance, as stored in `run.json`."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from worldreel.benchmark.results.statistics import Jackknife
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.metric import Group, Metric
from worldreel.metrics.protocols import FvdPreset, Protocol
from worldreel.plumbing.settings import Settings

FORMAT_VERSION = 2
SOURCE = "source"  # A suite's digest of what its real clips were made from, which no codec has a part in.
MADE_FROM_SOURCE = ("real clips", "input images", "labels")
FEATURE_FILE = r"[a-z_]{1,40}-[0-9a-f]{24}\.npz"  # In `features/`.
_FeatureFile = Annotated[str, Field(pattern=f"^{FEATURE_FILE}$")]


class FrozenRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class WeightsRecord(FrozenRecord):
    sha256: str
    published: bool | None  # None where no checksum of the published file is known.


class MetricRecord(FrozenRecord):
    basis: str
    choices: dict[str, Any]
    is_annotated: bool = False  # Whether it reads the annotator's scenes.
    plugin: Metric | None = None  # A plug-in's declaration, so that its results open without it.

    @property
    def version(self) -> object:
        return self.choices.get("version")


class ProtocolRecord(FrozenRecord):
    name: str
    fingerprint: str
    precision: str
    antialias: bool = True
    fvd: FvdPreset = "default"
    annotator: str | None
    annotations: dict[str, str] = {}  # Digests of a folder of finished annotations, by its subfolder.
    weights: dict[str, WeightsRecord]
    metrics: dict[str, MetricRecord]

    @property
    def label(self) -> str:
        return f"{self.name}-{self.fingerprint[:12]}"

    @property
    def rebuilt(self) -> Protocol:
        """The protocol as this version defines it."""
        return Protocol(self.name, self.precision, self.antialias, self.fvd)  # type: ignore[arg-type]

    @property
    def choices(self) -> dict[str, Any]:
        """All that must be equal for two rows to be compared, wherever both have it."""
        return (
            {"protocol": self.name, "precision": self.precision, "annotator": self.annotator}
            | {f"{name} weights": record.sha256[:16] for name, record in self.weights.items()}
            | {
                f"{name} {key}": str(value)
                for name, metric in self.metrics.items()
                for key, value in metric.choices.items()
            }
        )

    def only(self, names: Collection[str]) -> Self:
        """Return the record of some of its metrics."""
        metrics = {name: metric for name, metric in self.metrics.items() if name in names}
        if any(metric.is_annotated for metric in metrics.values()):
            return self.but(metrics=metrics)
        return self.but(metrics=metrics, annotator=None, annotations={})


class SplitRecord(FrozenRecord):
    clips: list[str]
    formats: list[str]
    fitted: list[str]  # Which of the generated and the real clips were cut to those formats.
    digests: dict[str, str]  # Of the ids, formats, real clips, input images, labels and geometry frames.
    methods: dict[str, str]  # Of each method's videos and scenes.
    failed: dict[str, list[str]] = {}  # The clips that a method could not generate, or left blank.
    copies: dict[str, dict[str, str]] = {}  # By method and clip: an earlier clip with the same pixels.


class Reading(FrozenRecord):
    """How a method's files were read, which scoring them again must repeat."""

    fps: float | None = None
    reference_fps: float | None = None
    fit: str | None = None
    spread: bool = False
    conventions: list[str] = []
    has_images: bool = False  # Whether input images were given apart from the real clips.


class Distance(FrozenRecord):
    split: str
    method: str
    metric: str
    jackknife: Jackknife
    generated: _FeatureFile
    real: _FeatureFile


class TableView(Settings):
    """A named choice of rows and columns. An empty list means all."""

    title: str = ""
    methods: list[str] = []
    groups: list[Group] = []
    against: str | None = None  # The method from which paired differences are shown.


class Quotation(FrozenRecord):
    source: str
    digits: dict[str, int]  # As printed there, by metric.


class Run(FrozenRecord):
    format_version: Literal[2] = 2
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
    readings: dict[str, Reading] = {}  # By method.
    tables: dict[str, TableView] = {}
    submitted_by: dict[str, str] = {}  # By method.
    quoted: Quotation | None = None

    @property
    def known_metrics(self) -> dict[str, Metric]:
        """The built-in metrics and then this run's plug-ins, by name, in the order of the tables."""
        plugins = {name: metric.plugin for name, metric in self.protocol.metrics.items() if metric.plugin}
        return METRICS | plugins
