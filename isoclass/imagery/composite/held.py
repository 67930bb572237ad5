"""An array that waits to be used: in memory while the budget lasts, and otherwise in the store's temporary file."""

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.tile_store import Spilled, TileStore


class Held:
    """Holds (planes, rows, columns). Its memory, or its place in the file, is free again once nothing refers to it."""

    _memory = 0  # the bytes that it has taken from the budget

    def __init__(self, values: np.ndarray, store: TileStore, is_soon_used: bool = True) -> None:
        """Hold the values. What is kept for a later pass makes room for them, if they are soon used or cannot spill."""
        self._store = store
        self._values: np.ndarray | Spilled = values
        size = values.nbytes
        if store.take(size) or (is_soon_used and store.take_from_kept(size)):
            self._memory = size
        elif not self.spill():
            if not store.take_from_kept(size):
                raise FileError(
                    "the scenes need more room than `memory` and the temporary folder have; "
                    "raise `memory`, or set TMPDIR to a folder with more free space"
                )
            self._memory = size

    def __del__(self) -> None:
        self._store.give_back(self._memory)

    def rows(self, rows: slice) -> np.ndarray:
        """Return some rows of every plane."""
        values = self._values
        if isinstance(values, Spilled):
            return values.rows(rows)
        return values[:, rows]

    def around(self, rows: slice) -> tuple[np.ndarray, int]:
        """Return a contiguous array that has these rows of every plane, and the row at which they begin in it."""
        values = self._values
        if isinstance(values, Spilled):
            return values.rows(rows), 0
        return values, rows.start

    def spill(self) -> bool:
        """Move the values out of memory, if they are there. Return False if the temporary file has no room."""
        values = self._values
        if isinstance(values, Spilled):
            return True
        spilled = self._store.spill(values)
        if spilled is None:
            return False
        self._values = spilled
        self._store.give_back(self._memory)
        self._memory = 0
        return True
