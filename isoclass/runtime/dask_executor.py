"""An executor on the user's Dask cluster. Tasks carry paths and windows; this process opens no port."""

import hashlib
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from isoclass.errors import FileError, IsoclassError, UsageError
from isoclass.runtime import signals
from isoclass.runtime.parallel import AHEAD, Executor, in_order
from isoclass.runtime.stamps import stamp
from isoclass.version import __version__

try:
    import distributed
except ImportError:
    raise UsageError("`scheduler` needs Dask; install it by running pip install distributed") from None

T = TypeVar("T")
R = TypeVar("R")

Setting = Callable[[], AbstractContextManager[object]]  # gives the context in which a worker runs each task

PATIENCE = 10  # seconds to wait for the scheduler, and again for a first worker
PATIENCE_MID_RUN = 30  # for a worker to come back


class Cluster(Executor):
    """An executor on the workers of a Dask scheduler."""

    is_remote = True

    def __init__(self, scheduler: str, address: str, setting: Setting) -> None:
        """Connect to `address`, which messages call `scheduler`. Each task runs inside `setting`."""
        self._name = scheduler
        self._setting = setting
        try:
            self._client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise FileError(
                f"no Dask scheduler answers at {scheduler} within {PATIENCE} s ({error}); "
                "check the address, that it runs, and Dask's TLS settings"
            ) from error
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise FileError(f"the scheduler at {scheduler} has had no workers for {PATIENCE} s; start some") from None
        self.workers = sum(self._client.nthreads().values())
        self._check_versions()
        signals.cleanups.append(self._leave)  # A scheduler that misses the end of the connection keeps the tasks.

    def _check_versions(self) -> None:
        """Refuse to go on unless every worker has this version of isoclass."""

        def installed() -> str:  # nested, so that it travels as code to a worker without isoclass
            try:
                import isoclass
            except ImportError:
                return "no isoclass"
            return f"isoclass {isoclass.__version__}"

        for worker, found in self._on_every_worker(installed).items():
            if found != f"isoclass {__version__}":
                raise FileError(f"the worker at {worker} has {found}; install isoclass {__version__} there")

    def check_inputs(self, paths: Iterable[str]) -> None:
        """Refuse to go on unless every worker has the same files as this process, at the same paths."""
        own_status = {os.path.abspath(path): _status(path) for path in paths if os.path.exists(path)}
        status_by_worker = self._on_every_worker(_by_path, _status, list(own_status))
        for worker, their_status in status_by_worker.items():
            copies = []
            for path, status in own_status.items():
                if status is not None and their_status[path] != status:
                    copies.append(path)
            if copies:
                self._check_copies(worker, copies)

    def _check_copies(self, worker: str, paths: list[str]) -> None:
        """Refuse a worker's files unless they are true copies of this process's, as their digests prove."""
        their_digests = self._client.run(_by_path, _digest, paths, workers=[worker])[worker]
        for path, digest in their_digests.items():
            if digest == _digest(path):
                continue
            if digest is None:
                problem = "cannot read"
            else:
                problem = "has another file at"
            raise FileError(f"the worker at {worker} {problem} {path}; put it where all share one path to it")

    def _on_every_worker(self, function: Callable[..., R], *arguments: Any) -> dict[str, R]:
        try:
            return self._client.run(function, *arguments)
        except (OSError, TypeError, ValueError, pickle.PickleError) as error:
            raise FileError(
                f"the workers of {self._name} cannot run a task ({error}); give them this version of Python and Dask"
            ) from error

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Yield the results in order, while the cluster works ahead."""

        def call(payload: bytes, item: bytes) -> Any:  # nested, so that the scheduler needs no isoclass
            from isoclass.runtime.dask_executor import _work

            return _work(payload, item)

        # The function travels once, as a task of its own and not as scattered data, so that it outlives any worker.
        payload = self._client.submit(bytes, pickle.dumps((self._setting, function)), pure=False)

        def submit(item: T) -> Any:
            return self._client.submit(call, payload, pickle.dumps(item), pure=False)

        return in_order(submit, items, ahead * self.workers, self._result)

    def _result(self, future: Any) -> Any:
        """Return a task's result, or raise its error, or one that says what went wrong with the cluster."""
        try:
            result = self._wait_while_there_are_workers(future)
        except distributed.KilledWorker as error:
            raise FileError(f"workers of {self._name} keep dying on one task; give them more memory") from error
        except (CancelledError, OSError, AttributeError) as error:  # A closed client has no scheduler.
            raise FileError(f"the scheduler at {self._name} went away; restart it, and run again") from error
        if isinstance(result, IsoclassError):
            raise result
        return result

    def _wait_while_there_are_workers(self, future: Any) -> Any:
        """Return the task's result. Dask itself would wait for ever on a cluster that has lost its workers."""
        last_had_workers = time.monotonic()
        while time.monotonic() - last_had_workers < PATIENCE_MID_RUN:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=PATIENCE_MID_RUN)
                if workers:
                    last_had_workers = time.monotonic()
        raise FileError(f"the scheduler at {self._name} has had no workers for {PATIENCE_MID_RUN} s; start some")

    def close(self) -> None:
        """Leave the cluster, which goes on running."""
        signals.cleanups.remove(self._leave)
        self._leave()

    def _leave(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)


class OnWorker(Executor):
    """The executor inside a Dask task that has a whole scene to itself."""

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        """Yield the results one by one. Dask cannot stop a task, so this gives up between items if cancelled."""
        worker = distributed.get_worker()
        for item in items:
            task = worker.state.tasks[worker.get_current_task()]
            if task.state == "cancelled":
                raise IsoclassError("cancelled")
            yield function(item)


def _work(payload: bytes, item: bytes) -> Any:
    """Run one task on a worker. An error for the user is returned, for `Cluster._result` to raise."""
    try:
        setting, function = pickle.loads(payload)
        with setting():
            return function(pickle.loads(item))
    except IsoclassError as error:
        return type(error)(str(error))  # without its cause, which may not pickle


def _by_path(function: Callable[[str], Any], paths: list[str]) -> dict[str, Any]:
    """Return the function's result for each path. This lets one call to a worker cover all the files."""
    return {path: function(path) for path in paths}


def _status(path: str) -> object:
    """Return a value that is equal on two machines if both read the very same file, or None if it is unreadable."""
    if os.path.isdir(path):
        return "folder"
    if not os.access(path, os.R_OK):
        return None
    return stamp(path)


def _digest(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None
