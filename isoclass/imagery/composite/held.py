"""An array that waits to be used: in memory while the budget lasts, and otherwise in the store's temporary file."""

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.tile_store import Spilled, TileStore


class Held:
    """Holds (planes, rows, columns). Its memory, or its place in the file, is free again once nothing refers to it."""

    _memory = 0  # the bytes that it has taken from the budget

    def __init__(self, values: np.ndarray, store: TileStore, share: float = 1) -> None:
        """Hold the values in memory if no more than this `share` of the budget is then in use."""
        self._store = store
        self._values: np.ndarray | Spilled = values
        if store.take(values.nbytes, overdraft=share - 1):
            self._memory = values.nbytes
        else:
            self.spill()

    def __del__(self) -> None:
        self._store.give_back(self._memory)

    def rows(self, rows: slice) -> np.ndarray:
        """Return some rows of every plane."""
        values = self._values
        if isinstance(values, Spilled):
            return values.rows(rows)
        return values[:, rows]

    def spill(self) -> None:
        """Move the values out of memory, if they are there."""
        values = self._values
        if isinstance(values, Spilled):
            return
        spilled = self._store.spill(values)
        if spilled is None:
            raise FileError(
                "the scenes need more room than `memory` and the temporary folder have; "
                "raise `memory`, or set TMPDIR to a folder with more free space"
            )
        self._values = spilled
        self._store.give_back(self._memory)
        self._memory = 0
