"""Give each cell of a composite its pieces, and read each block of each scene only once.

A block often reaches several cells. The first cell to need it has it read, and its other pieces wait for their cells.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.imagery.composite.members import Member
from isoclass.imagery.composite.pieces import Cut, Layout, Piece, cut_pieces
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.records import record
from isoclass.runtime.parallel import Executor

BlockOfScene = tuple[Member, Window]


@record
class Target:
    """The form in which the scenes are wanted."""

    grid: Grid
    bands: tuple[BandInfo, ...]
    dtype: np.dtype
    most_block_pixels: int


class Layouts:
    """The layout of each scene. Scenes on one grid share theirs, as the dates of one tile do."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._by_member: dict[Member, Layout] = {}
        self._by_grid: dict[object, Layout] = {}

    def of(self, member: Member) -> Layout:
        """Return a scene's layout, opening the scene if need be."""
        if member not in self._by_member:
            source = member.opened()
            tiling = source.tiling
            key = (source.grid.identity, tiling.shape, tiling.offset)
            if key not in self._by_grid:
                target = self._target
                self._by_grid[key] = Layout(source.name, source.grid, tiling, target.grid, target.most_block_pixels)
            self._by_member[member] = self._by_grid[key]
        return self._by_member[member]


class _Cuts:
    """The cuts of one block for some cells. They are looked up once, for all the bands and dates on that grid."""

    def __init__(self, layout: Layout, block: Window, cells: Sequence[Window]) -> None:
        self.block = block
        self.cells = cells
        self._layout = layout
        self._by_cell: dict[Window, Cut] | None = None
        self._lock = threading.Lock()

    def by_cell(self) -> dict[Window, Cut]:
        """Return the cut for each cell in which the block has pixels."""
        with self._lock:
            if self._by_cell is None:
                cuts = {cell: self._layout.cut(self.block, cell) for cell in self.cells}
                self._by_cell = {cell: cut for cell, cut in cuts.items() if cut}
            return self._by_cell


class Reading:
    """The reading of one block of one scene, which is done by the first cell that asks for its piece."""

    def __init__(self, member: Member, cuts: _Cuts) -> None:
        self.member = member
        self._cuts: _Cuts | None = cuts
        self._pieces: dict[Window, Piece | None] = {}
        self._lock = threading.Lock()

    def take(self, cell: Window, target: Target, store: TileStore) -> Piece | None:
        """Hand over a cell's piece, or None if the scene has nothing there."""
        with self._lock:
            if self._cuts:
                self._read(self._cuts, target, store)
                self._cuts = None  # They are large, and only the pieces need wait.
            return self._pieces.pop(cell, None)

    def _read(self, cuts: _Cuts, target: Target, store: TileStore) -> None:
        by_cell = cuts.by_cell()
        if by_cell:
            block = self.member.read(cuts.block, target.bands, target.dtype)
            pieces = cut_pieces(block, cuts.block, list(by_cell.values()), store)
            self._pieces = dict(zip(by_cell, pieces))


class Supply:
    """The pieces of all the scenes, by cell."""

    def __init__(self, members: Sequence[Member], layouts: Layouts, target: Target, store: TileStore) -> None:
        self._members = members
        self._layouts = layouts
        self._target = target
        self._store = store
        self._promised: dict[Window, dict[BlockOfScene, Reading]] = {}  # by cell

    def pieces(self, cell: Window, readings: Sequence[Reading], threads: Executor) -> list[tuple[Member, Piece]]:
        """Return the pieces that a cell's readings give it, in the order of the scenes."""
        take = partial(Reading.take, cell=cell, target=self._target, store=self._store)
        pieces = threads.map(take, readings, ahead=len(readings))
        return [(reading.member, piece) for reading, piece in zip(readings, pieces) if piece]

    def readings(self, cell: Window, cells_to_come: Callable[[Window], list[Window]]) -> list[Reading]:
        """Return the readings that a cell needs: those that it was promised, and new ones for the other blocks.

        `cells_to_come` gives the cells in a window that have yet to be made, which are promised their pieces. Only one
        thread may call this at a time.
        """
        promised = self._promised.pop(cell, {})
        cuts_by_layout: dict[Layout, list[_Cuts]] = {}
        readings = []
        for member in self._members:
            if not member.reach.intersection(cell).size:
                continue
            layout = self._layouts.of(member)
            if layout not in cuts_by_layout:
                blocks = layout.blocks_under(cell)
                cuts_by_layout[layout] = [_cuts_for(layout, block, cell, cells_to_come) for block in blocks]
            for cuts in cuts_by_layout[layout]:
                readings.append(promised.get((member, cuts.block)) or self._promise(member, cuts))
        return readings

    def _promise(self, member: Member, cuts: _Cuts) -> Reading:
        """Plan the reading of a block for the first of its cells, and promise the others their pieces."""
        reading = Reading(member, cuts)
        for cell in cuts.cells[1:]:
            self._promised.setdefault(cell, {})[member, cuts.block] = reading
        return reading


def _cuts_for(layout: Layout, block: Window, cell: Window, cells_to_come: Callable[[Window], list[Window]]) -> _Cuts:
    """Plan the cuts of a block: for this cell first, and then for the others that it reaches."""
    others = [other for other in cells_to_come(layout.reach(block)) if other != cell]
    return _Cuts(layout, block, [cell, *others])
