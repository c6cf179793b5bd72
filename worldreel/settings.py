"""Settings that users write in TOML. A mistake is reported with its key and the likely fix."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from worldreel.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not TOML in UTF-8 ({error})") from error


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, source: object, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            schema = cls.model_json_schema()
            known = {
                key
                for table in (schema, *schema.get("$defs", {}).values())
                for key in table.get("properties", ())
            }
            faults = []
            for own in error.errors():
                problem = own["msg"].removeprefix("Value error, ")
                if own["type"] == "extra_forbidden":
                    close = difflib.get_close_matches(str(own["loc"][-1]), known - {own["loc"][-1]}, 1)
                    problem = "not a key of that table" + (f"; did you mean `{close[0]}`?" if close else "")
                faults.append(": ".join(filter(None, [str(source), ".".join(map(str, own["loc"])), problem])))
            raise InputError(*faults) from error
