"""Workers on Dask. All of them must see the same files under the same paths."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import dask
from distributed import Client, Nanny, Scheduler, Security, SpecCluster, as_completed

from worldreel.benchmark.workers.local import release
from worldreel.errors import InputError, RunError
from worldreel.plumbing.files import cache_root
from worldreel.plumbing.memory import take_over_process
from worldreel.plumbing.parallel import CORES
from worldreel.plumbing.progress import note

_LOOPBACK = "127.0.0.1"
# The client shuts the workers down. Unlike SIG_IGN, a handler is not passed on to the programs that they run.
_OUTLAST_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, lambda *_: None)\n"
# A network that holds the interpreter for minutes is not a dead worker. Nothing is profiled.
_SETTINGS = {
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1 day",
}


def _as_the_client[Item, Result](
    job: Callable[[Item], Result], item: Item, folder: Path, cache: Path
) -> Result:
    take_over_process()
    os.chdir(folder)
    os.environ["WORLDREEL_CACHE"] = str(cache)
    return job(item)


def _environments(count: int) -> list[dict[str, str]]:
    """Each worker gets its share of the cores and, where there are GPUs, one of them."""
    import torch

    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    threads = dict.fromkeys(names, str(max(1, CORES // count)))
    if not (gpus := torch.cuda.device_count()):
        return [threads] * count
    if count > gpus:
        raise InputError(f"--workers {count} takes one GPU each, and there are {gpus}")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpus)))
    return [threads | {"CUDA_VISIBLE_DEVICES": gpu} for gpu in visible.split(",")[:count]]


def _local_cluster(count: int) -> SpecCluster:
    """On loopback, and under keys of its own: other users of the machine could otherwise run code on it."""
    security = Security.temporary()
    shared = {
        "host": _LOOPBACK,
        "protocol": "tls",
        "security": security,
        "dashboard_address": f"{_LOOPBACK}:0",
    }
    worker = shared | {"nthreads": 1, "memory_limit": 0, "dashboard": False, "silence_logs": logging.CRITICAL}
    worker["preload"] = [_OUTLAST_CTRL_C]
    return SpecCluster(
        {
            number: {"cls": Nanny, "options": worker | {"env": environment}}
            for number, environment in enumerate(_environments(count))
        },
        {"cls": Scheduler, "options": shared | {"port": 0, "dashboard": False}},
        security=security,
        silence_logs=logging.CRITICAL,
    )


class Cluster:
    """A local one starts with the first job, so a run that has nothing to do does not wait for it."""

    def __init__(self, count: int, address: str | None) -> None:
        self.count, self.address, self.exits = count, address, ExitStack()
        self._client: Client | None = None

    def __enter__(self) -> Self:
        if self.address:
            try:
                self._client = self.exits.enter_context(
                    Client(self.address, set_as_default=False, timeout=20)
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"--scheduler {self.address}: no Dask scheduler answers ({error})"
                ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self.exits.close()

    @property
    def client(self) -> Client:
        if self._client is None:
            self.exits.enter_context(dask.config.set(_SETTINGS))
            cluster = self.exits.enter_context(_local_cluster(self.count))
            self._client = self.exits.enter_context(Client(cluster, set_as_default=False))
        return self._client

    def map[Item, Result](
        self, job: Callable[[Item], Result], items: Sequence[Item], threads: int = 1
    ) -> Iterator[tuple[Item, Result | Exception]]:
        if not items:
            return
        if not self.client.nthreads():
            note("Waiting for a worker to join the scheduler.")
        place = Path.cwd(), cache_root().absolute()
        waiting = {self.client.submit(_as_the_client, job, item, *place, pure=False): item for item in items}
        for future in as_completed(list(waiting), loop=self.client.loop):
            if future.cancelled():
                raise RunError("the scheduler has gone; repeat the command to resume")
            error = future.exception()
            yield waiting.pop(future), future.result() if error is None else error
        self.client.run(release, on_error="ignore")
