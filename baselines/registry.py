"""Methods by name. None is imported until it is asked for."""

from pkgutil import resolve_name

from baselines.generator import Generator
from worldreel.errors import InputError

METHODS = {
    "real": "baselines.controls:Real",
    "frozen": "baselines.controls:Frozen",
    "pan": "baselines.controls:Pan",
    "shuffled": "baselines.controls:Shuffled",
    "blurred": "baselines.controls:Blurred",
    "exact-labels": "baselines.geometry_controls:ExactLabels",
    "noisy-depth": "baselines.geometry_controls:NoisyDepth",
    "reversed-path": "baselines.geometry_controls:ReversedPath",
    "claimed-motion": "baselines.geometry_controls:ClaimedMotion",
}


def generator_named(name: str) -> Generator:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    return resolve_name(METHODS[name])()
