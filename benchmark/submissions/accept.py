"""`worldreel accept` as a function."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.media import load_media
from worldreel.benchmark.results.merging import differences, load_all
from worldreel.benchmark.results.storage import (
    FEATURES,
    SUBMISSIONS,
    feature_files,
    load_results,
    save_results,
)
from worldreel.benchmark.submissions import audit
from worldreel.benchmark.submissions.archive import checked_team, unpack
from worldreel.benchmark.submissions.rescore import Rescoring, rescore
from worldreel.errors import Faults, InputError
from worldreel.plumbing.files import atomic_folder, is_file_name, locked

_MOST_FAULTS = 20


@dataclass(frozen=True)
class Accepted:
    folder: Path
    methods: list[str]
    rescored: int  # Values that were computed again from the videos, and agree.


def accept(file: Path, into: Path, rescoring: Rescoring | None = None) -> Accepted:
    """Add a submission to the leaderboard in `into`, or refuse it with the reasons and change nothing."""
    board = load_results(into)
    if board.run.quoted:
        raise InputError(f"{into}: holds quoted figures, which no measured row joins")
    with locked(into), tempfile.TemporaryDirectory(prefix="worldreel-") as name:
        scratch = Path(name)
        try:
            unpack(file, scratch)
            results = load_results(scratch)
            _audit(scratch, results, into, board)
            target = _place_for(results, into)
            rescored = 0
            if rescoring:
                rescored, found = rescore(scratch, results, rescoring, load_media(into))
                Faults(found).raise_if_any()
        except InputError as error:
            faults = [fault.replace(f"{name}/", "").removeprefix(f"{name}: ") for fault in error.faults]
            more = [f"and {len(faults) - _MOST_FAULTS} more faults"] * (len(faults) > _MOST_FAULTS)
            raise InputError(*(f"{file}: {fault}" for fault in faults[:_MOST_FAULTS] + more)) from error
        with atomic_folder(target) as folder:
            (folder / FEATURES).mkdir()
            for feature_file in feature_files(results):
                shutil.move(scratch / feature_file, folder / feature_file)
            save_results(results, folder)
    return Accepted(target, results.methods, rescored)


def _audit(folder: Path, results: Results, into: Path, board: Results) -> None:
    """Each step relies on those before it."""
    for faults in (
        audit.protocol_faults(results.run, board.run),
        audit.coverage_faults(results),
        audit.value_faults(results),
        audit.distance_faults(folder, results.run, into, board.run),
        audit.total_faults(folder, results),
    ):
        Faults(faults).raise_if_any()


def _place_for(results: Results, into: Path) -> Path:
    run = results.run
    teams = set(run.submitted_by.values())
    # Whatever it says of other methods would change their rows.
    described = {
        *run.controls,
        *run.settings,
        *run.readings,
        *(method for split in run.splits.values() for method in (*split.failed, *split.copies)),
    }
    if len(teams) != 1 or not described <= set(results.methods) == run.submitted_by.keys():
        raise InputError("must describe its own methods and no others, under one team's name")
    target = into / SUBMISSIONS / checked_team(teams.pop())
    if target.exists():
        raise InputError(f"this team has submitted before; to replace that, delete {target}")
    faults = Faults(
        f"{method!r} cannot be a method's name" for method in results.methods if not is_file_name(method)
    )
    for folder, other in load_all([into]):
        faults += [f"differs from {folder} in {difference}" for difference in differences(run, other.run)]
        faults += [
            f"{folder} has a method {method!r} already"
            for method in results.methods
            if method in other.methods
        ]
    faults.raise_if_any()
    return target
