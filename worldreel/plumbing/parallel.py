"""Running many independent jobs, of which some may fail."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext
from contextvars import copy_context

from worldreel.errors import Faults
from worldreel.plumbing.progress import progress_bar

CORES = os.process_cpu_count() or 1
DEFAULT_WORKERS = min(4, CORES)
SCORING_THREADS = min(8, CORES)  # More would mostly wait for the interpreter.
_THREAD = threading.local()


def stop_if_abandoned() -> None:
    """For long jobs to call now and then, since Ctrl-C reaches only the main thread."""
    if hasattr(_THREAD, "abandoned") and _THREAD.abandoned.is_set():
        raise CancelledError


def run_each[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], workers: int, description: str | None
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each item with its finished job, in no fixed order.

    Decoders, OpenCV, zlib and torch all release the interpreter's lock, so threads are enough, and they share
    one network. Jobs are handed out as workers fall free, which keeps an interrupt prompt.
    """
    waiting = iter(items)
    running: dict[Future[Result], Item] = {}
    bar = progress_bar(description, len(items)) if description else nullcontext(lambda: None)
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_THREAD, "abandoned", abandoned))
    with bar as advance, pool, ExitStack() as on_exit:
        on_exit.callback(abandoned.set)
        while True:
            running |= {
                pool.submit(copy_context().run, job, item): item
                for item in itertools.islice(waiting, workers - len(running))
            }
            if not running:
                return
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                advance()
                yield running.pop(finished), finished


def open_all[Item, Opened](
    items: Iterable[Item], open_one: Callable[[Item], Opened], faults: Faults
) -> dict[Item, Opened]:
    """Open the items side by side, and gather the faults of those that cannot be opened."""
    unique = list(dict.fromkeys(items))
    jobs, opened = dict(run_each(open_one, unique, SCORING_THREADS, None)), {}
    for item in unique:
        with faults.collect():
            opened[item] = jobs[item].result()
    return opened
