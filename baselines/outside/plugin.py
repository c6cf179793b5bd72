"""A `Generator` class of another package, by entry point or import path."""

import inspect
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import JsonValue

from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.baselines.method import Need
from worldreel.baselines.outside.declared import OutsideMethod
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.formats.reading import read_scene
from worldreel.media.format import Format
from worldreel.plumbing.files import content_digest, file_digest
from worldreel.plumbing.settings import LocalPath

GROUP = "worldreel.generators"


class GeneratorClass(OutsideMethod):
    entry_point: str
    options: dict[str, JsonValue] = {}
    reads: list[LocalPath] = []

    def _class(self) -> type[Generator]:
        installed = entry_points(group=GROUP)
        if self.entry_point not in installed.names and ":" not in self.entry_point:
            names = ", ".join(sorted(installed.names)) or "none"
            raise InputError(f"no package offers {self.entry_point!r} in {GROUP} (installed: {names})")
        try:
            found = (
                resolve_name(self.entry_point)
                if ":" in self.entry_point
                else installed[self.entry_point].load()
            )
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"{self.entry_point} cannot be imported ({error}); install its package"
            ) from error
        if not (isinstance(found, type) and issubclass(found, Generator)):
            raise InputError(
                f"{self.entry_point} is not a subclass of worldreel.baselines.generator.Generator"
            )
        return found

    def needs(self) -> list[Need]:
        return [Need.at(path, "named in `reads`") for path in self.reads]

    def check(self, format: Format, online: bool) -> None:
        try:
            inspect.signature(self._class()).bind(**self.options)
        except TypeError as error:
            raise InputError(f"`options` do not fit {self.entry_point}: {error}") from error

    def choices(self) -> dict[str, Any]:
        return super().choices() | {"entry_point": self.entry_point}

    @property
    def reads_unseen_files(self) -> bool:
        return "reads" not in self.model_fields_set

    def content(self) -> object:
        source = file_digest(Path(inspect.getfile(self._class())))
        return self.options, source, [content_digest(path) for path in self.reads]

    def load(self) -> Generator:
        generator = self._class()(**self.options)
        return _Converting(generator, self.declared) if self.conventions else generator


@dataclass(frozen=True)
class _Converting(Generator):
    """Reads another generator's scenes as they were declared."""

    generator: Generator
    conventions: Conventions

    def generate(self, request: Request) -> Generation:
        made = self.generator.generate(request)
        return replace(made, scene=made.scene and read_scene(made.scene, made.format, self.conventions))
