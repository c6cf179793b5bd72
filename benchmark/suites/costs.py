"""What a clip cost to generate."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_SAMPLE_SECONDS = 0.1


def _resident_bytes() -> int:
    total, this = 0, psutil.Process()
    for process in (this, *this.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


@contextmanager
def measured(clips: int) -> Iterator[dict[str, float]]:
    """Fills in seconds a clip, and peak megabytes: of this process and its children, and on CUDA."""
    cost: dict[str, float] = {"batch": clips}
    torch = sys.modules.get("torch")
    cuda = torch.cuda if torch and torch.cuda.is_initialized() else None
    if cuda:
        cuda.reset_peak_memory_stats()
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        peak = _resident_bytes()
        while not done.wait(_SAMPLE_SECONDS):
            peak = max(peak, _resident_bytes())

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost["seconds"] = (time.perf_counter() - start) / clips
        done.set()
        watcher.join()
    cost["peak_memory_mb"] = peak / 1e6
    if cuda:
        cost["peak_gpu_memory_mb"] = cuda.max_memory_allocated() / 1e6
