"""Where decoded tiles wait: in memory while the budget lasts, and then in a temporary file that has no name."""

import math
import shutil
import sys
import tempfile
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

import numpy as np

from isoclass.records import record
from isoclass.runtime import system

PLACE_SIZES = 8  # Places in the temporary file come in so many sizes for each doubling, so that they can be used again.
DECODING_COPIES = 4  # as stored, inflated, parted into bands, and in GDAL's cache
SPARE_BYTES = 32 << 20  # of the program's own allowance
WORKER_SHARE = 1 / 4  # of the budget, for a store in another process


@record
class Spilled:
    """A tile that lies in the temporary file. Its place there is free again once nothing refers to it."""

    file: IO[bytes]
    start: int  # in bytes
    shape: tuple[int, ...]  # bands, rows and columns
    dtype: np.dtype
    free_starts: list[int]  # of the unused places of its size

    def __del__(self) -> None:
        self.free_starts.append(self.start)

    def rows(self, rows: slice) -> np.ndarray:
        """Read some rows of every band back."""
        band_count, height, width = self.shape
        row_bytes = width * self.dtype.itemsize
        values = np.empty((band_count, rows.stop - rows.start, width), self.dtype)
        for band, target in enumerate(values):
            rows_before = band * height + rows.start
            self._read_into(target, self.start + rows_before * row_bytes)
        return values

    def _read_into(self, target: np.ndarray, position: int) -> None:
        """Fill an array with the bytes that begin at this position in the file."""
        unfilled = target.data.cast("B")
        while count := system.read_at(self.file, unfilled, position):  # One call may read only a part.
            position += count
            unfilled = unfilled[count:]


class TileStore:
    """The memory and the temporary file that all the tiles of a run share. `budget` and all sizes are in bytes."""

    def __init__(self, budget: float, may_keep: bool = True) -> None:
        self.budget = budget
        self.may_keep = may_keep  # whether tiles may stay for a later pass
        self.tiles: dict[Any, Any] = {}  # each set of tiles that draws on the budget
        self.trusted_layouts: set[object] = set()  # of the TIFFs that our reader has been seen to decode as GDAL does
        self.trials: dict[object, threading.Lock] = {}  # by layout, so that one file is tried for all of its kind
        self.lock = threading.RLock()
        self.used = 0
        self._large_decoding = threading.Lock()
        self._file: IO[bytes] | None = None
        self._file_size = 0
        self._free_starts: dict[int, list[int]] = {}  # of the unused places in the file, by their size
        self._file_limit = sys.maxsize  # until the file is opened

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty store, since workers get windows and never pixels."""
        may_keep = False
        return TileStore, (self.budget * WORKER_SHARE, may_keep)

    @property
    def is_over_budget(self) -> bool:
        """Whether more memory is in use than the budget allows."""
        return self.used > self.budget

    @property
    def is_file_half_full(self) -> bool:
        """Whether the temporary file has taken half of the room that it may take, or can take no more."""
        return 2 * self._file_size >= self._file_limit

    def take(self, size: int, overdraft: float = 0) -> bool:
        """Count some memory as used if it fits, and return whether it did.

        `overdraft` is the share of the budget by which it may be exceeded.
        """
        with self.lock:
            if self.used + size > self.budget * (1 + overdraft):
                return False
            self.used += size
            return True

    def take_from_kept(self, size: int) -> bool:
        """Count some memory as used if it fits once kept tiles have left memory, and return whether it did."""
        with self.lock:
            self.reserve(size)
            if self.is_over_budget:
                self.used -= size
                return False
            return True

    def give_back(self, size: int) -> None:
        """Count some memory as free again."""
        with self.lock:
            self.used -= size

    def reserve(self, size: int) -> None:
        """Count memory that a method will hold as used, and move tiles out of memory until the budget is met again."""
        with self.lock:
            self.used += size
            for tiles in list(self.tiles.values()):
                tiles.shed()

    def room_to_decode(self, size: int) -> AbstractContextManager[object]:
        """Return a context in which to decode a tile of `size` bytes.

        For a tile whose working copies would break the budget, it is a lock, so that such tiles are decoded in turn.
        """
        if DECODING_COPIES * size > max(self.budget, SPARE_BYTES):
            return self._large_decoding
        return nullcontext()

    def spill(self, values: np.ndarray) -> Spilled | None:
        """Write a tile to the temporary file. Return None if there is no room there, which costs only time."""
        try:
            place = self._place_for(values)
            if place is None:
                return None
            written = system.write_at(place.file, values.data, place.start)
        except OSError:
            self._file_limit = 0
            return None
        if written < values.nbytes:
            return None
        return place

    def _place_for(self, values: np.ndarray) -> Spilled | None:
        """Return an unused place in the temporary file, or None if the file may not grow by so much."""
        step = max((1 << values.nbytes.bit_length()) // (2 * PLACE_SIZES), 1)
        size = math.ceil(values.nbytes / step) * step
        with self.lock:
            if self._file is None and self._file_limit:
                self._open_file()
            if self._file is None:
                return None
            free_starts = self._free_starts.setdefault(size, [])
            if not free_starts:
                if self._file_size + size > self._file_limit:
                    return None
                free_starts.append(self._file_size)
                self._file_size += size
            return Spilled(self._file, free_starts.pop(), values.shape, values.dtype, free_starts)

    def close(self) -> None:
        """Let go of all the tiles and of the temporary file."""
        self.tiles.clear()
        if self._file:
            self._file.close()

    def _open_file(self) -> None:
        """Open the temporary file, which may take half of its folder's free space."""
        folder = system.temporary_folder()
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self._file_limit = shutil.disk_usage(folder).free // 2


class PassingStore(TileStore):
    """A store that keeps nothing for later passes, and may use only a share of another's budget.

    It serves the many scenes of a composite, whose tiles would otherwise crowd out all else.
    """

    def __init__(self, whole: TileStore, share: float) -> None:
        super().__init__(share * whole.budget, may_keep=False)
        self._whole = whole
        self._share = share

    def __reduce__(self) -> tuple[Any, ...]:
        return PassingStore, (self._whole, self._share)

    def take(self, size: int, overdraft: float = 0) -> bool:
        """Count some memory as used, here and in the whole, if it fits both."""
        if not super().take(size, overdraft):
            return False
        if self._whole.take(size, overdraft) or self._whole.take_from_kept(size):
            return True
        super().give_back(size)
        return False

    def give_back(self, size: int) -> None:
        """Count some memory as free again, here and in the whole."""
        super().give_back(size)
        self._whole.give_back(size)
