"""The annotator that a user names."""

from pathlib import Path

from worldreel.annotators.base import Annotator
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.annotators.colmap import ColmapAnnotator
from worldreel.annotators.vipe import VipeAnnotator
from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions

BUILT_IN: dict[str, type[Annotator]] = {
    "bundle": BundleAnnotator,
    "colmap": ColmapAnnotator,
    "vipe": VipeAnnotator,
}


def annotator_named(name: str, conventions: Conventions = UNDECLARED) -> Annotator:
    """Return a built-in annotator, or a folder of finished annotations (`./vipe` for one of that name)."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if name and Path(name).is_dir():
        from worldreel.annotators.stored import StoredAnnotator, read_index  # It loads every reader.

        return StoredAnnotator(Path(name).absolute(), conventions, index=read_index(Path(name)))
    raise InputError(
        f"{name!r} is no annotator; name {', '.join(BUILT_IN)}, or a folder of finished annotations"
    )
