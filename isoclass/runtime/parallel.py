"""Run a function over many items at once. Results come in the items' order, so that they never depend on timing."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from operator import call
from pathlib import Path
from typing import Any, TypeVar

from isoclass.limits import DEFAULT_MEMORY
from isoclass.records import record
from isoclass.runtime import journal

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 2  # how many results may wait for each worker
FAR_AHEAD = 8  # for small results of uneven cost, as where few blocks hold training sites
CONNECTIONS = 32  # to servers, at one time
WAITING_TASKS = 4  # those that may wait for servers, besides one at work on each core

_this_thread = threading.local()  # In `Threads.map_with_waits`, its `cores` is the semaphore that the task holds.


class Executor:
    """The simplest executor, which runs tasks in the calling thread. Its subclasses run them elsewhere."""

    workers = 1
    is_remote = False

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Yield the function's result for each item, in order. At most `ahead` results wait for each worker."""
        return (function(item) for item in items)

    def map_with_waits(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Do as `map` does, for tasks that may call `wait_for_servers`."""
        return self.map(function, items, ahead)

    def check_inputs(self, paths: Iterable[str]) -> None:
        """Raise if the workers cannot read these files as this process does."""

    def close(self) -> None:
        """Release the workers."""


class Threads(Executor):
    """An executor on threads of this process."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool = None
        if workers > 1:
            self._pool = ThreadPoolExecutor(workers)

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Yield the results in order, while the threads work ahead."""
        pool = self._pool
        if pool is None:
            return super().map(function, items)
        return in_order(lambda item: pool.submit(function, item), items, ahead * self.workers)

    def map_with_waits(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Run more tasks than there are cores. A task gives up its core while it waits for servers.

        A semaphore stands for the cores. It is left in `_this_thread`, where `wait_for_servers` finds it.
        """
        cores = threading.Semaphore(self.workers)

        def on_a_core(item: T) -> R:
            _this_thread.cores = cores
            with cores:
                return function(item)

        under_way = ahead * self.workers + 1
        threads = min(under_way, self.workers + WAITING_TASKS)
        with ThreadPoolExecutor(threads) as pool:
            yield from in_order(lambda item: pool.submit(on_a_core, item), items, under_way)

    def close(self) -> None:
        """Drop the tasks that have not begun, and wait for the others. Any later work runs in the calling thread."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def map_with_messages(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Return the function's result for each of many scenes, and pass on what it says, each kind of message once."""

    def recorded(item: T) -> tuple[R, list[journal.Message]]:
        with journal.recording(live=False) as messages:
            return function(item), messages

    with closing(Threads(min(threads, len(items)))) as pool:
        outcomes = list(pool.map(recorded, items))
    journal.sum_up([messages for _, messages in outcomes])
    return [result for result, _ in outcomes]


def wait_for_servers(calls: Sequence[Callable[[], None]]) -> None:
    """Make the calls all at once. Meanwhile another task may have this one's core, if it holds one."""
    if not calls:
        return
    cores = getattr(_this_thread, "cores", None)
    if cores is not None:
        cores.release()
    try:
        list(_connections().map(call, calls))
    finally:
        if cores is not None:
            cores.acquire()


@cache
def _connections() -> ThreadPoolExecutor:
    """Return the one pool for calls to servers. Each of its threads keeps its connection open."""
    return ThreadPoolExecutor(CONNECTIONS)


def _result_of(task: Any) -> Any:
    return task.result()


def in_order(
    submit: Callable[[T], Any], items: Iterable[T], ahead: int, wait: Callable[[Any], Any] = _result_of
) -> Iterator[Any]:
    """Submit a task for each item, and yield the results in order. Running only so far `ahead` bounds the memory."""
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
    """The executors and the memory that a run may use."""

    blocks: Executor  # reads and labels blocks, perhaps on a cluster
    local: Executor  # works on arrays that this process holds
    memory: int = DEFAULT_MEMORY  # in bytes

    @classmethod
    def serial(cls, memory: int = DEFAULT_MEMORY) -> "Resources":
        """Return resources that do all work in the calling thread."""
        return cls(Executor(), Executor(), memory)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as serial resources, since a task that is sent to a worker has only one thread there."""
        return Resources.serial, (self.memory,)


def available_cores(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """Return how many cores the affinity mask and every enclosing CPU quota allow."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    if not membership.exists():
        return cores
    for line in membership.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            file_names = ["cpu.max"]  # cgroups version 2
        elif "cpu" in controllers.split(","):
            file_names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]  # version 1
        else:
            continue
        own_folder = Path(group.lstrip("/"))
        for folder in (own_folder, *own_folder.parents):
            quota = _quota_in_cores(cgroups / controllers / folder, file_names)
            if quota is not None:
                cores = min(cores, quota)
    return cores


def _quota_in_cores(folder: Path, file_names: list[str]) -> int | None:
    """Return a control group's CPU quota, rounded up to whole cores, or None if it has none."""
    try:
        text = " ".join((folder / name).read_text() for name in file_names)
        quota, period = map(int, text.split())
    except (OSError, ValueError):  # There is no such file, or the quota is "max".
        return None
    if quota <= 0:
        return None
    return math.ceil(quota / period)
