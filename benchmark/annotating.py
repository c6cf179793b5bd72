"""`worldreel annotate` as a function."""

import glob
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from worldreel.annotators.base import Annotator
from worldreel.annotators.stored import INDEX, INDEX_COLUMNS, read_index
from worldreel.benchmark.scoring.annotation import AnnotationJob, solve
from worldreel.benchmark.scoring.inputs import named_folders
from worldreel.benchmark.workers.local import InProcess, Workers, finished
from worldreel.errors import Faults
from worldreel.formats.videos import find_videos, open_video
from worldreel.plumbing.csv_files import to_csv
from worldreel.plumbing.files import locked
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.parallel import SCORING_THREADS, open_all


def annotate_folders(
    methods: Sequence[Path], out: Path, annotator: Annotator, every: int = 4, workers: Workers | None = None
) -> pd.DataFrame:
    """Write `out/<method>/<clip>.npz` for each solved clip, and return the rows of `annotations.csv`."""
    faults, folders = Faults(), named_folders(methods)
    paths = {
        (method, clip): path
        for method, folder in folders.items()
        for clip, path in find_videos(folder, faults).items()
    }
    clips = open_all(paths.values(), open_video, faults)
    faults.raise_if_any()
    jobs = {
        key: AnnotationJob(annotator, clips[path], tuple(range(0, clips[path].format.frames, every)))
        for key, path in paths.items()
    }
    names = {key: f"{key[0]}/{key[1]}.npz" for key in jobs}
    Ledger(out).require([INDEX, *names.values()])
    distinct = list({job.key: job for job in jobs.values()}.values())
    done = finished(
        "Annotating",
        (workers or InProcess()).map(partial(solve, True), distinct, SCORING_THREADS),
        len(distinct),
    )
    outcomes = {job.key: outcome for job, outcome in done}

    with locked(out):
        ledger, written = Ledger(out), set()
        reasons = {key: reason for key, reason in read_index(out).items() if key[0] not in folders}
        for key, job in jobs.items():
            reasons[key] = outcome if isinstance(outcome := outcomes[job.key], str) else None
            if isinstance(outcome, Path):
                with ledger.writing(names[key]) as file:
                    outcome.copy(file)
                written.add(names[key])
        ledger.remove_all_but(written, [f"{glob.escape(method)}/*.npz" for method in folders])
        rows = [(*key, reason is None, reason or "") for key, reason in reasons.items()]
        table = pd.DataFrame(rows, columns=list(INDEX_COLUMNS))
        ledger.write({INDEX: to_csv(table)})
    return table[table["method"].isin(list(folders))]
