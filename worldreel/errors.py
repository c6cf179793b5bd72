"""The two ways a job can fail on purpose."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """The user's files or options are at fault. Holds every fault found, one message each."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


class RunError(Exception):
    """The input was sound, but the work could not be done."""


def raise_if_disk_full(error: BaseException | None) -> None:
    """Other clips go on when one fails, but no clip is to blame for this."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error


class Faults(list[str]):
    """Gathers input faults, so that users see them all at once."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(error.faults)

    def raise_if_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))
