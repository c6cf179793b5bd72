"""The conventions that a user declares for each input of a run, and the check of those that have none."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from worldreel.annotators.mistakes.check import check_conventions
from worldreel.errors import InputError
from worldreel.formats.clip_geometry import ClipGeometry
from worldreel.formats.conventions import Conventions, parse_declarations
from worldreel.plumbing.files import digest, remembered

REFERENCE, ANNOTATOR, CAMERAS = "reference", "annotator", "cameras"
_CHECK_VERSION = 1
_OPTION = "--conventions "


def declared(texts: Sequence[str], methods: Collection[str], has_scenes: bool) -> dict[str, Conventions]:
    """Words without a name are about the methods' scenes or, if there are none, the requested paths."""
    return parse_declarations(
        texts, [*methods, REFERENCE, ANNOTATOR, CAMERAS], methods if has_scenes else [CAMERAS]
    )


@contextmanager
def scoped(name: str | None) -> Iterator[None]:
    """Make the option that an error suggests apply to the input `name`."""
    try:
        yield
    except InputError as error:
        if name is None:
            raise
        raise InputError(*(fault.replace(_OPTION, f"{_OPTION}{name}:") for fault in error.faults)) from error


def check_against_videos(holder: str, scenes: Sequence[ClipGeometry], scope: str | None) -> list[str]:
    """Raise InputError if a usual mistake explains the scenes better, and return notes on doubtful ones."""
    if not scenes:
        return []
    conventions = scenes[0].conventions
    key = digest(
        _CHECK_VERSION,
        holder,
        scope,
        str(conventions),
        [(scene.clip.digest, scene.digest) for scene in scenes],
    )
    pairs = [(scene.clip, scene.source) for scene in scenes]
    return remembered("conventions", key, lambda: check_conventions(holder, pairs, conventions, scope))
