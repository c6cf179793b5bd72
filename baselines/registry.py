"""Methods by kind, as suites describe them, and by name, as the command line does."""

from pathlib import Path

from worldreel.baselines.builtin import CONTROLS, Control, FinishedModel, Trained
from worldreel.baselines.four_dnex.method import FourDnex
from worldreel.baselines.generator import Generator
from worldreel.baselines.method import Method
from worldreel.baselines.outside.command import Command
from worldreel.baselines.outside.folder import Folder
from worldreel.baselines.outside.plugin import GeneratorClass
from worldreel.baselines.pipelines.method import DimensionX, Pipeline
from worldreel.baselines.pipelines.rules import read_config
from worldreel.errors import InputError
from worldreel.model.locations import NANO_NAME, pipeline_configs
from worldreel.plumbing.settings import choices_hint

KINDS: dict[str, type[Method]] = {
    "control": Control,
    "worldreel": FinishedModel,
    "train": Trained,
    "diffusers": Pipeline,
    "dimensionx": DimensionX,
    "4dnex": FourDnex,
    "command": Command,
    "folder": Folder,
    "class": GeneratorClass,
}


def generator_named(name: str, offload: bool = False) -> Generator:
    """A control, the model that ships with worldreel, or a pipeline's folder or name on Hugging Face."""
    if name in CONTROLS:
        return Control(kind="control", control=name).load()
    if name != NANO_NAME and "/" not in name and not Path(name).is_dir():
        hint = choices_hint(name, [NANO_NAME, *CONTROLS])
        raise InputError(f"there is no method or model folder {name!r}; {hint}")
    if read_config(pipeline_configs(name)).get("_class_name") == "WorldReelPipeline":
        return FinishedModel(kind="worldreel", model=name, offload=offload).load()
    return Pipeline(kind="diffusers", model=name, offload=offload).load()
