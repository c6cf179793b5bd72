"""A digest of a user's function that changes when the user edits what it runs."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType
from typing import Any, cast

import numpy as np

from worldreel.plumbing.files import arrays_digest, digest

_LIBRARIES = tuple(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = str | bytes | int | float | bool | Path | None


class CodeDigest:
    """Covers a function's source file, the user's modules that this imports, and the values that it reads.

    Files, lists and dictionaries count as they were when it was defined: an edit does not change code that
    is running, and a function may keep its own notes.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = inspect.unwrap(function)
        path = Path(self.function.__code__.co_filename)
        sources: dict[Path, str] = {}
        if path.is_file():
            _read_with_imports(path, self.function.__globals__.get("__package__") or "", sources)
        self.has_file = bool(sources)
        self.at_definition = digest(
            sorted(sources.values()), self._described(self.function, (tuple, list, dict))
        )

    def current(self) -> str:
        return digest(self.at_definition, self._described(self.function, (tuple,)))[:16]

    def _described(self, value: Any, containers: tuple[type, ...], above: tuple[int, ...] = ()) -> object:
        """Describe a value in JSON. Without a file, as in a notebook, bytecode stands for the text."""
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return arrays_digest({"": value})
        parts: Iterable[object] = ()
        if id(value) in above:
            return None
        if isinstance(value, containers):
            parts = cast(Any, [*value, *value.values()] if isinstance(value, dict) else value)
        elif isinstance(value, CodeType):
            parts = value.co_code, value.co_names, value.co_consts
        elif inspect.isfunction(value) and not (above and _is_in_library(value.__code__.co_filename)):
            variables = inspect.getclosurevars(value)
            read = [
                found[name] for found in (variables.nonlocals, variables.globals) for name in sorted(found)
            ]
            parts = value.__qualname__ if self.has_file else value.__code__, value.__defaults__, *read
        return [self._described(part, containers, (*above, id(value))) for part in parts]


def _read_with_imports(path: Path, package: str, sources: dict[Path, str]) -> None:
    tree = ast.parse(path.read_bytes())
    sources[path] = digest(ast.unparse(tree))  # Comments and line ends change no value.
    for name in _imported(tree, package):
        top = name.partition(".")[0]
        with suppress(ImportError, ValueError, AttributeError):
            if top != "worldreel" and (top == package.partition(".")[0] or _is_users(top)):
                spec = find_spec(name)
                if spec and str(spec.origin).endswith(".py") and Path(str(spec.origin)) not in sources:
                    _read_with_imports(Path(str(spec.origin)), spec.parent or "", sources)


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _is_users(top: str) -> bool:
    spec = None if top in sys.stdlib_module_names else find_spec(top)
    places = spec.submodule_search_locations or [spec.origin or ""] if spec else []
    return not all(map(_is_in_library, places))


def _is_in_library(path: str) -> bool:
    return any(map(Path(path).is_relative_to, _LIBRARIES))
