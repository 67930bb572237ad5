"""Make each cell of a composite once, and hold it for the blocks and the passes that want it."""

import threading
from collections.abc import Sequence
from functools import partial

import numpy as np

from isoclass.blocks import Sightings
from isoclass.errors import UsageError
from isoclass.imagery.composite.cell_grid import CellGrid
from isoclass.imagery.composite.held import Held
from isoclass.imagery.composite.members import Member
from isoclass.imagery.composite.merging import Plan, merge
from isoclass.imagery.composite.pieces import Piece
from isoclass.imagery.composite.supply import Layouts, Supply, Target
from isoclass.imagery.masks.user import Mask
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.records import record
from isoclass.runtime.allocator import release_freed_memory
from isoclass.runtime.parallel import Threads

FASTEST_STACK_BYTES = 8 << 20  # stays in the processor's cache
FEWEST_STRIP_PIXELS = 1 << 17  # With many dates these hide the cost of a call for each, if memory allows them.
SPARE_ROWS = 2  # of passing cells, for the blocks that are smaller than a cell and for their halos
TIGHT_SHARE = 0.9  # of the store's budget
THREADS_PER_CELL = 4  # With more threads than this, further cells are made at the same time.


@record
class Work:
    """All that is needed to make the cells of a composite. It pickles, for the workers of a cluster."""

    members: Sequence[Member]
    layouts: Layouts
    target: Target
    plan: Plan
    cell_grid: CellGrid
    focus: Window  # the part that is to be mapped
    masks: Sequence[Mask]  # Of the pixels in focus, the report counts those that these admit.
    most_stack_bytes: int
    listed_files: set[str]  # of every scene that was given, used or not, since no output may replace them


@record
class Strip:
    """Some rows of a finished cell."""

    window: Window
    pixels: Held
    counts: Held
    sightings: Sightings
    first_counted: Window | None  # The block that holds this pixel reports the sightings, so that only one does.


