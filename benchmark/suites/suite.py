"""A suite's TOML file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from worldreel.baselines.method import Method, Need
from worldreel.baselines.registry import KINDS
from worldreel.benchmark.results.records import View
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.errors import Faults, InputError
from worldreel.media.folders import clip_id
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.media.format_setting import FormatText
from worldreel.metrics.protocols import FvdPreset, Precision, Protocol, ProtocolName
from worldreel.plumbing.files import is_file_name
from worldreel.plumbing.settings import FolderOrName, LocalPath, Settings, choices_hint, read_toml

SHIPPED = Path(__file__).with_name("shipped")


class Splits(Settings):
    source: Literal["procedural", "spatialvid", "videos", "manifests"] = "procedural"
    root: LocalPath | None = None
    manifests: list[LocalPath] = []  # noqa: RUF012
    size: PositiveInt = 500
    seed: NonNegativeInt = 0
    only: Literal["general", "complex"] | None = None

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        if bool(self.manifests) != (self.source == "manifests"):
            raise ValueError('`manifests` and source = "manifests" go together')
        if self.source != "manifests" and (self.root is None) != (self.source == "procedural"):
            raise ValueError(
                f'source = "{self.source}" ' + ("takes no `root`" if self.root else "needs a `root`")
            )
        return self

    def needs(self) -> list[Need]:
        data = (
            "SpatialVID's data/, annotations/ and videos/"
            if self.source == "spatialvid"
            else "the real videos"
        )
        roots = [Need.at(self.root, data)] if self.root else []
        return roots + [Need.at(path, "a split's manifest") for path in self.manifests]


class SuiteFile(Settings):
    protocol: ProtocolName = "paper"
    precision: Precision = "fp32"
    fvd: FvdPreset = "default"
    antialias: bool = True
    metrics: list[str] = []  # noqa: RUF012
    annotator: FolderOrName | None = None
    weights: LocalPath | None = None
    format: FormatText = str(PAPER_FORMAT)
    retries: NonNegativeInt = 1
    launcher: list[str] = []  # noqa: RUF012
    splits: Splits = Splits()
    methods: dict[str, dict[str, Any]]
    tables: dict[str, View] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Suite:
    source: str
    settings: SuiteFile
    methods: dict[str, Method]

    @property
    def format(self) -> Format:
        return Format.parse(self.settings.format)

    @property
    def score_options(self) -> ScoreOptions:
        own = self.settings
        protocol = Protocol(own.protocol, own.precision, own.antialias, own.fvd)
        return ScoreOptions(
            protocol=protocol, metrics=own.metrics, weights=own.weights, annotator=own.annotator
        )

    def method_named(self, name: str) -> Method:
        if name not in self.methods:
            raise InputError(f"{self.source}: has no method {name!r}; {choices_hint(name, self.methods)}")
        return self.methods[name]

    def check_methods(self, online: bool) -> None:
        faults = Faults()
        for name, method in self.methods.items():
            try:
                method.check(self.format, online)
            except InputError as error:
                faults += [f"{self.source}: methods.{name}: {fault}" for fault in error.faults]
        faults.raise_if_any()


def load_suite(source: str | Path) -> Suite:
    """From a file, or the name of a shipped suite, whose paths then start at the working directory."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.toml")}
    if str(source) not in shipped and not Path(source).suffix and not Path(source).is_file():
        raise InputError(f"{source}: no such suite file; the shipped suites are {', '.join(sorted(shipped))}")
    values = read_toml(shipped.get(str(source), Path(source)))
    faults, methods = Faults(), {}
    with faults.collect():
        settings = SuiteFile.checked(source, values)
        faults += [f"{source}: {fault}" for fault in _cross_faults(settings)]
    tables = values.get("methods")
    for name, table in tables.items() if isinstance(tables, dict) else ():
        if not isinstance(table, dict):
            continue
        if (kind := str(table.get("kind"))) not in KINDS:
            faults.append(f"{source}: methods.{name}.kind: {choices_hint(kind, KINDS)}")
            continue
        with faults.collect():
            methods[name] = KINDS[kind].checked(source, table, ("methods", name))
    faults.raise_if_any()
    suite = Suite(str(source), settings, methods)
    suite.check_methods(online=False)
    return suite


def _cross_faults(settings: SuiteFile) -> list[str]:
    faults = [] if settings.methods else ["methods: name at least one, as [methods.NAME]"]
    for table, names in ("methods", settings.methods), ("tables", settings.tables):
        folded = [name.casefold() for name in names]
        faults += [
            f"{table}.{name}: this names a file, so use up to 60 characters, no slash and no leading dot, "
            "composed accents, and more than case to tell two apart"
            for name in names
            if not is_file_name(name) or clip_id(name) != name or folded.count(name.casefold()) > 1
        ]
    recipes = Protocol(settings.protocol).recipes
    faults += [
        f"metrics: the {settings.protocol} protocol has no {name!r}; {choices_hint(name, recipes)}"
        for name in settings.metrics
        if name not in recipes
    ]
    for table, view in settings.tables.items():
        faults += [
            f"tables.{table}.methods: there is no method {name!r}; {choices_hint(name, settings.methods)}"
            for name in view.methods
            if name not in settings.methods
        ]
        if view.against and view.against not in (rows := view.methods or list(settings.methods)):
            faults.append(f"tables.{table}.against: not one of its rows; {choices_hint(view.against, rows)}")
    return faults
