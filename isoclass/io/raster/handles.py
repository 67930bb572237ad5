"""Keep the open files of all rasters within the system's limit, by closing those that have been idle longest."""

import threading
import weakref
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
