"""The files of a results folder."""

import json
import re
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from benchmark.records import FORMAT_VERSION, Run
from benchmark.results import CLIP_COLUMNS, Results
from metrics.catalog import METRICS
from worldreel.csv_files import unescape, write_csv
from worldreel.errors import InputError
from worldreel.files import write_text

RUN, CLIPS, SUMMARY, COMPARISONS, FEATURES = (
    "run.json",
    "clips.csv",
    "summary.csv",
    "comparisons.csv",
    "features",
)


def check_destination(out: Path) -> None:
    """Results replace earlier results, and nothing else."""
    if any(path.exists() and not path.is_dir() for path in (out, *out.parents)):
        raise InputError(f"{out}: a file is in the way; --out takes a folder")
    if (out / RUN).exists():
        _read_run(out)
    elif foreign := [name for name in (CLIPS, SUMMARY, COMPARISONS) if (out / name).exists()]:
        raise InputError(
            f"{out / foreign[0]}: is not worldreel's and would be overwritten; choose another --out"
        )


def save_results(results: Results, out: Path) -> None:
    """`run.json` says whether the files beside it are all of one run."""
    tables = {CLIPS: results.clips, SUMMARY: results.summary, COMPARISONS: results.comparisons}
    write_text(out / RUN, results.run.model_copy(update={"complete": False}).model_dump_json(indent=1))
    for name, table in tables.items():
        write_csv(out / name, table)
    write_text(out / RUN, results.run.model_dump_json(indent=1))
    in_use = {name for own in results.run.distances for name in (own.generated, own.real)}
    for path in (out / FEATURES).glob("*.npz"):
        if re.fullmatch(r"\w+-[0-9a-f]{24}", path.stem) and path.name not in in_use:
            path.unlink()


def load_results(out: Path) -> Results:
    run = _read_run(out)
    if not run.complete:
        raise InputError(f"{out}: its run was interrupted while saving; repeat the command")
    try:
        clips = pd.read_csv(
            out / CLIPS,
            usecols=list(CLIP_COLUMNS),
            dtype=CLIP_COLUMNS | {"value": str},
            keep_default_na=False,
        )
        clips["value"] = [float(text or "nan") for text in clips["value"]]  # pandas' parser can lose a bit.
    except (OSError, ValueError) as error:
        raise InputError(f"{out / CLIPS}: not as worldreel wrote it ({error}); repeat the scoring") from error
    for column in ("method", "split", "clip"):
        clips[column] = clips[column].map({text: unescape(text) for text in clips[column].unique()})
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
    except (ValidationError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{out / RUN}: not a worldreel run record") from error


def _check_records(out: Path, run: Run, clips: pd.DataFrame) -> None:
    """An edited or shortened file must not pass for a mean over the whole split."""
    if unknown := sorted({*run.protocol.metrics, *clips["metric"].unique()} - METRICS.keys()):
        raise InputError(
            f"{out}: has metrics that this version does not know ({', '.join(unknown)}); upgrade"
        )
    if len(clips) != run.clip_records:
        raise InputError(f"{out / CLIPS}: has {len(clips)} rows, not {run.clip_records}; repeat the scoring")
    for name, rows in clips.groupby("split"):
        split = run.splits.get(str(name))
        if not (
            split and rows["clip"].isin(split.clips).all() and rows["method"].isin(list(split.methods)).all()
        ):
            raise InputError(f"{out / CLIPS}: names clips or methods that {RUN} does not; repeat the scoring")
