"""The annotator that a user names."""

from pathlib import Path

from worldreel.annotators.base import Annotator
from worldreel.annotators.bundle.annotator import BundleAnnotator
from worldreel.annotators.vipe import VipeAnnotator
from worldreel.errors import InputError


def annotator_named(name: str) -> Annotator:
    """`vipe`, `bundle`, or a folder of finished annotations (`./vipe` for a folder of that name)."""
    if name == "vipe":
        return VipeAnnotator()
    if name == "bundle":
        return BundleAnnotator()
    if name and Path(name).is_dir():
        from worldreel.annotators.stored import StoredAnnotator

        return StoredAnnotator(Path(name).absolute())
    raise InputError(f"{name!r} is no annotator; name `vipe`, `bundle`, or a folder of finished annotations")
