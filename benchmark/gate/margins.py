"""The margins that a user gives the gate."""

from collections.abc import Iterable

from worldreel.errors import InputError
from worldreel.metrics.metric import Margin


def parse_margins(texts: Iterable[str]) -> dict[str, Margin]:
    """Read `NAME=0.02`, in the metric's unit, and `NAME=5%`, of the baseline's value."""
    margins = {}
    for text in texts:
        name, _, amount = (part.strip() for part in text.partition("="))
        try:
            margins[name] = Margin.parse(amount)
        except InputError as error:
            raise InputError(f"{text!r} is not a margin; write NAME=0.02 or NAME=5%") from error
    return margins
