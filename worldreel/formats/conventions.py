"""What a geometry file cannot say about itself, and the words with which a user declares it."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from worldreel.errors import InputError

_CHOICES = {
    "direction": ("camera-to-world", "world-to-camera"),
    "axes": ("opencv", "opengl"),
    "quaternions": ("xyzw", "wxyz", "wxyz-read-as-xyzw", "xyzw-read-as-wxyz"),
    "depth": ("depth", "disparity"),
    "layout": ("transposed",),
    "covers": ("whole-frame", "centre-crop"),
    "correct": ("as-is",),
    "spread": ("spread",),
}
_SIZE = r"[1-9]\d{0,4}x[1-9]\d{0,4}"
_STEP = r"[1-9]\d{0,5}"
# For each word that takes a value: its pattern, how help shows it, and its type.
_VALUES: dict[str, tuple[str, str, type]] = {
    "depth_unit": (r"\d*\.?\d+(e[-+]?\d+)?", "mm|cm|m|NUMBER", float),
    "intrinsics": (f"maps|video|normalised|{_SIZE}", "maps|video|normalised|HEIGHTxWIDTH", str),
    "frame_size": (_SIZE, "HEIGHTxWIDTH", str),
    "frame_step": (_STEP, "N", int),
    "row_step": (_STEP, "N", int),
    "first_number": (r"\d{1,9}", "N", int),
    "camera": (r"\w+", "NAME", str),
}
_SYNONYMS = {
    "c2w": "camera-to-world",
    "w2c": "world-to-camera",
    "center-crop": "centre-crop",
    "intrinsics=normalized": "intrinsics=normalised",
    "depth-unit=mm": "depth-unit=0.001",
    "depth-unit=cm": "depth-unit=0.01",
    "depth-unit=m": "depth-unit=1",
}
_TIMING = ("frame_step", "row_step", "first_number", "spread")
_SELECTING = {*_TIMING, "camera", "frame_size"}  # These say nothing about how the numbers are meant.

WORDS = ", ".join(
    [word for words in _CHOICES.values() for word in words]
    + [f"{name.replace('_', '-')}={shown}" for name, (_, shown, _) in _VALUES.items()]
)


@dataclass(frozen=True)
class Conventions:
    """Each field describes the files as they are stored. None leaves it to their format."""

    direction: str | None = None
    axes: str | None = None
    quaternions: str | None = None
    depth: str | None = None
    depth_unit: float | None = None  # What a depth of 1 is in the unit of the translations.
    intrinsics: str | None = None  # In whose pixels they are.
    layout: str | None = None
    covers: str | None = None
    correct: str | None = None
    frame_size: str | None = None  # Of the video, where no video is given.
    frame_step: int | None = None  # Row k is frame k * N.
    row_step: int | None = None  # Frame k is row k * N.
    first_number: int | None = None  # The number in the name of frame 0's image.
    spread: str | None = None  # The first row is the first frame, and the last row the last.
    camera: str | None = None  # One of several in a file.

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read words that commas separate, such as `world-to-camera,depth-unit=mm`."""
        values: dict[str, Any] = {}
        spelled: dict[str, str] = {}
        for word in filter(None, "".join(text.lower().split()).split(",")):
            name, value = _parse_word(_SYNONYMS.get(word, word))
            topic = "timing" if name in _TIMING else name
            if topic in spelled and values.get(name) != value:
                raise InputError(
                    f"the conventions {spelled[topic]} and {word} contradict each other; keep one"
                )
            values[name], spelled[topic] = value, word
        return cls(**values)

    def __str__(self) -> str:
        """The text that `parse` reads back. Equal conventions have equal text."""
        return ",".join(
            value if name in _CHOICES else f"{name.replace('_', '-')}={str(value).removesuffix('.0')}"
            for name, value in self._given.items()
        )

    @property
    def is_declared(self) -> bool:
        """Whether the user has said how the numbers are meant, and is to be believed."""
        return bool(self._given.keys() - _SELECTING)

    def over(self, usual: Conventions) -> Conventions:
        """Return these conventions, with `usual` ones wherever they say nothing."""
        if self._given.keys() & _TIMING:
            usual = replace(usual, **dict.fromkeys(_TIMING))
        return replace(usual, **self._given)

    @property
    def _given(self) -> dict[str, Any]:
        return {part.name: value for part in fields(self) if (value := getattr(self, part.name)) is not None}


UNDECLARED = Conventions()


def parse_declarations(
    texts: Iterable[str], inputs: Collection[str], default_inputs: Collection[str]
) -> dict[str, Conventions]:
    """Return the conventions of each of a command's `inputs`, from its `--conventions` options.

    `NAME:WORDS` is about one input. Words without a name are about the `default_inputs`.
    """
    words: dict[str | None, list[str]] = {name: [] for name in (None, *inputs)}
    for text in texts:
        name, colon, declared = text.rpartition(":")
        if colon and name not in inputs:
            raise InputError(
                f"--conventions {text}: there is no input {name!r}; use one of {', '.join(inputs)}"
            )
        words[name if colon else None].append(declared)
    parsed = {name: Conventions.parse(",".join(declared)) for name, declared in words.items()}
    return {
        name: parsed[name].over(parsed[None] if name in default_inputs else UNDECLARED) for name in inputs
    }


def parse_size(text: str) -> tuple[int, int]:
    height, width = text.split("x")
    return int(height), int(width)


def _parse_word(word: str) -> tuple[str, Any]:
    for name, words in _CHOICES.items():
        if word in words:
            return name, word
    key, _, text = word.partition("=")
    if (name := key.replace("-", "_")) not in _VALUES:
        raise InputError(f"{word!r} is not a convention; choose from {WORDS}")
    pattern, shown, kind = _VALUES[name]
    if not re.fullmatch(pattern, text, re.ASCII) or (kind is float and not 0 < float(text) < math.inf):
        raise InputError(f"{word!r} is not a convention; write {key}={shown}")
    return name, kind(text)
