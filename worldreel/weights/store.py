"""Finding weight files, and downloading those that are missing."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from worldreel.errors import Faults, InputError
from worldreel.plumbing.files import atomic_path, cache_root, file_digest
from worldreel.plumbing.progress import console, note
from worldreel.weights.file import HubFile, LocalWeights, WeightFile


def default_folder() -> Path:
    return cache_root() / "weights"


def locate(files: Iterable[WeightFile], folder: Path | None = None) -> dict[WeightFile, LocalWeights]:
    """The files in the user's `folder`, offline; without one, in the cache, downloaded on first use."""
    wanted = list(dict.fromkeys(files))
    if folder is None:
        folder = default_folder()
        fetch(wanted, folder)
    found, faults = {}, Faults()
    for file in wanted:
        if path := file.find_in(folder):
            found[file] = LocalWeights(file, path, file_digest(path))
        else:
            faults.append(f"{folder / file.path}: missing; get it from {file.source}")
    faults.raise_if_any()
    return found


def fetch(files: Iterable[WeightFile], folder: Path) -> None:
    """Download what `folder` lacks. A file gets its name only once it is whole and has been read."""
    by_source = defaultdict(list)
    for file in files:
        if file.find_in(folder) is None:
            by_source[file.source].append(file)
    faults = Faults()
    for source, members in by_source.items():
        note(f"Downloading {source} ({members[0].licence})")
        folder.mkdir(parents=True, exist_ok=True)
        with faults.collect(), tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            try:
                download = _download(source, Path(scratch))
                for file in members:
                    _install(file, download, folder)
            # Each HTTP client has its own family of errors, and the remedy is the same for all.
            except Exception as error:
                places = ", ".join(str(folder / file.path) for file in members)
                reason = (str(error) or type(error).__name__).splitlines()[0]
                raise InputError(f"{places}: could not be downloaded from {source} ({reason})") from error
    faults.raise_if_any()


def _download(source: str | HubFile, scratch: Path) -> Path:
    if isinstance(source, HubFile):
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(source.repo, source.filename, revision=source.revision))
    import pooch

    target = scratch / "download"
    pooch.HTTPDownloader(progressbar=console.is_terminal, chunk_size=2**20)(source, str(target), None)
    return target


def _install(file: WeightFile, download: Path, folder: Path) -> None:
    from worldreel.weights.load import read_checkpoint

    with atomic_path(folder / file.path) as partial:
        if str(file.source).endswith(".zip"):
            with zipfile.ZipFile(download) as archive, partial.open("wb") as target:
                shutil.copyfileobj(archive.open(str(file.tail)), target)
        else:
            shutil.copyfile(download, partial)
        local = LocalWeights(file, partial, file_digest(partial))
        if local.is_published is False:
            raise ValueError(f"its SHA-256 is {local.sha256}, not {file.sha256}")
        read_checkpoint(local)
