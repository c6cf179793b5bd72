"""`worldreel run` as a function."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from worldreel.baselines.builtin import Trained
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.destination import destination, store
from worldreel.benchmark.results.records import SOURCE, Run
from worldreel.benchmark.results.storage import COSTS
from worldreel.benchmark.scoring.inputs import Inputs, SplitInputs
from worldreel.benchmark.scoring.score import measure
from worldreel.benchmark.scoring.videos import Video
from worldreel.benchmark.suites.data import Data, prepare_data
from worldreel.benchmark.suites.generation import (
    Task,
    Work,
    generate_missing,
    has_changed_unseen,
    link_clips,
    plan_work,
)
from worldreel.benchmark.suites.needs import check_needs
from worldreel.benchmark.suites.suite import Suite
from worldreel.benchmark.suites.training import trained_model
from worldreel.benchmark.tables.render import save_tables
from worldreel.benchmark.workers.local import InProcess, Workers
from worldreel.errors import Faults, InputError, RunError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.plumbing.csv_files import to_csv
from worldreel.plumbing.files import digest
from worldreel.plumbing.parallel import open_all
from worldreel.plumbing.progress import note

_LISTED = 10
_READ = Conventions(correct="as-is")  # Of scenes that are ours, or were read as their user declared.


@dataclass(frozen=True)
class SuiteOutcome:
    results: Results
    failures: list[str]  # One line for each clip that could not be generated.


def run_suite(suite: Suite, out: Path, workers: Workers | None = None) -> SuiteOutcome:
    out, workers = out.absolute(), workers or InProcess()
    with destination(out, suite.methods):
        check_needs(suite)
        data = prepare_data(suite, out)
        made, failures = {}, []
        for work in _plan(suite, data, out):
            with work.folder.noting_outputs() if work.folder else nullcontext():
                if has_changed_unseen(work, workers):
                    work = plan_work(work.name, work.method, data, suite, out)
                failed = generate_missing(work, workers, suite.settings.retries)
            failures += [f"{work.name}: {task.name}: {why}" for task, why in failed.items()]
            lost = {task.clip for task in failed}  # A clip counts with all of its samples, or not at all.
            made[work.name] = [task for task in work.tasks if task.clip not in lost]
            link_clips(out / "videos" / work.name, made[work.name])
        for line in failures[:_LISTED]:
            note(line)
        if len(failures) > _LISTED:
            note(f"{len(failures) - _LISTED} more clips failed; their logs are in {out / 'logs'}.")
        with _in_a_suites_words():
            measured = measure(_inputs(suite, data, made), suite.score_options, workers)
        costs = [
            {"method": method, "clip": task.clip, "sample": task.sample, **task.cost}
            for method, tasks in made.items()
            for task in tasks
        ]
        results = Results.of(_with_suite(measured.results.run, suite, data), measured.results.clips)
        store(replace(measured, results=results), out, {COSTS: to_csv(pd.DataFrame(costs))}, join=False)
        save_tables(results, out, skip_edited=True)
    return SuiteOutcome(results, failures)


@contextmanager
def _in_a_suites_words() -> Iterator[None]:
    """Turn the option that an error suggests into the method's key."""
    try:
        yield
    except InputError as error:
        option, key = r"--conventions (?:[^:\s]+:)?([\w,=.-]*\w)", r'conventions = "\1" to its table'
        raise InputError(*(re.sub(option, key, fault) for fault in error.faults)) from error


def _plan(suite: Suite, data: Data, out: Path) -> list[Work]:
    """Methods that need no training come first, so that their faults do not wait for days."""
    works = {}
    for name, method in sorted(suite.methods.items(), key=lambda item: isinstance(item[1], Trained)):
        if isinstance(method, Trained):
            method = method.as_model(trained_model(method, out, suite.settings.launcher))
        works[name] = plan_work(name, method, data, suite, out)
    return [works[name] for name in suite.methods]


def _inputs(suite: Suite, data: Data, made: dict[str, list[Task]]) -> Inputs:
    """Hand the generated clips and their real ones to scoring."""
    tasks = [task for tasks in made.values() for task in tasks]
    if not tasks:
        raise RunError("no clip could be generated")
    faults = Faults()
    opened = open_all([path for task in tasks for path in (task.video, task.reference)], Video.open, faults)
    faults.raise_if_any()
    splits = []
    for split in data.splits:
        methods: dict[str, dict[str, dict[int, Video]]] = {method: defaultdict(dict) for method in made}
        for method, of_method in made.items():
            for task in (task for task in of_method if task.clip in split.clips):
                video = opened[task.video]
                methods[method][task.clip][task.sample] = replace(
                    video,
                    clip=replace(video.clip, name=task.name),
                    conventions=_READ if suite.methods[method].is_believed else UNDECLARED,
                )
        if not (
            real := {
                task.clip: replace(opened[task.reference], conventions=_READ)
                for task in tasks
                if task.clip in split.clips
            }
        ):
            raise RunError(f"no clip of the split {split.name!r} could be generated")
        splits.append(SplitInputs(split, methods, real))
    return Inputs(splits)


def _with_suite(run: Run, suite: Suite, data: Data) -> Run:
    """Add what only the suite knows: its tables and settings, and the methods that made no clip."""
    splits = {}
    for split in data.splits:
        record = run.splits[split.name]
        absent = {name: list(split.clips) for name in suite.methods if name not in record.methods}
        splits[split.name] = record.but(
            methods={name: record.methods.get(name, "") for name in suite.methods},
            failed=record.failed | absent,
            digests=record.digests
            | {
                SOURCE: digest(
                    [data.sources[clip] for clip in split.clips],
                    *filter(None, map(data.labels.get, split.clips)),
                )
            },
        )
    return run.but(
        splits=splits,
        tables=suite.settings.tables,
        controls=[name for name, method in suite.methods.items() if method.is_control],
        settings={
            name: {"kind": method.kind, "seeds": method.seeds, **method.choices()}
            for name, method in suite.methods.items()
        },
    )
