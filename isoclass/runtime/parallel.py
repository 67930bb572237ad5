"""Ordered maps over work items: merging in order keeps results free of who finished first."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from operator import call
from pathlib import Path
from typing import Any, TypeVar

from isoclass.limits import DEFAULT_MEMORY
from isoclass.records import record

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 2
FAR_AHEAD = 8  # for small results of uneven cost, as where few blocks hold training sites
CONNECTIONS, WAITING_TASKS = 32, 4

_held = threading.local()


class Executor:
    """Runs tasks in the calling thread."""

    workers = 1
    is_remote = False

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """`ahead` is how many results may wait for each worker."""
        return (function(item) for item in items)

    def map_with_waits(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        return self.map(function, items, ahead)

    def check_inputs(self, paths: Iterable[str]) -> None:
        """Raise if the workers cannot read these as this process does."""

    def close(self) -> None:
        pass


class Threads(Executor):
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool = ThreadPoolExecutor(workers) if workers > 1 else None

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        if (pool := self._pool) is None:
            return super().map(function, items)
        return in_order(lambda item: pool.submit(function, item), items, ahead * self.workers)

    def map_with_waits(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Has more tasks under way than cores. One gives up its core while it waits for servers."""
        cores, count = threading.Semaphore(self.workers), ahead * self.workers + 1

        def on_a_core(item: T) -> R:
            _held.cores = cores
            with cores:
                return function(item)

        with ThreadPoolExecutor(min(count, self.workers + WAITING_TASKS)) as pool:
            yield from in_order(lambda item: pool.submit(on_a_core, item), items, count)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def wait_for_servers(calls: Sequence[Callable[[], None]]) -> None:
    """Make the calls all at once."""
    if calls:
        cores = getattr(_held, "cores", None) or threading.Semaphore(0)
        cores.release()
        try:
            list(_connections().map(call, calls))
        finally:
            cores.acquire()


@cache
def _connections() -> ThreadPoolExecutor:
    """Each thread keeps its connection open."""
    return ThreadPoolExecutor(CONNECTIONS)


def in_order(
    submit: Callable[[T], Any], items: Iterable[T], ahead: int, wait: Callable[[Any], Any] = lambda task: task.result()
) -> Iterator[Any]:
    """Results of futures in submission order, with few enough under way to bound memory."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > ahead:
                yield wait(pending.popleft())
        while pending:
            yield wait(pending.popleft())
    finally:
        for task in pending:
            task.cancel()


@record
class Resources:
    """What a run may use. `blocks` reads and labels; `local` works on what this process holds."""

    blocks: Executor
    local: Executor
    memory: int = DEFAULT_MEMORY

    @classmethod
    def serial(cls, memory: int = DEFAULT_MEMORY) -> "Resources":
        return cls(Executor(), Executor(), memory)

    def __reduce__(self) -> tuple[Any, ...]:
        # Sent to a worker, a task has that worker's one thread.
        return Resources.serial, (self.memory,)


def available_cores(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """The cores that the affinity mask and every enclosing CPU quota allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    lines = membership.read_text().splitlines() if membership.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                words = " ".join((cgroups / controllers / folder / name).read_text() for name in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores
