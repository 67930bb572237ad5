"""Keep the open files of all rasters within the system's limit, by closing those that have been idle longest."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from isoclass.runtime import system

SHARE_OF_LIMIT = 0.4  # The rest is for the files in use, for sockets, and for whatever else the program opens.
MOST_IDLE = 400  # Each also takes memory.


def _most_idle() -> int:
    limit = system.open_file_limit()
    if limit < 0:  # There is none.
        return MOST_IDLE
    return min(int(SHARE_OF_LIMIT * limit), MOST_IDLE)


_lock = threading.Lock()
_owners: dict[int, "weakref.ref[IdleHandles]"] = {}  # by the id of each idle dataset, the longest idle first
_runs: set[object] = set()  # a token for each that is under way


@contextmanager
def closing_all_afterwards() -> Iterator[None]:
    """Close every idle dataset once no run is under way. A raster that is read again opens new ones.

    A traceback or a cycle of references could otherwise keep a file open, and Windows could not replace it.
    """
    run = object()
    _runs.add(run)
    try:
        yield
    finally:
        _runs.remove(run)
        if not _runs:
            with _lock:
                owners = [reference() for reference in _owners.values()]
            for owner in filter(None, owners):
                owner.close()


class IdleHandles:
    """The open datasets of one raster that no thread is using. It pickles without them."""

    def __init__(self) -> None:
        self._datasets: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return IdleHandles, ()

    def take(self) -> Any:
        """Return a dataset for the caller's own use, or None if there is none."""
        with _lock:
            if not self._datasets:
                return None
            dataset = self._datasets.pop()
            _owners.pop(id(dataset), None)
            return dataset

    def give_back(self, dataset: Any) -> None:
        """Keep a dataset for its next use. If too many are idle, close those of the raster longest unused."""
        stalest = None
        with _lock:
            self._datasets.append(dataset)
            _owners[id(dataset)] = weakref.ref(self)
            if len(_owners) > _most_idle():
                stalest = _owners.pop(next(iter(_owners)))()
        if stalest:
            stalest.close()

    def close(self) -> None:
        """Close the datasets."""
        while (dataset := self.take()) is not None:
            dataset.close()
