"""The files of a results folder."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS, Results
from worldreel.benchmark.results.migrations import from_format_1
from worldreel.benchmark.results.quoted import load_quoted
from worldreel.benchmark.results.records import FEATURE_FILE, FORMAT_VERSION, Run
from worldreel.benchmark.results.statistics import group_count
from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.csv_files import to_csv, unescape
from worldreel.plumbing.ledger import Ledger
from worldreel.plumbing.text import some

RUN, CLIPS, SUMMARY, COMPARISONS = "run.json", "clips.csv", "summary.csv", "comparisons.csv"
FEATURES, TABLES, SUBMISSIONS, QUOTED = "features", "tables", "submissions", "quoted.toml"
COSTS, UNFINISHED = "costs.csv", ".worldreel.unfinished"


def save_results(results: Results, out: Path, beside: Mapping[str, str] = {}) -> None:
    """Write the results, and other files `beside` them. `run.json` says whether all are of one run."""
    tables = {CLIPS: results.clips, SUMMARY: results.summary, COMPARISONS: results.comparisons}
    texts, ledger = {name: to_csv(table) for name, table in tables.items()} | dict(beside), Ledger(out)
    ledger.write({RUN: results.run.but(complete=False).model_dump_json(indent=1), **texts})
    ledger.write({RUN: results.run.model_dump_json(indent=1)})
    in_use = feature_files(results)
    for path in (out / FEATURES).glob("*.npz"):
        if re.fullmatch(FEATURE_FILE, path.name) and f"{FEATURES}/{path.name}" not in in_use:
            path.unlink()


def feature_files(results: Results) -> list[str]:
    names = {name for cell in results.run.distances for name in (cell.generated, cell.real)}
    return [f"{FEATURES}/{name}" for name in sorted(names)]


def unfinished_methods(out: Path) -> set[str]:
    """Return the methods that a command began to score into `out`, and did not finish."""
    return set(json.loads((out / UNFINISHED).read_bytes())) if (out / UNFINISHED).exists() else set()


def load_results(out: str | Path) -> Results:
    """Load a results folder, unless a later command on its methods failed or is still running."""
    out = Path(out)
    results = load_last_results(out)
    if outdated := sorted(unfinished_methods(out) & set(results.methods)):
        raise InputError(
            f"{out}: its results of {some(outdated)} are from before a command that has not finished; "
            f"repeat that command, or delete {out / UNFINISHED} to read them all the same"
        )
    return results


def load_last_results(out: Path) -> Results:
    if (out / QUOTED).exists():
        return load_quoted(out / QUOTED)
    run = read_run(out)
    if not run.complete:
        raise InputError(f"{out}: its run was interrupted while saving; repeat the command")
    try:
        clips = pd.read_csv(
            out / CLIPS,
            usecols=list(CLIP_COLUMNS),
            dtype=CLIP_COLUMNS,
            keep_default_na=False,
            na_values={"value": ["", "nan", "NaN"]},
        )
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"{out / CLIPS}: not as worldreel wrote it ({error}); repeat the scoring") from error
    for column in ("method", "split", "clip"):
        if escaped := {text: unescape(text) for text in clips[column].unique() if text.startswith("'")}:
            clips[column] = clips[column].replace(escaped)
    _check_records(out, run, clips)
    return Results(run, clips)


def read_run(out: Path) -> Run:
    try:
        record = json.loads((out / RUN).read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{out}: written in format {record['format_version']} by a newer worldreel; upgrade"
            )
        return Run.model_validate(from_format_1(record) if record["format_version"] == 1 else record)
    except OSError as error:
        raise InputError(f"{out}: holds no results ({RUN}: {error.strerror})") from error
    except (ValidationError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{out / RUN}: not a worldreel run record") from error


def _check_records(out: Path, run: Run, clips: pd.DataFrame) -> None:
    """An edited or shortened file must not pass for a mean over the whole split."""
    if unknown := sorted(
        {*run.protocol.metrics, *clips["metric"].unique(), *(cell.metric for cell in run.distances)}
        - run.known_metrics.keys()
    ):
        raise InputError(
            f"{out}: has metrics that this version does not know ({', '.join(unknown)}); upgrade"
        )
    for name, metric in run.protocol.metrics.items():
        if metric.plugin and (name in METRICS or (metric.plugin.name, metric.plugin.kind) != (name, "mean")):
            raise InputError(f"{out / RUN}: describes {name!r} as no plug-in can be; repeat the scoring")
    if len(clips) != run.clip_records:
        raise InputError(f"{out / CLIPS}: has {len(clips)} rows, not {run.clip_records}; repeat the scoring")
    if clips.duplicated(["method", "split", "clip", "sample", "metric"]).any():
        raise InputError(f"{out / CLIPS}: has a row twice; repeat the scoring")
    for cell in run.distances:
        split, parts = run.splits.get(cell.split), cell.jackknife
        if not (split and cell.method in split.methods and parts.has_groups(group_count(len(split.clips)))):
            raise InputError(f"{out / RUN}: a Fréchet distance does not fit its split; repeat the scoring")
    for split_name, rows in clips.groupby("split"):
        split = run.splits.get(str(split_name))
        if not (
            split and rows["clip"].isin(split.clips).all() and rows["method"].isin(list(split.methods)).all()
        ):
            raise InputError(f"{out / CLIPS}: names clips or methods that {RUN} does not; repeat the scoring")
