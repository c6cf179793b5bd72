"""Every built-in metric, gathered from the files in `definitions`."""

import math
import pkgutil
from collections.abc import Iterable
from importlib import import_module

from worldreel.metrics import definitions
from worldreel.metrics.metric import Metric
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Definition, Recipe


def _gather() -> list[Definition]:
    """Return the definitions in the order of the tables, which a file's `POSITION` sets."""
    found = pkgutil.iter_modules(definitions.__path__, f"{definitions.__name__}.")
    modules = [import_module(module.name) for module in found]
    modules.sort(key=lambda module: getattr(module, "POSITION", math.inf))
    return [value for module in modules for value in vars(module).values() if isinstance(value, Definition)]


DEFINITIONS = _gather()
METRICS = {definition.metric.name: definition.metric for definition in DEFINITIONS}


def recipes_of(protocol: Protocol, plugins: Iterable[Definition] = ()) -> dict[Metric, Recipe]:
    """Return the metrics that the protocol has, each with its recipe."""
    return {
        definition.metric: recipe
        for definition in (*DEFINITIONS, *plugins)
        if (recipe := definition.recipe(protocol))
    }
