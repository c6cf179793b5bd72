"""Running many independent jobs, of which some may fail."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from typing import TypeVar

from worldreel.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")
DEFAULT_WORKERS = min(4, os.cpu_count() or 1)


def run_each(
    job: Callable[[Item], Result], items: Sequence[Item], workers: int, description: str | None
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each item with its finished job, in no fixed order.

    Decoders, OpenCV, zlib and torch all release the interpreter's lock, so threads are enough, and they share
    one network. Jobs are handed out as workers fall free, which keeps an interrupt prompt.
    """
    waiting = iter(items)
    running: dict[Future[Result], Item] = {}
    bar = progress_bar(description, len(items)) if description else nullcontext(lambda: None)
    with bar as advance, ThreadPoolExecutor(workers) as pool:
        while True:
            running |= {
                pool.submit(job, item): item for item in itertools.islice(waiting, workers - len(running))
            }
            if not running:
                return
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                advance()
                yield running.pop(finished), finished
