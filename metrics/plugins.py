"""Finding a user's metrics and annotators: in files, in installed packages, and in the running program."""

import runpy
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from worldreel.annotators import user_annotator
from worldreel.annotators.base import Annotator
from worldreel.annotators.choose import annotator_named
from worldreel.annotators.user_annotator import UserAnnotator
from worldreel.errors import InputError
from worldreel.formats.conventions import UNDECLARED, Conventions
from worldreel.metrics import user_metric
from worldreel.metrics.recipe import Definition
from worldreel.metrics.user_metric import UserMetric

_GROUPS = ("worldreel.metrics", "worldreel.annotators")
Plugin = UserMetric | UserAnnotator


@dataclass(frozen=True)
class Plugins:
    given: tuple[Plugin, ...] = ()

    @classmethod
    def load(cls, sources: Iterable[Path | Plugin] = ()) -> Self:
        """Gather the plug-ins of installed packages, and then those given or in the given files."""
        found: list[Plugin] = []
        for point in (point for group in _GROUPS for point in entry_points(group=group)):
            found += _declared_by(f"the entry point {point.name} ({point.value})", point.load)
        for source in sources:
            found += (
                _declared_by(source, partial(runpy.run_path, str(source)))
                if isinstance(source, Path)
                else [source]
            )
        distinct = {
            (plugin.metric.name, plugin.function.__code__)
            for plugin in found
            if isinstance(plugin, UserMetric)
        }
        names = Counter(name for name, _ in distinct)
        if twice := [name for name, count in names.items() if count > 1]:
            raise InputError(f"two plug-in metrics are named {twice[0]!r}; rename one")
        return cls(tuple(found))

    def metrics_for(self, names: Collection[str]) -> list[Definition]:
        """Return the given metrics, and those of the running program that are asked for by name."""
        found = {name: user_metric.DECORATED[name] for name in names if name in user_metric.DECORATED}
        found |= {plugin.metric.name: plugin for plugin in self.given if isinstance(plugin, UserMetric)}
        return [plugin.definition for plugin in found.values()]

    def annotator_named(self, name: str, conventions: Conventions = UNDECLARED) -> Annotator:
        """Return a plug-in of that name, or else a built-in annotator or a folder."""
        given = {plugin.name: plugin for plugin in self.given if isinstance(plugin, UserAnnotator)}
        return (user_annotator.DECORATED | given).get(name) or annotator_named(name, conventions)


def _declared_by(source: object, load: Callable[[], object]) -> list[Plugin]:
    registries: list[dict[str, Any]] = [user_metric.DECORATED, user_annotator.DECORATED]
    before = [dict(registry) for registry in registries]
    try:
        loaded = load()
    # It is the user's code, and can fail in any way.
    except (Exception, SystemExit) as error:
        raise InputError(f"{source}: this plug-in cannot be loaded ({error!r})") from error
    finally:
        for registry, content in zip(
            registries, before, strict=True
        ):  # It serves only the run that loads it.
            registry.clear()
            registry.update(content)
    names = (
        vars(loaded)
        if isinstance(loaded, ModuleType)
        else loaded
        if isinstance(loaded, dict)
        else {"": loaded}
    )
    if not (found := [value for value in names.values() if isinstance(value, Plugin)]):
        raise InputError(
            f"{source}: has no function decorated with @worldreel.metric(...) or @worldreel.annotator"
        )
    return found
