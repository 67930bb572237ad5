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
from isoclass.runtime.parallel import AHEAD, Executor, in_order
from isoclass.runtime.stamps import stamp
from isoclass.version import __version__

try:
    import distributed
except ImportError:
    raise UsageError(
        "--scheduler needs Dask; install it by running pip install '.[cluster]' in the clone of isoclass"
    ) from None

T = TypeVar("T")
R = TypeVar("R")

Setting = Callable[[], AbstractContextManager[object]]

PATIENCE = 10  # seconds to wait for the scheduler, and again for a first worker
PATIENCE_MID_RUN = 30  # for a worker to come back


class Cluster(Executor):
    is_remote = True

    def __init__(self, scheduler: str, address: str, setting: Setting) -> None:
        """`scheduler` is its name in messages. Each task runs inside `setting`."""
        self._name, self._setting = scheduler, setting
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

    def _check_versions(self) -> None:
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
        local = {os.path.abspath(path): _status(path) for path in paths if os.path.exists(path)}
        for worker, seen in self._on_every_worker(_each, _status, list(local)).items():
            # A copy will do in place of the very same file, but only its whole content can prove it one.
            copies = [path for path, here in local.items() if here is not None and seen[path] != here]
            theirs = self._client.run(_each, _digest, copies, workers=[worker])[worker] if copies else {}
            for path in copies:
                if theirs[path] != _digest(path):
                    problem = "cannot read" if theirs[path] is None else "has another file at"
                    raise FileError(f"the worker at {worker} {problem} {path}; put it where all share one path to it")

    def _on_every_worker(self, function: Callable[..., R], *arguments: Any) -> dict[str, R]:
        try:
            return self._client.run(function, *arguments)
        except (OSError, TypeError, ValueError, pickle.PickleError) as error:
            raise FileError(
                f"the workers of {self._name} cannot run a task ({error}); give them this version of Python and Dask"
            ) from error

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        def call(payload: bytes, item: bytes) -> Any:  # nested, so that the scheduler needs no isoclass
            from isoclass.runtime.dask_executor import _work

            return _work(payload, item)

        # A task of its own, not scattered data, so that it outlives any worker.
        payload = self._client.submit(bytes, pickle.dumps((self._setting, function)), pure=False)

        def submit(item: T) -> Any:
            return self._client.submit(call, payload, pickle.dumps(item), pure=False)

        return in_order(submit, items, ahead * self.workers, self._result)

    def _result(self, future: Any) -> Any:
        last_had_workers = time.monotonic()
        while time.monotonic() - last_had_workers < PATIENCE_MID_RUN:
            try:
                try:
                    result = future.result(timeout=1)
                except TimeoutError:
                    if self._client.sync(self._client.scheduler.ncores, callback_timeout=PATIENCE_MID_RUN):
                        last_had_workers = time.monotonic()
                    continue
            except distributed.KilledWorker as error:
                raise FileError(f"workers of {self._name} keep dying on one task; give them more memory") from error
            except (CancelledError, OSError, AttributeError) as error:  # a closed client has no scheduler
                raise FileError(f"the scheduler at {self._name} went away; restart it, and run again") from error
            if isinstance(result, IsoclassError):
                raise result
            return result
        raise FileError(f"the scheduler at {self._name} has had no workers for {PATIENCE_MID_RUN} s; start some")

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)


class OnWorker(Executor):
    """The blocks of a whole scene that one worker has. Dask cannot stop a task, so this gives up between blocks."""

    def map(self, function: Callable[[T], R], items: Iterable[T], ahead: int = AHEAD) -> Iterator[R]:
        worker = distributed.get_worker()
        for item in items:
            if worker.state.tasks[worker.get_current_task()].state == "cancelled":
                raise IsoclassError("cancelled")
            yield function(item)


def _work(payload: bytes, item: bytes) -> Any:
    try:
        setting, function = pickle.loads(payload)
        with setting():
            return function(pickle.loads(item))
    except IsoclassError as error:
        return type(error)(str(error))  # without its cause, which may not pickle


def _each(function: Callable[[str], Any], paths: list[str]) -> dict[str, Any]:
    return {path: function(path) for path in paths}


def _status(path: str) -> object:
    return "folder" if os.path.isdir(path) else stamp(path) if os.access(path, os.R_OK) else None


def _digest(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None
