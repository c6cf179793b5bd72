"""What workers offer, and the one that is this process."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from worldreel.errors import Faults
from worldreel.plumbing.parallel import run_each
from worldreel.plumbing.progress import progress_bar

_RESIDENT: dict[str, Any] = {}


class Workers(Protocol):
    def map[Item, Result](
        self, job: Callable[[Item], Result], items: Sequence[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result | Exception]]:
        """Each item with its result or its error, in no fixed order. A process may run `threads` at once."""


class InProcess:
    def map[Item, Result](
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


def resident[Result](key: str, load: Callable[[], Result]) -> Result:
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
    was_loaded = bool(_RESIDENT)
    _RESIDENT.clear()
    if was_loaded and (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def finished[Item, Result](
    title: str, outcomes: Iterable[tuple[Item, Result | Exception]], total: int
) -> list[tuple[Item, Result]]:
    """Follow the jobs with a progress bar. Faults of the input are raised together, once all are done."""
    results, faults = [], Faults()
    with progress_bar(title, total) as advance:
        for item, outcome in outcomes:
            with faults.collect():
                if isinstance(outcome, Exception):
                    raise outcome
                results.append((item, outcome))
            advance()
    faults.raise_if_any()
    return results
