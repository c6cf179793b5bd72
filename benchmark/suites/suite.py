"""A suite's TOML file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from worldreel.baselines.method import Method, Need
from worldreel.baselines.registry import KINDS
from worldreel.benchmark.results.records import TableView
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.plan import chosen_recipes
from worldreel.data.sets.procedural import MAX_CLIPS
from worldreel.errors import Faults, InputError
from worldreel.media.folders import clip_id
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.media.format_setting import FormatText
from worldreel.metrics.plugins import Plugins
from worldreel.metrics.protocols import FvdPreset, Precision, Protocol, ProtocolName
from worldreel.plumbing.files import is_file_name
from worldreel.plumbing.settings import FolderOrName, LocalPath, Settings, choices_hint, read_toml

SHIPPED = Path(__file__).with_name("shipped")


class Splits(Settings):
    source: Literal["procedural", "spatialvid", "videos", "manifests"] = "procedural"
    root: LocalPath | None = None
    manifests: list[LocalPath] = []
    size: Annotated[PositiveInt, Field(le=MAX_CLIPS)] = 500
    seed: NonNegativeInt = 0
    conventions: list[str] = []  # Of the geometry beside the real clips, and of the requested paths.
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
    metrics: list[str] = []
    plugins: list[LocalPath] = []
    annotator: FolderOrName | None = None
    weights: LocalPath | None = None
    format: FormatText = str(PAPER_FORMAT)
    retries: NonNegativeInt = 1
    launcher: list[str] = []
    splits: Splits = Splits()
    methods: dict[str, dict[str, Any]]
    tables: dict[str, TableView] = {}


@dataclass(frozen=True)
class Suite:
    source: str
    settings: SuiteFile
    methods: dict[str, Method]
    plugins: Plugins = field(default_factory=Plugins)

    @property
    def format(self) -> Format:
        return Format.parse(self.settings.format)

    @property
    def score_options(self) -> ScoreOptions:
        settings = self.settings
        return ScoreOptions(
            protocol=Protocol(settings.protocol, settings.precision, settings.antialias, settings.fvd),
            metrics=settings.metrics,
            plugins=self.plugins,
            weights=settings.weights,
            annotator=settings.annotator,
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
        plugins = Plugins.load(settings.plugins)
        options = ScoreOptions(
            protocol=Protocol(settings.protocol), metrics=settings.metrics, plugins=plugins
        )
        chosen_recipes(options, unknown := Faults())
        faults += [f"{source}: metrics: {fault}" for fault in unknown]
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
    suite = Suite(str(source), settings, methods, plugins)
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
    for table, view in settings.tables.items():
        faults += [
            f"tables.{table}.methods: there is no method {name!r}; {choices_hint(name, settings.methods)}"
            for name in view.methods
            if name not in settings.methods
        ]
        if view.against and view.against not in (rows := view.methods or list(settings.methods)):
            faults.append(f"tables.{table}.against: not one of its rows; {choices_hint(view.against, rows)}")
    return faults
