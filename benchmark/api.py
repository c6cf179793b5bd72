"""The Python API: `score` for whole runs, and `Scorer` for use beside a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from worldreel.annotators.user_annotator import UserAnnotator
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.scoring import score as scoring
from worldreel.benchmark.scoring.features import MemoryStore
from worldreel.benchmark.scoring.in_memory import GivenVideos, as_cameras, as_videos, checked_name
from worldreel.benchmark.scoring.inputs import named_folders
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.plan import chosen_recipes
from worldreel.benchmark.workers.choose import workers_for
from worldreel.errors import Faults, InputError
from worldreel.media.format import Format
from worldreel.metrics.plugins import Plugin, Plugins
from worldreel.metrics.protocols import FvdPreset, Precision, Protocol, ProtocolName
from worldreel.metrics.user_metric import UserMetric
from worldreel.plumbing.files import without_cache_writes
from worldreel.plumbing.progress import quietly
from worldreel.plumbing.settings import choices_hint

type Place = str | PathLike[str]


class Choices(TypedDict, total=False):
    """How to score. Each is the option of `worldreel score` with that name."""

    protocol: ProtocolName
    metrics: str | Sequence[str | UserMetric]
    plugins: Sequence[Place | Plugin]
    annotator: Place | UserAnnotator | None
    precision: Precision
    antialias: bool
    fvd: FvdPreset
    weights: Place | None
    device: Any


class DataOptions(TypedDict, total=False):
    """What the videos are compared to, and how all are read."""

    reference: GivenVideos | None
    reference_scenes: Mapping[str, Any] | None
    images: GivenVideos | None
    prompts: Mapping[str, str] | None
    cameras: Any  # A folder or a file; or poses, for all clips or by clip.
    conventions: str | Sequence[str]
    splits: Sequence[Place]
    shared: bool
    fit: str | None
    spread: bool
    fps: float | None
    reference_fps: float | None
    value_range: tuple[float, float] | None  # Black and white, for videos of floats.


class ChoicesAndData(Choices, DataOptions, total=False):
    pass


def score(
    methods: Mapping[str, GivenVideos] | Sequence[Place] | Place,
    *,
    scenes: Mapping[str, Mapping[str, Any]] | None = None,
    out: Place | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    **options: Unpack[ChoicesAndData],
) -> Results:
    """Score methods as `worldreel score` does, through the same cache. Bad input raises InputError.

    A method is a folder, or a mapping from each clip's name to a file, an array or a tensor. `scenes` are by
    method and clip. With `out`, the results are stored there too.
    """
    _check_keywords(options, ChoicesAndData)
    if not isinstance(methods, Mapping):
        methods = named_folders(_paths(methods))
    if strays := set(scenes or ()) - set(methods):
        raise InputError(f"`scenes` are by method and then by clip, and there is no method {min(strays)!r}")
    videos = {
        checked_name(method): as_videos(method, given, (scenes or {}).get(method), options.get("value_range"))
        for method, given in methods.items()
    }
    with workers_for(workers, scheduler) as pool:
        return scoring.score(
            videos, None if out is None else Path(out), _with_data(_chosen(options), options), pool
        )


class Scorer:
    """Scores videos again and again, as in a training loop. It keeps its networks, and writes no file."""

    def __init__(self, **choices: Unpack[Choices]) -> None:
        _check_keywords(choices, Choices)
        self._options, faults = _chosen(choices), Faults()
        chosen_recipes(self._options, faults)
        faults.raise_if_any()
        self._features = MemoryStore(self._options)
        self._noted: set[str] = set()

    def score(
        self, videos: GivenVideos, *, scenes: Mapping[str, Any] | None = None, **data: Unpack[DataOptions]
    ) -> dict[str, float]:
        """Return each metric's value over these clips. Bad input raises InputError."""
        results = self.results(videos, scenes=scenes, **data)
        if len(results.run.splits) > 1:
            raise InputError("several splits give several values a metric; use Scorer.results")
        return {
            name: column.estimate(results.methods[0]).value for (_, name), column in results.columns.items()
        }

    def results(
        self,
        videos: GivenVideos,
        *,
        scenes: Mapping[str, Any] | None = None,
        name: str = "model",
        out: Place | None = None,
        **data: Unpack[DataOptions],
    ) -> Results:
        """Return the values with their intervals, as the method `name`. With `out`, store them there."""
        _check_keywords(data, DataOptions)
        with without_cache_writes(), quietly(self._noted):
            methods = {checked_name(name): as_videos(name, videos, scenes, data.get("value_range"))}
            options = _with_data(self._options, data)
            return scoring.score(
                methods, None if out is None else Path(out), options, features=self._features
            )


def _check_keywords(given: Mapping[str, object], accepted: Any) -> None:
    names = sorted(accepted.__optional_keys__)
    Faults(
        f"there is no option {name!r}; {choices_hint(name, names)}" for name in given if name not in names
    ).raise_if_any()


def _paths(places: Sequence[Place] | Place) -> list[Path]:
    try:
        return [Path(places)] if isinstance(places, str | PathLike) else list(map(Path, places))
    except TypeError as error:
        raise InputError(f"expected folders, or a mapping by name ({error})") from error


def _chosen(choices: Choices) -> ScoreOptions:
    metrics, annotator, weights = (
        choices.get("metrics") or (),
        choices.get("annotator"),
        choices.get("weights"),
    )
    metrics = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics
    plugins = [
        plugin if isinstance(plugin, Plugin) else Path(plugin) for plugin in choices.get("plugins", ())
    ]
    plugins += [plugin for plugin in (*metrics, annotator) if isinstance(plugin, Plugin)]
    return ScoreOptions(
        protocol=Protocol(
            choices.get("protocol", Protocol.name),
            choices.get("precision", Protocol.precision),
            choices.get("antialias", Protocol.antialias),
            choices.get("fvd", Protocol.fvd),
        ),
        metrics=[metric.metric.name if isinstance(metric, UserMetric) else str(metric) for metric in metrics],
        plugins=Plugins.load(plugins),
        weights=Path(weights) if weights else None,
        annotator=annotator.name
        if isinstance(annotator, UserAnnotator)
        else str(annotator)
        if annotator
        else None,
        device=str(choices.get("device", "auto")),
    )


def _with_data(options: ScoreOptions, data: DataOptions) -> ScoreOptions:
    reference, images, fit, value_range = (
        data.get("reference"),
        data.get("images"),
        data.get("fit"),
        data.get("value_range"),
    )
    conventions = data.get("conventions") or ()
    if reference is None and data.get("reference_scenes"):
        raise InputError("`reference_scenes` describe the real clips; give those as `reference`")
    return replace(
        options,
        reference=None
        if reference is None
        else as_videos("reference", reference, data.get("reference_scenes"), value_range),
        images=None if images is None else as_videos("images", images, None, value_range, are_images=True),
        prompts=data.get("prompts") or {},
        cameras=None if data.get("cameras") is None else as_cameras(data["cameras"]),
        conventions=[conventions] if isinstance(conventions, str) else conventions,
        splits=_paths(data.get("splits", ())),
        shared=data.get("shared", False),
        fit=Format.parse(str(fit)) if fit else None,
        spread=data.get("spread", False),
        fps=data.get("fps"),
        reference_fps=data.get("reference_fps"),
    )
