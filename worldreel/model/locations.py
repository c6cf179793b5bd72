"""Where a pipeline's files are, by the name that a user gives it."""

from pathlib import Path

from worldreel.errors import InputError

NANO_NAME = "worldreel-nano"
NANO = Path(__file__).with_name("nano")
_NO_PICKLES = ["*.json", "*.safetensors", "*.model", "*.txt"]


def pipeline_folder(name: str | Path) -> Path:
    """The model that ships with worldreel, a folder, or a repository on Hugging Face."""
    folder = NANO if name == NANO_NAME else Path(name)
    if not folder.exists():
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(str(name), allow_patterns=_NO_PICKLES))
        # Each HTTP client has its own family of errors, and the remedy is the same for all.
        except Exception as error:
            reason = (str(error) or type(error).__name__).splitlines()[0]
            raise InputError(f"{name}: no such folder, and it could not be downloaded ({reason})") from error
    if not (folder / "model_index.json").is_file():
        raise InputError(f"{name}: not a diffusers pipeline; it has no model_index.json")
    return folder
