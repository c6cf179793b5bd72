"""What workers offer, and the one that is this process."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from worldreel.errors import InputError
from worldreel.parallel import run_each

Item = TypeVar("Item")
Result = TypeVar("Result")
_RESIDENT: dict[str, Any] = {}


class Workers(Protocol):
    def map(
        self, job: Callable[[Item], Result], items: Sequence[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Each item with its result or its error, in no fixed order. A process may run `threads` at once."""


class InProcess:
    def map(
        self, job: Callable[[Item], Result], items: Sequence[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result | Exception]]:
        def attempt(item: Item) -> Result | Exception:
            try:
                return job(item)
            except Exception as error:
                return error

        try:
            if threads > 1:
                yield from ((item, done.result()) for item, done in run_each(attempt, items, threads, None))
            else:  # In this thread, Ctrl-C stops even a network's long pass.
                yield from ((item, attempt(item)) for item in items)
        finally:
            release()


def resident(key: str, load: Callable[[], Result]) -> Result:
    """A worker holds one model at a time, and loads it once. A failure to load is not tried again."""
    if key not in _RESIDENT:
        release()
        try:
            _RESIDENT[key] = load()
        except Exception as error:
            _RESIDENT[key] = error
    if isinstance(_RESIDENT[key], Exception):
        raise _RESIDENT[key].with_traceback(_RESIDENT.setdefault("traceback", _RESIDENT[key].__traceback__))
    return _RESIDENT[key]


def release() -> None:
    _RESIDENT.clear()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


@contextmanager
def workers_for(count: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler and count > 1:
        raise InputError("give --workers to start a cluster or --scheduler to join one, not both")
    if not scheduler and count == 1:
        yield InProcess()
        return
    from benchmark.workers.cluster import Cluster

    with Cluster(count, scheduler) as cluster:
        yield cluster
