"""Cut the blocks of a scene into pieces that lie on a composite's grid, one for each cell that a block reaches."""

import math
from collections.abc import Sequence

import numpy as np

from isoclass.blocks import Block
from isoclass.imagery.composite.held import Held
from isoclass.imagery.source import Tiling
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import Lattice
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.kernels.pieces import find_runs, gather
from isoclass.records import record

# The state of a scene at a pixel is a sum: 1 if it covers the pixel, and 1 more if it is clear there.
CLEAR_STATE = 2

LEAST_BLOCK_PIXELS = 1 << 18  # These hide the cost of a call.
LEAST_BLOCK_ROWS = 256  # of a tiled file
SQUARE_SIDE = 512
REACH_MARGIN = 2  # pixels around a block's outline, for the bend of its edges between the points that are projected


@record
class Piece:
    """What one block of one scene has in one cell."""

    window: Window  # on the composite's grid
    states: Held  # as (1, rows, columns): 0 where the scene has nothing, 1 under its masks, or CLEAR_STATE
    pixels: Held | None  # (bands, rows, columns); None if no pixel is clear


@record
class Cut:
    """Where a piece lies, and which pixel of its block each of its own is. Scenes on one grid share their cuts."""

    window: Window
    in_block: Window | None  # the part of the block, if the two grids match pixel for pixel
    runs: np.ndarray | None = None  # or else the stretches of pixels that follow each other on both grids
    is_inside: np.ndarray | None = None  # where the block has a pixel at all; None is everywhere

    def of(self, planes: np.ndarray) -> np.ndarray:
        """Return the piece of a block's (planes, rows, columns)."""
        if self.runs is not None:
            piece = gather(planes.reshape(len(planes), -1), self.runs, self.window.size)
            return piece.reshape(len(planes), self.window.height, self.window.width)
        assert self.in_block
        rows, columns = self.in_block.ranges
        return np.ascontiguousarray(planes[:, slice(*rows), slice(*columns)])


class Layout:
    """The blocks in which the scenes on one grid are read, and where those lie on the composite's grid."""

    def __init__(self, name: str, own: Grid, tiling: Tiling, target: Grid, most_pixels: int) -> None:
        """Plan blocks that follow the scenes' tiles, and that cover at most `most_pixels` of either grid."""
        self._placement = Placement(name, own, target)
        self.shift = _plain_shift(self._placement)
        magnification = 1.0
        if not self.shift:
            magnification = max(own.pixel_area_on(target), 1.0)
        shape = _block_shape(tiling.shape, own.width, is_warped=not self.shift)
        self.whole = own.window
        self.tiling = Tiling(_squarely_within(shape, most_pixels / magnification), tiling.offset)  # of its blocks
        self.blocks = Lattice.regular(self.whole, self.tiling.shape, self.tiling.offset)
        self._reaches: dict[Window, Window] = {}

    def blocks_under(self, cell: Window) -> list[Window]:
        """Return the blocks that may have pixels in a cell."""
        placement = self._placement
        if self.shift:
            return self.blocks.under(cell.moved(*self.shift))
        in_scene = placement.source.window_of(placement.target.crop(cell), REACH_MARGIN)
        return [block for block in self.blocks.under(in_scene) if self.reach(block).intersection(cell).size]

    def row_edges_in(self, column: Window) -> list[int]:
        """Return where each row of blocks begins in a column of the composite, and where the last ends."""
        by_row: dict[int, Window] = {}
        for block in self.blocks_under(column):
            part = self.reach(block).intersection(column)
            by_row[block.top] = part.union(by_row.get(block.top, part))
        if not by_row:
            return []
        return [*(part.top for part in by_row.values()), max(part.bottom for part in by_row.values())]

    def reach(self, block: Window) -> Window:
        """Return a window of the composite's grid that holds all of a block."""
        if self.shift:
            columns, rows = self.shift
            return block.moved(-columns, -rows)
        if block not in self._reaches:
            placement = self._placement
            self._reaches[block] = placement.target.window_of(placement.source.crop(block), REACH_MARGIN)
        return self._reaches[block]

    def cut(self, block: Window, cell: Window) -> Cut | None:
        """Return how to cut a block for a cell, by the nearest neighbour, or None if it has no pixel there."""
        window = self.reach(block).intersection(cell)
        if not window.size:
            return None
        if self.shift:
            return Cut(window, window.moved(*self.shift).moved(-block.left, -block.top))
        runs, is_inside = find_runs(*self._placement.places(window), block)
        if not len(runs):
            return None
        return Cut(window, None, runs, is_inside)


def cut_pieces(block: Block, window: Window, cuts: Sequence[Cut], store: TileStore) -> list[Piece | None]:
    """Return a piece of a block for each cut, or None where the scene has nothing."""
    is_covered = block.valid
    if block.hidden is not None:
        is_covered = is_covered | block.hidden
    states = np.add(is_covered, block.valid, dtype=np.uint8).reshape(1, window.height, window.width)
    pixels = block.pixels.reshape(-1, window.height, window.width)

    pieces: list[Piece | None] = []
    for cut in cuts:
        piece_states = _own(cut.of(states), states)
        if cut.is_inside is not None:
            piece_states *= cut.is_inside
        best_state = piece_states.max()
        if not best_state:
            pieces.append(None)
            continue
        held_states = Held(piece_states, store)
        held_pixels = None
        if best_state == CLEAR_STATE:
            held_pixels = Held(_own(cut.of(pixels), pixels), store)
        pieces.append(Piece(cut.window, held_states, held_pixels))
    return pieces


def _plain_shift(placement: Placement) -> tuple[int, int] | None:
    """Return the shift between grids that match pixel for pixel, unless their longitudes differ by 360 degrees."""
    if placement.shift is None:
        return None
    first_column, _ = placement.shift
    ends = first_column + np.array([0.5, placement.target.width - 0.5])
    if not np.array_equal(placement.source.wrapped(ends), ends):
        return None
    return placement.shift


def _own(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return a part of an array in memory of its own, so that holding it does not hold the whole."""
    if part.size < whole.size and np.may_share_memory(part, whole):
        return part.copy()
    return part


def _block_shape(tile_shape: tuple[int, int], scene_width: int, is_warped: bool) -> tuple[int, int]:
    """Return the rows and columns of a block: one tile, or several where they are small."""
    rows, columns = tile_shape
    if columns < scene_width:
        rows *= math.ceil(LEAST_BLOCK_ROWS / rows)
        return rows, columns * math.ceil(LEAST_BLOCK_PIXELS / (rows * columns))
    if is_warped:  # A long strip that is turned a little would reach far more than it covers.
        return rows * math.ceil(SQUARE_SIDE / rows), SQUARE_SIDE
    return rows * math.ceil(LEAST_BLOCK_PIXELS / (rows * scene_width)), scene_width


def _squarely_within(shape: tuple[int, int], most_pixels: float) -> tuple[int, int]:
    """Halve the longer side of a block until it has at most so many pixels."""
    rows, columns = shape
    while rows * columns > max(most_pixels, 1):
        if rows >= columns:
            rows = math.ceil(rows / 2)
        else:
            columns = math.ceil(columns / 2)
    return rows, columns
