"""From measured candidates to the two splits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from worldreel.annotators.base import Unsolved
from worldreel.benchmark.splits.manifest import Entry, Split, manifest_text
from worldreel.data.sets.procedural import check_count
from worldreel.errors import Faults, InputError
from worldreel.media.format import PAPER_FORMAT, Format, Window
from worldreel.plumbing.files import digest
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.parallel import DEFAULT_WORKERS, run_each
from worldreel.plumbing.progress import note
from worldreel.scene import GEOMETRY_STRIDE

_STEP_DECIMALS = 3


@dataclass(frozen=True)
class SplitRequest:
    size: int = 500
    seed: int = 0
    format: Format = PAPER_FORMAT
    workers: int = DEFAULT_WORKERS
    skip_bad: bool = False

    def __post_init__(self) -> None:
        check_count("--size", self.size)
        if self.format.frames <= GEOMETRY_STRIDE:
            raise InputError(
                f"motion cannot be measured on {self.format}; ask for {GEOMETRY_STRIDE + 1} frames or more"
            )

    def window_in(self, source: Format) -> Window:
        """The step is rounded, so that it survives a spreadsheet, here and in the source's metadata."""
        window = Window.fit(source, self.format)
        return replace(window, step=round(window.step, _STEP_DECIMALS))

    def settle(self, faults: Faults) -> None:
        """Leaving clips out changes the splits, so it takes the user's consent."""
        if faults and not self.skip_bad:
            raise InputError(*sorted(faults), "Mend these, or leave them out with --skip-bad.")
        for fault in sorted(faults):
            note(f"Left out: {fault}")


@dataclass(frozen=True)
class Selection:
    candidates: dict[str, Entry]
    general: Split
    complex: Split

    @property
    def splits(self) -> tuple[Split, Split]:
        return self.general, self.complex

    @property
    def overlap(self) -> set[str]:
        return self.general.clips.keys() & self.complex.clips.keys()

    def write(self, out: Path) -> None:
        from worldreel.benchmark.splits.plot import plot_motion

        files: dict[str, str | bytes] = {f"{split.name}.csv": manifest_text(split) for split in self.splits}
        try:
            Ledger(out).write(
                files | {"motion.png": plot_motion(self.candidates, self.general, self.complex)}
            )
        except OSError as error:
            raise InputError(f"{out}: {error.strerror}; expected a folder to write to") from error


def select[Candidate](
    candidates: Mapping[str, Candidate], measure: Callable[[Candidate], Entry], request: SplitRequest
) -> Selection:
    """Each clip's rank depends on that clip alone, so neither order nor workers can change the result."""
    _check_enough(len(candidates), request.size)
    entries, faults = {}, Faults()
    jobs = run_each(
        lambda clip: measure(candidates[clip]), sorted(candidates), request.workers, "Measuring motion"
    )
    for clip, job in jobs:
        try:
            with faults.collect():
                entries[clip] = job.result()
        except Unsolved as reason:
            note(f"Left out: {clip}: its motion cannot be measured: {reason}")
    request.settle(faults)
    _check_enough(len(entries), request.size)
    totals = {clip: entry.motion.total for clip, entry in entries.items() if entry.motion}
    at_random = sorted(entries, key=lambda clip: digest(request.seed, clip))
    by_motion = sorted(entries, key=lambda clip: (-totals[clip], clip))

    def first(name: str, order: list[str]) -> Split:
        return Split(name, {clip: entries[clip] for clip in sorted(order[: request.size])})

    return Selection(dict(sorted(entries.items())), first("general", at_random), first("complex", by_motion))


def _check_enough(count: int, size: int) -> None:
    if count < size:
        raise InputError(f"only {count} clips are usable for splits of {size}; add clips, or lower --size")
