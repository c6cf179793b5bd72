"""The files of a results folder."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS, Results
from worldreel.benchmark.results.quoted import load_quoted
from worldreel.benchmark.results.records import FEATURE_FILE, FORMAT_VERSION, Run
from worldreel.benchmark.results.statistics import group_count
from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.csv_files import unescape, write_csv
from worldreel.plumbing.files import is_litter, write_text

RUN, CLIPS, SUMMARY, COMPARISONS = "run.json", "clips.csv", "summary.csv", "comparisons.csv"
FEATURES, TABLES, SUBMISSIONS, QUOTED = "features", "tables", "submissions", "quoted.toml"
_CLAIM = ".worldreel"


def check_destination(out: Path) -> None:
    """Results replace earlier results, and nothing else."""
    if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
        raise InputError(f"{out}: a file is in the way; --out takes a folder")
    if (out / RUN).exists():
        _read_run(out)
    elif foreign := [name for name in (CLIPS, SUMMARY, COMPARISONS, QUOTED) if (out / name).exists()]:
        raise InputError(
            f"{out / foreign[0]}: is not worldreel's and would be overwritten; choose another --out"
        )


def claim_folders(out: Path, names: Iterable[str]) -> None:
    """Mark subfolders as ours to overwrite. One that holds a user's files is refused."""
    folders = [out / name for name in names if not (out / name / _CLAIM).exists()]
    for folder in folders:
        if any(path.is_file() for path in (folder, *folder.parents)) or not all(
            map(is_litter, folder.glob("*"))
        ):
            raise InputError(f"{folder}: is not worldreel's and would be overwritten; choose another --out")
    for folder in folders:
        write_text(folder / _CLAIM, "")


def save_results(results: Results, out: Path) -> None:
    """`run.json` says whether the files beside it are all of one run."""
    tables = {CLIPS: results.clips, SUMMARY: results.summary, COMPARISONS: results.comparisons}
    write_text(out / RUN, results.run.model_copy(update={"complete": False}).model_dump_json(indent=1))
    for name, table in tables.items():
        write_csv(out / name, table)
    write_text(out / RUN, results.run.model_dump_json(indent=1))
    in_use = {name for own in results.run.distances for name in (own.generated, own.real)}
    for path in (out / FEATURES).glob("*.npz"):
        if re.fullmatch(FEATURE_FILE, path.name) and path.name not in in_use:
            path.unlink()


def load_results(out: Path) -> Results:
    if (out / QUOTED).exists():
        return load_quoted(out / QUOTED)
    run = _read_run(out)
    if not run.complete:
        raise InputError(f"{out}: its run was interrupted while saving; repeat the command")
    try:
        clips = pd.read_csv(
            out / CLIPS,
            usecols=list(CLIP_COLUMNS),
            dtype=CLIP_COLUMNS,
            keep_default_na=False,
            na_values={"value": ["", "nan", "NaN"]},
            float_precision="round_trip",  # The default can lose the last bit.
        )
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"{out / CLIPS}: not as worldreel wrote it ({error}); repeat the scoring") from error
    for column in ("method", "split", "clip"):
        if escaped := {text: unescape(text) for text in clips[column].unique() if text.startswith("'")}:
            clips[column] = clips[column].replace(escaped)
    _check_records(out, run, clips)
    return Results(run, clips)


def _read_run(out: Path) -> Run:
    try:
        record = json.loads((out / RUN).read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{out}: written in format {record['format_version']} by a newer worldreel; upgrade"
            )
        return Run.model_validate(record)
    except OSError as error:
        raise InputError(f"{out}: holds no results ({RUN}: {error.strerror})") from error
    except (ValidationError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{out / RUN}: not a worldreel run record") from error


def _check_records(out: Path, run: Run, clips: pd.DataFrame) -> None:
    """An edited or shortened file must not pass for a mean over the whole split."""
    if unknown := sorted(
        {*run.protocol.metrics, *clips["metric"].unique(), *(own.metric for own in run.distances)}
        - METRICS.keys()
    ):
        raise InputError(
            f"{out}: has metrics that this version does not know ({', '.join(unknown)}); upgrade"
        )
    if len(clips) != run.clip_records:
        raise InputError(f"{out / CLIPS}: has {len(clips)} rows, not {run.clip_records}; repeat the scoring")
    if clips.duplicated(["method", "split", "clip", "sample", "metric"]).any():
        raise InputError(f"{out / CLIPS}: has a row twice; repeat the scoring")
    for own in run.distances:
        split, parts = run.splits.get(own.split), own.jackknife
        if not (split and own.method in split.methods and parts.has_groups(group_count(len(split.clips)))):
            raise InputError(f"{out / RUN}: a Fréchet distance does not fit its split; repeat the scoring")
    for name, rows in clips.groupby("split"):
        split = run.splits.get(str(name))
        if not (
            split and rows["clip"].isin(split.clips).all() and rows["method"].isin(list(split.methods)).all()
        ):
            raise InputError(f"{out / CLIPS}: names clips or methods that {RUN} does not; repeat the scoring")
