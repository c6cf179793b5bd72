"""Where a pipeline's files are, by the name that a user gives it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from worldreel.errors import InputError

NANO_NAME = "worldreel-nano"
NANO = Path(__file__).with_name("nano")
_CONFIGS = ["model_index.json", "*/config.json"]
# No pickles, and none of the whole copies in other layouts that repositories keep beside the parts.
_PARTS = ["model_index.json", "*/*.json", "*/*.safetensors", "*/*.model", "*/*.txt", "*/*.jinja"]


@contextmanager
def _downloading(name: object) -> Iterator[None]:
    try:
        yield
    # Each HTTP client has its own family of errors, and the remedy is the same for all.
    except Exception as error:
        reason = (str(error) or type(error).__name__).splitlines()[0]
        raise InputError(f"{name}: no such folder, and it could not be downloaded ({reason})") from error


def _find(name: str | Path, patterns: list[str], offline: bool = False) -> Path:
    folder = NANO if name == NANO_NAME else Path(name)
    if not folder.exists():
        from huggingface_hub import snapshot_download

        with _downloading(name):
            folder = Path(snapshot_download(str(name), allow_patterns=patterns, local_files_only=offline))
    if not (folder / "model_index.json").is_file():
        raise InputError(f"{folder}: not a diffusers pipeline; it has no model_index.json")
    return folder


def pipeline_folder(name: str | Path) -> Path:
    """The model that ships with worldreel, a folder, or a repository on Hugging Face."""
    return _find(name, _PARTS)


def pipeline_configs(name: str | Path) -> Path:
    """Its folder, which need not hold the weights yet."""
    return _find(name, _CONFIGS)


def local_pipeline(name: str | Path) -> Path | None:
    """Its folder, if the weights are on this machine."""
    try:
        folder = _find(name, _PARTS, offline=True)
    except InputError:
        return None
    return folder if Path(name).exists() or any(folder.glob("*/*.safetensors")) else None
