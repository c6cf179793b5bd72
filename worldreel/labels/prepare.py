"""Labelling a whole data set: in parallel, and resumed by running it again."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from worldreel.annotators.base import Unsolved
from worldreel.data.holdout import is_held_out, own_id
from worldreel.data.prepared import recipe_of, save_prepared
from worldreel.data.sets.catalogue import DEFAULT_WINDOWS
from worldreel.data.shot import Shot
from worldreel.errors import InputError, raise_if_disk_full
from worldreel.flow.estimators import FlowEstimator
from worldreel.labels.label import LABEL_VERSION, label_sample
from worldreel.media.format import PAPER_FORMAT, Format, Window
from worldreel.plumbing.files import digest, is_litter
from worldreel.plumbing.parallel import DEFAULT_WORKERS, run_each
from worldreel.plumbing.progress import note


@dataclass(frozen=True)
class Labelling:
    estimator: FlowEstimator
    format: Format = PAPER_FORMAT
    windows: int = DEFAULT_WINDOWS  # The most that are cut from one shot.
    captions: Mapping[str, str] = field(default_factory=dict)  # By shot name; they replace the set's own.
    excluded: frozenset[str] = frozenset()  # Shot names to hold out, besides those that the hash picks.


@dataclass
class Tally:
    prepared: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    held_out: list[str] = field(default_factory=list)
    too_short: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def fail(self, name: str, error: BaseException) -> None:
        cause = str(error) if isinstance(error, InputError | Unsolved) else repr(error)
        note(f"Failed {name}: {cause}")
        self.failed.append(name)


def prepare_shots(
    shots: Sequence[Shot], out: Path, recipe: Labelling, workers: int = DEFAULT_WORKERS
) -> Tally:
    """Write `out/<clip>.npz` for each window. A bad shot or window is named, and the rest go on."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; expected a folder to write to") from error
    tally = Tally()
    # A manifest names a user's video without the prefix that it has in training.
    excluded = recipe.excluded | set(map(own_id, recipe.excluded))
    captions = {own_id(name): caption for name, caption in recipe.captions.items()} | dict(recipe.captions)
    usable = []
    for shot in sorted(shots, key=lambda shot: shot.name):
        if is_held_out(shot.name) or shot.name in excluded:
            tally.held_out.append(shot.name)
        else:
            usable.append(shot)

    def make(job: tuple[Shot, Window]) -> bool:
        return _prepare_window(*job, out, recipe.estimator, captions.get(job[0].name))

    for (shot, window), job in run_each(make, _plan(usable, recipe, tally, workers), workers, "Labelling"):
        if failure := job.exception():
            raise_if_disk_full(failure)
            tally.fail(shot.clip(window), failure)
        else:
            (tally.prepared if job.result() else tally.unchanged).append(shot.clip(window))
    present = {path.stem for path in out.glob("*.npz") if not is_litter(path)}
    if others := sorted(present - {*tally.prepared, *tally.unchanged}):
        note(f"{out} also holds {len(others)} older files, which training would use: {others[0]}.npz, ...")
    return tally


def _plan(shots: Sequence[Shot], recipe: Labelling, tally: Tally, workers: int) -> list[tuple[Shot, Window]]:
    with_extra_frame = replace(recipe.format, frames=recipe.format.frames + 1)

    def cut(shot: Shot) -> list[Window]:
        return shot.windows(with_extra_frame, recipe.windows)

    jobs = []
    for shot, job in run_each(cut, shots, workers, "Cutting windows"):
        if error := job.exception():
            tally.fail(shot.name, error)
        elif not job.result():
            note(f"Too short: {shot.name} is {shot.stored}, and a window takes {with_extra_frame}")
            tally.too_short.append(shot.name)
        else:
            jobs += [(shot, window) for window in job.result()]
    return jobs


def _prepare_window(
    shot: Shot, window: Window, out: Path, estimator: FlowEstimator, caption: str | None
) -> bool:
    """Whether there was anything to do."""
    clip = shot.clip(window)
    if Path(clip).name != clip:
        raise InputError(f"{clip!r} cannot be a file's name")
    path = out / f"{clip}.npz"
    made_from = digest(LABEL_VERSION, estimator.identity, astuple(window), shot.inputs(window), caption)
    if recipe_of(path) == made_from:
        return False
    sample = shot.read(window)
    save_prepared(
        path, label_sample(replace(sample, caption=caption or sample.caption), estimator), made_from
    )
    return True