class Cells:
    """The cells of a composite. Any thread may ask for one, and all the threads of its own work on it.

    Like a tile of a file, a cell is kept for the run if a later pass will want it, and is otherwise passing.
    """

    def __init__(self, work: Work, store: TileStore, threads: int) -> None:
        self._work = work
        self._store = store
        self._supply = Supply(work.members, work.layouts, work.target, store)
        self._threads = Threads(threads)
        self._turns = threading.Semaphore(1 + threads // THREADS_PER_CELL)
        self._planning = threading.Lock()
        self._is_admitted: dict[Window, bool] = {}  # whether the masks leave a cell any pixel
        self._locks: dict[Window, threading.Lock] = {}
        self._under_way: set[Window] = set()
        self._made: set[Window] = set()
        self._kept: dict[Window, list[Strip]] = {}
        self._in_memory: list[Window] = []  # the kept cells that may not have been moved to disk
        self._passing: dict[Window, list[Strip]] = {}  # the oldest first
        self._is_closed = False
        store.tiles[self] = self

    def strips(self, cell: Window, asked: Window, keep: bool) -> list[Strip]:
        """Return the strips of a cell that lies under the window which was `asked` for."""
        with self._locks.setdefault(cell, threading.Lock()):
            with self._store.lock:
                strips = self._kept.get(cell) or self._passing.get(cell)
            if strips is None:
                keep = keep or cell in self._made  # A second pass may well be followed by more.
                strips = self._make(cell, asked)
            self._hold(cell, strips, keep, is_used_up=asked.contains(cell))
            return strips

    def shed(self) -> None:
        """Move kept cells out of memory until the store is within its budget. The caller holds the store's lock.

        A cell that the temporary file has no room for is dropped, and made again if it is wanted.
        """
        while self._store.is_over_budget and self._in_memory:
            cell = self._in_memory.pop()
            if not all(strip.pixels.spill() and strip.counts.spill() for strip in self._kept[cell]):
                del self._kept[cell]
        while self._store.is_over_budget and self._store.is_file_half_full and self._passing:
            del self._passing[next(iter(self._passing))]

    def close(self) -> None:
        """Stop the threads, and let go of the cells."""
        self._is_closed = True
        self._threads.close()
        with self._store.lock:
            self._kept.clear()
            self._in_memory.clear()
            self._passing.clear()

    def _hold(self, cell: Window, strips: list[Strip], keep: bool, is_used_up: bool) -> None:
        """Keep a cell, or let it pass, or drop it if no other block of this pass wants it."""
        store = self._store
        with store.lock:
            self._under_way.discard(cell)
            self._passing.pop(cell, None)
            if keep and store.may_keep and not store.is_file_half_full:
                if cell not in self._kept:
                    self._kept[cell] = strips
                    self._in_memory.append(cell)
            elif cell not in self._kept and (keep or not is_used_up):
                self._passing[cell] = strips
            while len(self._passing) > SPARE_ROWS * self._work.cell_grid.across + 1:
                del self._passing[next(iter(self._passing))]

    def _make(self, cell: Window, asked: Window) -> list[Strip]:
        """Read the pieces of a cell, and merge them strip by strip."""
        with self._turns:
            if self._is_closed:
                raise UsageError("the composite has been closed; read it inside its with block")
            with self._planning:  # A cell must not miss a piece between being under way and collecting its own.
                self._under_way.add(cell)
                readings = self._supply.readings(cell, partial(self._cells_to_come, asked))
            pieces = self._supply.pieces(cell, readings, self._threads)
            is_memory_short = self._store.used > TIGHT_SHARE * self._store.budget
            windows = self._strip_windows(cell, pieces)
            strips = list(self._threads.map(partial(self._merge, pieces), windows, ahead=len(windows)))
            self._made.add(cell)
            if is_memory_short:  # The next cell's pieces may not fit the holes that these leave.
                del pieces
                release_freed_memory()
            return strips

    def _cells_to_come(self, asked: Window, reach: Window) -> list[Window]:
        """Return the cells in a window that will be wanted and have yet to be made.

        A worker of a cluster makes only those under the window that it was asked for.
        """
        wanted = asked
        if self._store.may_keep:
            wanted = self._work.focus
        cells = self._work.cell_grid.under(reach.intersection(wanted))
        begun = (self._under_way, self._kept, self._passing)
        to_come = [cell for cell in cells if not any(cell in group for group in begun)]
        if not self._work.masks:
            return to_come
        for cell in to_come:
            if cell not in self._is_admitted:
                self._is_admitted[cell] = bool(self._counted(cell).any())
        return [cell for cell in to_come if self._is_admitted[cell]]

    def _strip_windows(self, cell: Window, pieces: Sequence[tuple[Member, Piece]]) -> list[Window]:
        """Cut a cell into strips whose stacks of observations fit in memory."""
        work = self._work
        plan = work.plan
        observation_count = len({member.observation for member, piece in pieces if piece.pixels})
        layer_count = observation_count + plan.period_count * len(plan.quantiles)
        pixel_bytes = layer_count * (plan.band_count * plan.dtype.itemsize + 1)
        pixel_count = max(FASTEST_STACK_BYTES // pixel_bytes, FEWEST_STRIP_PIXELS)
        pixel_count = min(pixel_count, work.most_stack_bytes // pixel_bytes)
        return cell.strips(pixel_count // cell.width)

    def _merge(self, pieces: Sequence[tuple[Member, Piece]], window: Window) -> Strip:
        is_counted = self._counted(window)
        merged = merge(window, pieces, self._work.plan, is_counted)
        first_counted = None
        if merged.sightings.pixels:
            row, column = divmod(int(is_counted.argmax()), window.width)
            first_counted = Window(window.left + column, window.top + row, 1, 1)
        pixels = Held(merged.pixels, self._store, is_soon_used=False)
        counts = Held(merged.counts, self._store, is_soon_used=False)
        return Strip(window, pixels, counts, merged.sightings, first_counted)

    def _counted(self, window: Window) -> np.ndarray:
        """Return which pixels of a window the report counts, as (rows, columns)."""
        is_counted = np.zeros((window.height, window.width), bool)
        part = window.intersection(self._work.focus)
        if not part.size:
            return is_counted
        admitted = is_counted[part.slices_in(window)]
        admitted[:] = True
        for mask in self._work.masks:
            admitted &= mask.read(part, None, keep=True).reshape(admitted.shape)
        return is_counted
