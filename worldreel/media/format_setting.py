"""A clip format as a key of a settings file. Apart from `Format`, which must load without pydantic."""

from typing import Annotated

from pydantic import AfterValidator

from worldreel.errors import InputError
from worldreel.media.format import Format


def _checked(text: str) -> str:
    try:
        Format.parse(text)
    except InputError as error:
        raise ValueError(str(error)) from error
    return text


FormatText = Annotated[str, AfterValidator(_checked)]
