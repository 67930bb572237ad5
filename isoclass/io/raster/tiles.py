"""Read windows of a compressed file so that each stored block is fetched once and decoded once.

A tile is a whole number of the file's blocks. It is "kept" for the run if a later pass will want it, which callers
say by `keep`. Otherwise it is "passing", and stays only until all of it has been read, or the windows have moved on.

Each tile has a lock, which is held while it is fetched or decoded. The store's lock guards the kept and the passing
tiles. It may be taken inside a tile's lock, and never the other way round.
"""

import math
import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.tile_decoder import Prefetched, TileDecoder
from isoclass.io.raster.tile_store import Spilled, TileStore
from isoclass.io.raster.window import Window

GOOD_TILE_BYTES = 1 << 19  # hides the cost of a call
MOST_BLOCKS_ACROSS = 4  # Wider tiles would cost a mask, or a few sites, the decoding of what they do not need.
OVERDRAFT = 1 / 6  # of the store's budget, for the tiles under way when nothing can be spilled
SPARE_ROWS = 2  # of passing tiles, beyond those under a window, for the threads that lag behind
SPARE_TILES = 4

Decoded = np.ndarray | Spilled  # a decoded tile, in memory or on disk


class Tiles:
    """Some bands of one file that are decoded together, or with `is_mask`, their masks."""

    def __init__(
        self, raster: Raster, indexes: tuple[int, ...], block_shape: tuple[int, int], is_mask: bool, store: TileStore
    ) -> None:
        self.raster = raster
        self._whole = raster.whole
        self._store = store
        self._decoder = TileDecoder(raster, indexes, is_mask, store)
        self._height, self._width = _tile_shape(block_shape, self._decoder.pixel_bytes, self._whole.width)
        self._has_several_blocks = (self._height, self._width) != block_shape
        self._tiles_across = math.ceil(self._whole.width / self._width)

        self._kept: dict[Window, Decoded] = {}
        self._passing: dict[Window, Decoded] = {}  # the least recently used first
        self._most_passing = 0
        self._pixels_read: dict[Window, int] = {}  # of each passing tile, by the pass that is under way
        self._prefetched: dict[Window, Prefetched] = {}
        self._locks: dict[Window, threading.Lock] = {}

    def fetches(self, window: Window) -> list[Callable[[], None]]:
        """Return a call for each tile under a window that is not yet decoded, which fetches it from its server."""
        return [partial(self._prefetch, tile) for tile in self._under(window) if not self._is_held(tile)]

    def decode_if_free(self, window: Window, keep: bool) -> None:
        """Decode the tiles that reach beyond a window, except those that another thread is working on.

        Threads whose windows want the same tiles thus share them out, and do not queue for the first.
        """
        if not keep and self._is_cheaper_without_tiles(window):
            return
        for tile in self._under(window):
            is_shared = not window.contains(tile)
            if is_shared and not self._is_held(tile) and not self._lock_of(tile).locked():
                self._values(tile, keep)

    def read(self, window: Window, keep: bool, target: np.ndarray | None = None) -> np.ndarray:
        """Return a window as (bands, rows, columns). The result may be `target`, or the store's own array."""
        tiles = self._under(window)
        if not keep and self._is_cheaper_without_tiles(window) and not any(map(self._is_held, tiles)):
            return self._decoder.read_through_gdal(window)  # It decodes only the blocks under the window.
        if target is None:
            if tiles == [window]:
                return self._rows_of(window, window, keep)
            target = self._decoder.new_array(window)
        for tile in tiles:
            part = window.intersection(tile)
            place = target[:, *part.slices_in(window)]
            if part == tile and not keep and self._decode_into(tile, place):
                continue
            _, columns = part.slices_in(tile)
            place[:] = self._rows_of(tile, part, keep)[:, :, columns]
        return target

    def pick(self, window: Window, rows: np.ndarray, columns: np.ndarray, keep: bool) -> np.ndarray:
        """Return some pixels of a window, as (bands, pixels). Tiles that hold none of them stay undecoded."""
        picked = np.empty((len(self._decoder.indexes), len(rows)), self._decoder.dtype)
        file_rows = rows + window.top
        file_columns = columns + window.left
        tile_numbers = self._tile_number(file_rows, file_columns)
        for tile in self._under(window):
            number = self._tile_number(tile.top, tile.left)
            inside = np.flatnonzero(tile_numbers == number)
            if len(inside):
                part = window.intersection(tile)
                values = self._rows_of(tile, part, keep)
                picked[:, inside] = values[:, file_rows[inside] - part.top, file_columns[inside] - tile.left]
        return picked

    def shed(self) -> None:
        """Move kept tiles out of memory, the newest first, until the store is within its budget.

        The caller holds the store's lock.
        """
        for tile in reversed(list(self._kept)):
            if not self._store.is_over_budget:
                return
            values = self._kept[tile]
            if isinstance(values, Spilled) or not _memory_of(values):
                continue
            self._store.give_back(values.nbytes)
            del self._kept[tile]
            spilled = self._store.spill(values)
            if spilled:
                self._kept[tile] = spilled

    def _tile_number(self, row: int | np.ndarray, column: int | np.ndarray) -> int | np.ndarray:
        """Return the number, in scan order, of the tile that holds a pixel of the file, or each of many pixels."""
        tile_row = row // self._height
        tile_column = column // self._width
        return tile_row * self._tiles_across + tile_column

    def _under(self, window: Window) -> list[Window]:
        """Return the tiles under a window, and raise the limit on passing tiles to what such windows need."""
        tops = range(window.top - window.top % self._height, window.bottom, self._height)
        lefts = range(window.left - window.left % self._width, window.right, self._width)
        needed = (len(tops) + SPARE_ROWS) * self._tiles_across + SPARE_TILES
        self._most_passing = max(self._most_passing, needed)
        tiles = []
        for top in tops:
            height = min(self._height, self._whole.height - top)
            for left in lefts:
                width = min(self._width, self._whole.width - left)
                tiles.append(Window(left, top, width, height))
        return tiles

    def _is_cheaper_without_tiles(self, window: Window) -> bool:
        """Return whether a window is so small a part of a tile that only its own blocks are worth decoding."""
        is_small = 2 * window.size < self._height * self._width
        return is_small and self._has_several_blocks and not self.raster.is_remote

    def _lock_of(self, tile: Window) -> threading.Lock:
        return self._locks.setdefault(tile, threading.Lock())

    def _find(self, tile: Window) -> Decoded | None:
        """Return a tile if it has been decoded. A passing one becomes the most recently used."""
        with self._store.lock:
            passing = self._passing.pop(tile, None)
            if passing is not None:
                self._passing[tile] = passing
            return self._kept.get(tile, passing)

    def _is_held(self, tile: Window) -> bool:
        return self._find(tile) is not None

    def _prefetch(self, tile: Window) -> None:
        with self._lock_of(tile):
            if not self._is_held(tile) and tile not in self._prefetched:
                self._prefetched[tile] = self._decoder.prefetch(tile)

    def _rows_of(self, tile: Window, part: Window, keep: bool) -> np.ndarray:
        """Return the rows of a tile that a part of it covers, over the tile's whole width."""
        values = self._values(tile, keep, is_used_up=part == tile)
        if not keep:
            self._drop_if_all_read(tile, part)
        rows, _ = part.slices_in(tile)
        if isinstance(values, Spilled):
            return values.rows(rows)
        return values[:, rows]

    def _values(self, tile: Window, keep: bool, is_used_up: bool = False) -> Decoded:
        """Return a tile, decoding it if need be. `is_used_up` says that no other window of this pass wants it."""
        keep = keep and self._store.may_keep
        with self._lock_of(tile):
            found = self._find(tile)
            if found is not None:
                if keep:
                    self._keep_if_passing(tile)
                return found
            prefetched = self._prefetched.pop(tile, None)
            blank = self._decoder.blank(tile, prefetched)
            if blank is not None:
                self._hold(tile, blank, keep)
                return blank
            if is_used_up and not keep:
                return self._decoder.decode(tile, prefetched, self._decoder.new_array(tile))
            return self._decode_and_hold(tile, prefetched, keep, is_used_up)

    def _decode_into(self, tile: Window, target: np.ndarray) -> bool:
        """Decode a tile that is used up at once straight into its target, unless it is held or of another type."""
        with self._lock_of(tile):
            if self._is_held(tile) or target.dtype != self._decoder.dtype:
                return False
            prefetched = self._prefetched.pop(tile, None)
            blank = self._decoder.blank(tile, prefetched)
            if blank is None:
                self._decoder.decode(tile, prefetched, target)
            else:
                target[:] = blank
            return True

    def _keep_if_passing(self, tile: Window) -> None:
        """Turn a passing tile into a kept one, unless the store is over its budget."""
        with self._store.lock:
            if tile in self._passing and not self._store.is_over_budget:
                self._kept[tile] = self._passing.pop(tile)

    def _decode_and_hold(self, tile: Window, prefetched: Prefetched | None, keep: bool, is_used_up: bool) -> np.ndarray:
        """Decode a tile and return its values. Hold them for other windows if there is room, in memory or on disk."""
        size = tile.size * self._decoder.pixel_bytes
        fits = self._store.take(size)
        values = self._decoder.decode(tile, prefetched, self._decoder.new_array(tile))

        held: Decoded | None
        if fits:
            held = values
        elif _is_blank(values):
            held = np.broadcast_to(values.flat[0], values.shape)  # which takes no memory
        else:
            held = self._store.spill(values)
        # With no room on disk either, a tile that this pass still wants may exceed the budget, but only in passing.
        if held is None and not is_used_up and self._store.take(size, OVERDRAFT):
            held = values
            keep = False

        if held is not None:
            self._hold(tile, held, keep)
        return values

    def _hold(self, tile: Window, values: Decoded, keep: bool) -> None:
        with self._store.lock:
            if keep:
                self._kept[tile] = values
            else:
                self._passing[tile] = values
            self._drop_oldest_passing()

    def _drop_if_all_read(self, tile: Window, part: Window) -> None:
        """Count a part of a passing tile as read. The windows of a pass do not overlap, so the last part frees it."""
        with self._store.lock:
            if tile in self._passing:
                self._pixels_read[tile] = self._pixels_read.get(tile, 0) + part.size
                if self._pixels_read[tile] == tile.size:
                    self._drop_passing(tile)

    def _drop_oldest_passing(self) -> None:
        while len(self._passing) > self._most_passing:
            self._drop_passing(next(iter(self._passing)))

    def _drop_passing(self, tile: Window) -> None:
        self._store.give_back(_memory_of(self._passing.pop(tile)))
        self._pixels_read.pop(tile, None)


def _tile_shape(block_shape: tuple[int, int], pixel_bytes: int, image_width: int) -> tuple[int, int]:
    """Return the rows and columns of a tile: strips on top of each other, or other blocks side by side."""
    rows, columns = block_shape
    block_count = max(GOOD_TILE_BYTES // (rows * columns * pixel_bytes), 1)
    if columns >= image_width:
        return rows * block_count, columns
    return rows, columns * min(block_count, MOST_BLOCKS_ACROSS)


def _is_blank(values: np.ndarray) -> bool:
    """Return whether all the values are the same. The last one usually settles it."""
    first = values.flat[0]
    return bool(values.flat[-1] == first and (values == first).all())


def _memory_of(values: Decoded) -> int:
    """Return the bytes of memory that a tile takes. One that is spilled takes none, nor does a broadcast value."""
    if isinstance(values, Spilled) or not any(values.strides[1:]):
        return 0
    return values.nbytes
