"""Why a clip's value is missing or needs care."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Flag(StrEnum):
    """The values are stored in `clips.csv`, so they never change."""

    BLANK = "blank"
    UNSOLVED = "unsolved"
    NO_DEPTH = "no valid depth"
    NO_FLOW = "no measurable flow"
    NOT_GIVEN = "not given for this clip"
    NEVER_LEAVES = "never leaves the view"
    NO_REVISIT = "the path does not return"
    REAL_UNSOLVED = "unsolved in the real clip"
    NO_REFERENCE_DEPTH = "no valid reference depth"
    NOTHING_MOVES = "nothing moves"
    UNKNOWN_DEPTH = "partly unknown depth"
    PART_OF_FRAME = "maps cover part of the frame"
    REFERENCE_UNITS = "in the reference's units"
    STILL_PREDICTED = "still predicted path"
    STRAIGHT_PREDICTED = "straight predicted path"
    STILL_REFERENCE = "still reference path"
    STRAIGHT_REFERENCE = "straight reference path"


# The method failed on such a clip, which therefore gets the metric's worst value.
FAILURES = frozenset({Flag.BLANK, Flag.UNSOLVED, Flag.NO_DEPTH, Flag.NO_FLOW, Flag.NEVER_LEAVES})
# Such a clip gives the metric nothing to measure, which is no failure.
EXCUSES = frozenset(
    {Flag.REAL_UNSOLVED, Flag.NO_REFERENCE_DEPTH, Flag.NOTHING_MOVES, Flag.NO_REVISIT, Flag.STILL_REFERENCE}
)


class ClipValue(NamedTuple):
    """A metric's value on one clip. Only a flagged one may be NaN."""

    value: float = math.nan
    flags: tuple[Flag, ...] = ()
    reason: str = ""

    @property
    def remark(self) -> str:
        """The flags and their reason, as `clips.csv` holds them."""
        return ": ".join(filter(None, (", ".join(self.flags), self.reason)))

    @classmethod
    def stored(cls, value: float, remark: str) -> ClipValue:
        names, _, reason = remark.partition(": ")
        return cls(value, tuple(Flag(name) for name in names.split(", ") if name in Flag), reason)

    def has(self, flags: Iterable[Flag]) -> bool:
        return not set(self.flags).isdisjoint(flags)
