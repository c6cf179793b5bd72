"""Libraries that only some jobs need."""

from importlib.util import find_spec

from worldreel.errors import InputError

_MODULES = {
    "cluster": ("distributed", "cryptography"),
    "colmap": ("pycolmap",),
    "lora": ("peft",),
    "train": ("peft", "pycocotools", "tensorboard"),
    "view": ("rerun",),
}


def require_extra(extra: str, job: str) -> None:
    """Raise InputError, with the command that installs it, unless the extra is there."""
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise InputError(
            f"{job} needs {', '.join(missing)}, from worldreel's `{extra}` extra; "
            f"in its checkout, run: pip install '.[{extra}]'"
        )
