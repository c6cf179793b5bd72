"""Methods by name. None is imported until it is asked for."""

from pathlib import Path
from pkgutil import resolve_name

from baselines.generator import Generator
from worldreel.errors import InputError
from worldreel.model.locations import NANO_NAME

CONTROLS = {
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


def generator_named(name: str, offload: bool = False) -> Generator:
    """A control, the model that ships with worldreel, or the folder of one that `worldreel train` made."""
    if name in CONTROLS:
        return resolve_name(CONTROLS[name])()
    if name != NANO_NAME and not Path(name).is_dir():
        raise InputError(
            f"there is no method {name!r}; name {NANO_NAME}, a model's folder, or {', '.join(CONTROLS)}"
        )
    from baselines.worldreel_model import WorldReel

    return WorldReel(name, offload=offload)
