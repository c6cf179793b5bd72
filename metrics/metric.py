"""What tables, the site and the gate know of a metric, without computing it."""

import math
from dataclasses import dataclass
from typing import Literal

from worldreel.errors import InputError

Group = Literal["video", "camera", "geometry", "agreement", "labels"]
STATIC_BELOW = 0.25  # A method with a lower dynamic degree wins on consistency by standing still.
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Margin:
    """The loss that the gate allows: the larger of the two parts."""

    absolute: float = 0.0
    relative: float = 0.0  # Of the baseline's value.

    @classmethod
    def parse(cls, text: str) -> Margin:
        """Read `0.02`, in the metric's unit, or `5%`, of the baseline's value."""
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            raise InputError(f"{text!r} is not a margin; write it as 0.02 or 5%")
        return cls(0, number / 100) if text.endswith("%") else cls(number)

    def at(self, baseline: float) -> float:
        return max(self.absolute, self.relative * abs(baseline))

    def __str__(self) -> str:
        if not self.relative:
            return f"{self.absolute:g}"
        return f"{100 * self.relative:g}%" + f", at least {self.absolute:g}" * bool(self.absolute)


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str  # One sentence.
    heading: str
    better: Literal["higher", "lower"] | None  # None describes a video without judging it.
    digits: int
    group: Group = "video"  # The table that it belongs in.
    kind: Literal["mean", "share", "frechet"] = "mean"
    unit: str = ""
    margin: Margin | None = None
    least: float | None = 0
    most: float | None = None
    worst: float | None = None  # The value of a clip on which the method failed. None scores worse.
    on_still_video: Literal["rises", "falls"] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.digits <= _MOST_DIGITS:
            raise InputError(f"{self.name}: a metric has 0 to {_MOST_DIGITS} digits, not {self.digits}")

    @property
    def title(self) -> str:
        """The heading, spelt out where it is an abbreviation."""
        return self.name.replace("_", " ") if "." in self.heading and self.group == "video" else self.heading

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.least is None else self.least, math.inf if self.most is None else self.most

    @property
    def default_margin(self) -> Margin:
        """The declared margin, or else a tenth of the baseline and at least ten of the last digit."""
        return self.margin or Margin(10.0 ** (1 - self.digits), 0.1)
