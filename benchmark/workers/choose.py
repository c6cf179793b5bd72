"""The workers that a user asks for."""

from collections.abc import Iterator
from contextlib import contextmanager

from worldreel.benchmark.workers.local import InProcess, Workers
from worldreel.errors import InputError
from worldreel.plumbing.extras import require_extra


@contextmanager
def workers_for(count: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield this process, a local cluster of `count` workers, or the cluster at `scheduler`."""
    if scheduler and count > 1:
        raise InputError("give --workers to start a cluster or --scheduler to join one, not both")
    if not scheduler and count == 1:
        yield InProcess()
        return
    require_extra("cluster", "--scheduler" if scheduler else "--workers")
    from worldreel.benchmark.workers.cluster import Cluster

    with Cluster(count, scheduler) as cluster:
        yield cluster
