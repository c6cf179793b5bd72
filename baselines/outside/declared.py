"""What the methods have in common whose scenes another program writes."""

from typing import Any

from pydantic import field_validator

from worldreel.baselines.method import Method
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions


class OutsideMethod(Method):
    conventions: str = ""  # Of its scenes, as `--conventions` takes them.

    @field_validator("conventions")
    @classmethod
    def _canonical(cls, text: str) -> str:
        try:
            return str(Conventions.parse(text))
        except InputError as error:
            raise ValueError(str(error)) from error

    @property
    def declared(self) -> Conventions:
        return Conventions.parse(self.conventions)

    @property
    def is_believed(self) -> bool:
        return self.declared.is_declared

    def choices(self) -> dict[str, Any]:
        return {"conventions": self.conventions} if self.conventions else {}
