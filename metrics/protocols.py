"""A protocol fixes every choice that changes a number. Each metric's declaration says what it means to it."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from worldreel.errors import InputError

ProtocolName = Literal["paper", "lite"]
Precision = Literal["fp32", "bf16"]
FvdPreset = Literal["default", "cd-fvd", "stylegan-v", "videogpt"]


@dataclass(frozen=True)
class Protocol:
    name: ProtocolName = "paper"
    precision: Precision = "fp32"
    antialias: bool = True  # For the I2V scores: VBench's has been on since torchvision 0.17.
    fvd: FvdPreset = "default"

    def __post_init__(self) -> None:
        for field in fields(self):
            if (choices := get_args(field.type)) and (given := getattr(self, field.name)) not in choices:
                raise InputError(f"a protocol's {field.name} is one of {', '.join(choices)}, not {given!r}")

    @property
    def default_annotator(self) -> str:
        return "vipe" if self.name == "paper" else "bundle"
