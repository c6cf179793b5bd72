"""Each clip is annotated once. A clip that cannot be solved is remembered too."""

from collections.abc import Sequence
from pathlib import Path

from worldreel.annotators.base import Annotator, Unsolved
from worldreel.media.clip import READER_VERSION, Clip
from worldreel.plumbing.files import cache_path, digest, write_text


def annotation_key(
    annotator: Annotator, clip: Clip, frames: Sequence[int], focal: float | None = None, maps: bool = True
) -> str:
    return digest(
        READER_VERSION, annotator.identity, annotator.key(clip), list(map(int, frames)), focal, maps
    )


def is_annotated(key: str) -> bool:
    return any(cache_path("annotations", key, suffix).exists() for suffix in (".npz", ".unsolved"))


def annotation(
    annotator: Annotator, clip: Clip, frames: Sequence[int], focal: float | None = None, maps: bool = True
) -> Path:
    """The scene file of the clip's `frames`, or Unsolved."""
    key = annotation_key(annotator, clip, frames, focal, maps)
    path = cache_path("annotations", key, ".npz")
    refusal = path.with_suffix(".unsolved")
    if refusal.exists():
        raise Unsolved(refusal.read_text(encoding="utf-8"))
    if not path.exists():
        try:
            annotator.annotate(clip, frames, focal=focal, maps=maps).save(path)
        except Unsolved as reason:
            write_text(refusal, str(reason))
            raise
    return path
