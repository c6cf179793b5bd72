"""Settings that users write in TOML. A mistake is reported with its key and the likely fix."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from worldreel.errors import InputError
from worldreel.plumbing.text import read_text

_MAX_BYTES = 2**22


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, _MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not TOML ({error})") from error


def choices_hint(given: object, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(str(given), names, 1)
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(names)}"


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a zero byte")
    try:
        return ((info.context or Path()) / path.expanduser()).absolute()
    except RuntimeError as error:
        raise ValueError(f"{path.parts[0]} is no user's home") from error


def _if_local(name: str, info: ValidationInfo) -> str:
    path = _beside_the_file(Path(name), info)
    return str(path) if path.is_dir() or name.startswith((".", "/", "~")) else name


def _if_file(name: str, info: ValidationInfo) -> str:
    return str(_beside_the_file(Path(name), info)) if Path(name).suffix else name


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
FolderOrName = Annotated[str, AfterValidator(_if_local)]
PathOrName = Annotated[str, AfterValidator(_if_file)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, source: str | Path, values: object, within: tuple[str, ...] = ()) -> Self:
        """Paths are taken from the folder of `source`. `within` leads to these values in that file."""
        try:
            return cls.model_validate(values, context=Path(source).parent)
        except ValidationError as error:
            faults = [
                (str(source), ".".join(map(str, within + detail["loc"])), cls._problem(detail))
                for detail in error.errors()
            ]
            raise InputError(*(": ".join(filter(None, parts)) for parts in faults)) from error

    @classmethod
    def _problem(cls, error: ErrorDetails) -> str:
        if error["type"] == "missing":
            return "missing; add this key"
        if error["type"] != "extra_forbidden":
            return error["msg"].removeprefix("Value error, ")
        schema, key = cls.model_json_schema(), error["loc"][-1]
        tables = schema.get("$defs", {}).values() if len(error["loc"]) > 1 else [schema]
        known = sorted({name for table in tables for name in table.get("properties", ())} - {key})
        return f"not a key of that table; {choices_hint(key, known)}"
