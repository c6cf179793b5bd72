"""`worldreel run` as a function."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from worldreel.baselines.builtin import Trained
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.records import SOURCE
from worldreel.benchmark.results.storage import check_destination, claim_folders, save_results
from worldreel.benchmark.scoring.score import measure
from worldreel.benchmark.suites.data import Data, prepare_data
from worldreel.benchmark.suites.generation import Task, Work, generate_missing, link_clips, plan_work
from worldreel.benchmark.suites.needs import check_needs
from worldreel.benchmark.suites.suite import Suite
from worldreel.benchmark.suites.training import trained_model
from worldreel.benchmark.tables.render import save_tables
from worldreel.benchmark.workers.local import InProcess, Workers
from worldreel.errors import RunError
from worldreel.plumbing.csv_files import write_csv
from worldreel.plumbing.files import digest, locked
from worldreel.plumbing.progress import note

_LISTED = 10
_FOLDERS = ("splits", "data", "generations", "videos", "tables")


@dataclass(frozen=True)
class Outcome:
    results: Results
    failures: list[str]  # One line for each clip that could not be generated.


def run_suite(suite: Suite, out: Path, workers: Workers | None = None) -> Outcome:
    out, workers = out.absolute(), workers or InProcess()
    check_destination(out)
    check_needs(suite)
    claim_folders(out, _FOLDERS)
    with locked(out):
        data = prepare_data(suite, out)
        works = _plan(suite, data, out)
        failed = {work.name: generate_missing(work, workers, suite.settings.retries) for work in works}
        failures = [
            f"{name}: {task.name}: {why}" for name, own in failed.items() for task, why in own.items()
        ]
        for line in failures[:_LISTED]:
            note(line)
        if len(failures) > _LISTED:
            note(f"{len(failures) - _LISTED} more clips failed; their logs are in {out / 'logs'}.")
        results = _score(suite, data, works, failed, out, workers)
        save_results(results, out)
        save_tables(results, out)
        costs = [
            {"method": work.name, "clip": task.clip, "sample": task.sample, **task.cost}
            for work in works
            for task in work.tasks
            if task not in failed[work.name]
        ]
        write_csv(out / "costs.csv", pd.DataFrame(costs))
    return Outcome(results, failures)


def _plan(suite: Suite, data: Data, out: Path) -> list[Work]:
    """Methods that need no training come first, so that their faults do not wait for days."""
    works = {}
    for name, method in sorted(suite.methods.items(), key=lambda item: isinstance(item[1], Trained)):
        if isinstance(method, Trained):
            method = method.as_model(trained_model(method, out, suite.settings.launcher))
        works[name] = plan_work(name, method, data, suite.format, out)
    return [works[name] for name in suite.methods]


def _score(
    suite: Suite,
    data: Data,
    works: list[Work],
    failed: dict[str, dict[Task, str]],
    out: Path,
    workers: Workers,
) -> Results:
    lost = {name: {task.clip for task in own} for name, own in failed.items()}
    for work in works:
        link_clips(work, out / "videos" / work.name, lost[work.name])
    if not (folders := [out / "videos" / name for name in lost if len(lost[name]) < len(data.sources)]):
        raise RunError("no clip could be generated")
    options = replace(
        suite.score_options, reference=data.folder / "reference", splits=data.manifests, failed=lost
    )
    results = measure(folders, out, options, workers)

    run = results.run
    run.tables = suite.settings.tables
    run.controls = [name for name, method in suite.methods.items() if method.is_control]
    run.settings = {
        name: {"kind": own.kind, "seeds": own.seeds, **own.choices()} for name, own in suite.methods.items()
    }
    for split in data.splits:
        if (record := run.splits.get(split.name)) is None:
            raise RunError(f"no clip of the split {split.name!r} could be generated")
        record.methods = {name: record.methods.get(name, "") for name in suite.methods}
        record.failed = {name: sorted(own) for name in lost if (own := lost[name] & split.clips.keys())}
        record.digests[SOURCE] = digest([data.sources[clip] for clip in split.clips])
    return results
