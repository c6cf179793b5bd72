"""Settings of the allocator and the garbage collector, for processes that are worldreel's own."""

import ctypes
import gc
import platform
import threading

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_IS_OUR_PROCESS = threading.Event()


def take_over_process() -> None:
    """Declare that no other program shares this process, so that its settings may change."""
    _IS_OUR_PROCESS.set()
    gc.set_threshold(100_000)  # With torch loaded, each collection takes seconds and frees nothing.


def keep_freed_memory() -> None:
    """Stop glibc from returning each large activation to the kernel, which costs page faults."""
    if _IS_OUR_PROCESS.is_set() and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
