"""Stopping before a method is scored on files that are read the wrong way."""

from collections.abc import Sequence

import numpy as np

from worldreel.annotators.mistakes.evidence import ClipEvidence
from worldreel.annotators.mistakes.motion import suspect
from worldreel.annotators.mistakes.shapes import foreign_intrinsics, transposed_maps
from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.formats.reading import GeometrySource, open_geometry
from worldreel.media.clip import Clip

_MAX_CLIPS = 5


def check_conventions(
    method: str,
    pairs: Sequence[tuple[Clip, GeometrySource]],
    conventions: Conventions = UNDECLARED,
    scope: str | None = None,
) -> list[str]:
    """Raise `InputError` if a usual mistake explains a method's videos clearly better than its files do.

    Each pair is a clip and the geometry of its whole file. The option in the message starts with `scope:`, if
    one is given. Returns notes on what could be either a mistake or a flaw of the model.
    """
    if conventions.is_declared or not pairs:
        return []
    sampled = (
        pairs[index] for index in np.unique(np.linspace(0, len(pairs) - 1, _MAX_CLIPS).round().astype(int))
    )
    clips = [
        ClipEvidence.gather(clip, open_geometry(source, conventions), conventions) for clip, source in sampled
    ]
    reading, findings = UNDECLARED, []
    for find in transposed_maps, foreign_intrinsics:
        found = [find(clip.scene(reading), clip.clip.stored.size) for clip in clips]
        if found[0] and all(found):
            reading = found[0][0].over(reading)
            findings.append(found[0][1])
    moving = [clip for clip in clips if clip.matches]
    suspicion = suspect(moving, reading) if moving else None

    def option(words: Conventions) -> str:
        return f"--conventions {f'{scope}:' if scope else ''}{words.over(conventions)}"

    if suspicion:
        evidence = (
            f"read so, the geometry misses {suspicion.unexplained:.0%} of the motion in {len(moving)} of the "
            f"videos, and as given {suspicion.as_given:.0%}"
        )
        finding = f"{' and '.join(suspicion.causes)} ({evidence})"
        if not suspicion.rival:
            reading, findings = suspicion.reading.over(reading), [*findings, finding]
        elif not findings:
            return [
                f"{method}: either {suspicion.rival}, or {finding}. It is scored as given; "
                f"in the second case, add {option(suspicion.reading)}"
            ]
    if findings:
        raise InputError(
            f"{method}: in {clips[0].stored.source}{' and the others' * (len(pairs) > 1)}, it seems that "
            f"{', and that '.join(findings)}. Add {option(reading)} to read them so. To score them as they "
            f"are, add {option(Conventions(correct='as-is'))}"
        )
    return []
