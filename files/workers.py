"""Run jobs in order and with flat memory: in this machine's threads, or on a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from darkwake.files.errors import InputError
from darkwake.files.scratch import LocalScratch, Scratch

THREADS = min(os.cpu_count() or 1, 4)
Result = TypeVar("Result")
Jobs = Iterable[Callable[[], Result]]


def in_threads(jobs: Jobs[Result], threads: int = THREADS) -> Iterator[Result]:
    """The jobs' results in order, with only a few under way at once so that memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def side_by_side(*jobs: Callable[[], Any]) -> tuple[Any, ...]:
    """The results of a few jobs of any kinds."""
    return tuple(in_threads(jobs))


class Workers:
    """Those of this machine. `open_workers` gives a cluster's, with the same methods."""

    remote = False
    """Whether jobs leave this process."""
    slots = 2
    """The jobs that run at once. Each may hold a batch of a million rows."""

    def run(self, jobs: Jobs[Result], shared: Sequence[object] = ()) -> Iterator[Result]:
        """The jobs' results, in order. Only a few jobs are taken ahead of the result that is awaited.

        On a cluster a job is a copy, and may run twice: it gives its result, and changes nothing but a `scratch`.
        `shared` lists large objects that many of the jobs refer to, so that each worker is sent them only once.
        """
        return in_threads(jobs, self.slots)

    def scratch(self) -> Scratch:
        """A place for arrays that jobs and their caller can both reach. Close it after use."""
        return LocalScratch()


@contextmanager
def open_workers(cluster: str | None = None) -> Iterator[Workers]:
    """The workers of the Dask scheduler at the address `cluster`; without one, this machine's threads."""
    if cluster is None:
        yield Workers()
        return
    try:
        from darkwake.files.cluster import connect
    except ImportError as error:
        raise InputError(
            f'--cluster needs Dask ({error}). Install it from your clone of darkwake: pip install ".[cluster]"'
        ) from error
    with connect(cluster) as workers:
        yield workers
