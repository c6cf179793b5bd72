"""How much each metric may lose before that counts as a regression."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.settings import choices_hint


@dataclass(frozen=True)
class Margin:
    """The larger of the two counts."""

    absolute: float = 0.0
    relative: float = 0.0  # Of the baseline's value.

    def at(self, baseline: float) -> float:
        return max(self.absolute, self.relative * abs(baseline))


# Tables do not rank the amounts of motion. The gate holds them up, since all else rewards standing still.
MOTION = {
    "dynamic_degree": Margin(0.15),
    "camera_motion": Margin(0.5, 0.25),
    "object_motion": Margin(0.5, 0.25),
    "trajectory_length": Margin(0.005, 0.25),
    "trajectory_rotation": Margin(0.5, 0.25),
}
_OWN = MOTION | {
    "motion_smoothness": Margin(0.005),
    **dict.fromkeys(("i2v_subject", "i2v_background", "subject_consistency", "lpips"), Margin(0.02)),
    **dict.fromkeys(("depth_delta1", "label_depth_delta1"), Margin(2)),
    "label_mask_iou": Margin(0.05),
}


def default_margin(metric: str) -> Margin:
    """For distances and errors: a tenth, and at least ten of the last digit that tables print."""
    return _OWN.get(metric) or Margin(10.0 ** (1 - METRICS[metric].digits), 0.1)


def known_metric(name: str) -> str:
    if name not in METRICS:
        raise InputError(f"there is no metric {name!r}; {choices_hint(name, METRICS)}")
    return name


def parse_margins(texts: Iterable[str]) -> dict[str, Margin]:
    """From `NAME=0.02`, in the metric's units, and `NAME=5%`, of the baseline's value."""
    margins = {}
    for text in texts:
        name, _, amount = (part.strip() for part in text.partition("="))
        try:
            number = float(amount.removesuffix("%"))
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            raise InputError(f"{text!r} is not a margin; write NAME=0.02 or NAME=5%")
        margins[known_metric(name)] = Margin(0, number / 100) if amount.endswith("%") else Margin(number)
    return margins
