"""Storing new results in a folder that may hold earlier ones, without losing those."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from worldreel.benchmark.results import storage
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.media import IMAGE, MEDIA, REAL, Media, load_media, media_text
from worldreel.benchmark.results.merging import differences, joined, redefined
from worldreel.errors import InputError
from worldreel.plumbing.files import Arrays, locked, write_arrays, write_text
from worldreel.plumbing.ledger import Ledger, folder_for_earlier
from worldreel.plumbing.progress import note

_RECORDS = (storage.RUN, storage.CLIPS, storage.SUMMARY, storage.COMPARISONS, MEDIA, storage.COSTS)


@dataclass(frozen=True)
class Measured:
    """Results, with what a results folder keeps beside them."""

    results: Results
    feature_rows: Mapping[str, Callable[[], Arrays]]  # By file name.
    media: list[Media]


@contextmanager
def destination(
    out: Path, methods: Collection[str], has_changed: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    """Hold `out` for one command. If that fails, earlier results of `methods` no longer read as current.

    They stay current if it refused its input, and `has_changed` says that the methods are as they were.
    """
    _check(out)
    is_new = not out.exists()
    with locked(out):
        before = storage.unfinished_methods(out)
        _mark_unfinished(out, before | set(methods))
        try:
            yield
        except InputError:
            if not has_changed():
                _mark_unfinished(out, before)
            raise
        else:
            _mark_unfinished(out, before - set(methods))
        finally:
            if (
                is_new
                and not (out / storage.RUN).exists()
                and all(path.name.startswith(".worldreel") for path in out.iterdir())
            ):
                shutil.rmtree(out)


def _mark_unfinished(out: Path, methods: set[str]) -> None:
    if methods:
        write_text(out / storage.UNFINISHED, json.dumps(sorted(methods)))
    else:
        (out / storage.UNFINISHED).unlink(missing_ok=True)


def _check(out: Path) -> None:
    if any(path.exists() and not path.is_dir() for path in (out / storage.FEATURES, out, *out.parents)):
        raise InputError(f"{out}: a file is in the way; --out takes a folder")
    if (out / storage.QUOTED).exists():
        raise InputError(f"{out}: holds quoted figures, which no measured row joins; choose another --out")
    if (out / storage.RUN).exists():
        storage.read_run(out)
        load_media(out)
    else:
        Ledger(out).require(_RECORDS)


def store(measured: Measured, out: Path, beside: Mapping[str, str] = {}, join: bool = True) -> Results:
    """Save the results, joined with the earlier ones where they can be compared, and return all rows.

    Earlier results that cannot stay whole are moved to a subfolder. Call it within `destination`.
    """
    results, media, is_comparable, is_whole = measured.results, measured.media, True, False
    with suppress(InputError):  # There may be none, or they may be damaged.
        earlier = storage.load_last_results(out)
        is_comparable = not differences(earlier.run, results.run)
        if is_comparable and join:
            results, media = _with_earlier(measured, earlier, load_media(out))
        is_whole = is_comparable and _holds_all_of(results, earlier)
    is_edited = Ledger(out).in_the_way([*_RECORDS[:-1], *beside])
    if (out / storage.RUN).exists() and (is_edited or not is_whole):
        _set_aside(out, with_submissions=not is_comparable)
    for name, rows in measured.feature_rows.items():
        if not (out / storage.FEATURES / name).exists():
            write_arrays(out / storage.FEATURES / name, rows())
    storage.save_results(results, out, {MEDIA: media_text(media, out), **beside})
    return results


def _with_earlier(measured: Measured, earlier: Results, media: list[Media]) -> tuple[Results, list[Media]]:
    new = measured.results
    replaced = {method for split, method, content in _contents(earlier) ^ _contents(new)}
    replaced &= set(new.methods) & set(earlier.methods)
    kept = [method for method in earlier.methods if method not in replaced]
    if not kept:
        return new, measured.media
    if others := [method for method in kept if method not in new.methods]:
        note(f"The earlier results of {', '.join(others)} are kept beside the new ones.")
    order = dict.fromkeys([*earlier.methods, *new.methods])
    results = joined(new, earlier.only(kept).without(redefined(earlier.run, new.run))).only(order)
    videos = [*(video for video in media if video.method in (*kept, REAL, IMAGE)), *measured.media]
    latest = {(video.split, video.method, video.clip, video.sample): video for video in videos}
    run = results.run.but(
        tables=earlier.run.tables,
        splits={name: split for name, split in results.run.splits.items() if split.methods},
    )
    return replace(results, run=run), list(latest.values())


def _contents(results: Results) -> set[tuple[str, str, str]]:
    return {(name, *method) for name, split in results.run.splits.items() for method in split.methods.items()}


def _holds_all_of(results: Results, earlier: Results) -> bool:
    return (
        _contents(earlier) <= _contents(results)
        and not redefined(earlier.run, results.run)
        and all(
            key in results.columns and column.methods.keys() <= results.columns[key].methods.keys()
            for key, column in earlier.columns.items()
        )
    )


def _set_aside(out: Path, with_submissions: bool) -> None:
    place = folder_for_earlier(out)
    if (out / storage.FEATURES).is_dir():  # Copied, since rows that are joined still need theirs.
        (out / storage.FEATURES).copy(place / storage.FEATURES)
    if with_submissions and (out / storage.SUBMISSIONS).is_dir():
        (out / storage.SUBMISSIONS).move_into(place)
    for name in _RECORDS:
        if (out / name).exists():
            (out / name).copy_into(place)
    if (out / MEDIA).exists():
        write_text(place / MEDIA, media_text(load_media(out), place))
    for name in reversed(_RECORDS):  # The run record goes last, since it vouches for the others.
        (out / name).unlink(missing_ok=True)
    note(f"The earlier results in {out} are moved to {place}.")
