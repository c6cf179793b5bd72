"""A submission's file: a zip of records and feature arrays, and of nothing else."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from worldreel.benchmark.results.records import FEATURE_FILE
from worldreel.benchmark.results.storage import CLIPS, FEATURES, RUN, SUMMARY, feature_files, load_results
from worldreel.errors import Faults, InputError
from worldreel.plumbing.csv_files import to_csv
from worldreel.plumbing.files import atomic_path

MAX_BYTES = 4 * 2**30
_MAX_RECORD_BYTES = 2**28
_MAX_MEMBERS = 1000
_RECORDS = (RUN, CLIPS, SUMMARY)
_PICKLES = {".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".joblib"}


def checked_team(team: str) -> str:
    if not re.fullmatch(r"\w([\w .&+-]{0,58}\w)?", team):
        raise InputError(
            f"the team's name, {team!r}, names a folder; use up to 60 letters and digits, "
            "with spaces or . & + - between"
        )
    return team


def pack(out: Path, file: Path, team: str, methods: Sequence[str] = ()) -> None:
    """Of `methods`, or else all but the controls. No video, path or note goes in."""
    results = load_results(out)
    if results.run.quoted:
        raise InputError(f"{out}: quoted figures cannot be submitted")
    if file.exists():
        raise InputError(f"{file}: exists already; choose another --out, or delete it")
    results = results.only(
        methods or [method for method in results.methods if method not in results.run.controls]
    )
    if not results.methods:
        raise InputError(f"{out}: has only controls; name what to submit with --method")
    run = results.run.but(
        notes=[], tables={}, submitted_by=dict.fromkeys(results.methods, checked_team(team))
    )
    if lacking := [name for name in feature_files(results) if not (out / name).exists()]:
        raise InputError(f"{out / lacking[0]}: missing; repeat the scoring")
    with atomic_path(file) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(RUN, run.model_dump_json(indent=1))
        archive.writestr(CLIPS, to_csv(results.clips))
        archive.writestr(SUMMARY, to_csv(results.summary))
        for name in feature_files(results):
            archive.write(out / name, name, zipfile.ZIP_STORED)


def unpack(file: Path, folder: Path) -> None:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
        archive = zipfile.ZipFile(file)
    except OSError as error:
        raise InputError(str(error.strerror)) from error
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("not a file that `worldreel pack` wrote; it may be truncated") from error
    with archive:
        _check_members(archive.infolist())
        (folder / FEATURES).mkdir()
        for member in archive.infolist():
            try:
                with archive.open(member) as source, (folder / member.filename).open("wb") as target:
                    shutil.copyfileobj(source, target)  # zipfile stops at the size that was checked.
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
                raise InputError(f"{member.filename} is damaged ({error})") from error


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > _MAX_MEMBERS:
        raise InputError(f"holds more than the limit of {_MAX_MEMBERS:,} files")
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    names = [member.filename for member in members]
    faults = Faults(f"lacks {name}" for name in _RECORDS if name not in names)
    for member in members:
        name, path = member.filename, PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in name:
            faults.append(f"holds a path out of its folder, {name!r}")
        elif path.suffix.lower() in _PICKLES:
            faults.append(f"holds a pickle, {name!r}, which could run code")
        elif name not in _RECORDS and not re.fullmatch(f"{FEATURES}/{FEATURE_FILE}", name):
            faults.append(f"holds {name!r}, which is no part of a submission")
        elif names.count(name) > 1:
            faults.append(f"holds {name} twice")
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            faults.append(f"{name} is not compressed as `worldreel pack` does it")
        elif name in _RECORDS and member.file_size > _MAX_RECORD_BYTES:
            faults.append(f"{name} is larger than the limit of {_MAX_RECORD_BYTES >> 20} MiB")
    faults.raise_if_any()
