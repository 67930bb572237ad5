"""Read scattered pixels of an image, each with the square of pixels around it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.records import record

R = TypeVar("R")

BATCH_VALUES = 1 << 21  # the numbers that one batch may hold
INDEX_VALUES = 24  # the numbers that it takes to find and read a pixel, beside its bands
SMALLEST_TILE = 16  # pixels a side


@record
class Canvas:
    """A small image that holds some chosen pixels, each with all the pixels within `reach` of it.

    Where the chosen pixels lie close together, it is simply a piece of the image. Otherwise it has a square for each,
    and the squares' columns are interleaved, so that neighbours in a row are `stride` columns apart. Either way, a
    filter can run over all of it at once.
    """

    pixels: np.ndarray  # (bands, rows, columns)
    valid: np.ndarray
    reach: int
    stride: int
    rows: np.ndarray  # of the chosen pixels, not counting the rim of `reach` pixels
    columns: np.ndarray

    def chosen(self, values: np.ndarray) -> np.ndarray:
        """Return the chosen pixels as (n, layers), from (layers, rows, columns) that may have lost some of the rim."""
        lost = (len(self.valid) - values.shape[1]) // 2
        rim = self.reach - lost
        return values[:, self.rows + rim, self.columns + rim * self.stride].T

    def with_reach(self, reach: int) -> "Canvas":
        """Return the canvas with a narrower rim."""
        height, width = self.valid.shape
        down = self.reach - reach
        across = down * self.stride
        rows = slice(down, height - down)
        columns = slice(across, width - across)
        return replace(self, pixels=self.pixels[:, rows, columns], valid=self.valid[rows, columns], reach=reach)

    def only(self, indexes: np.ndarray) -> "Canvas":
        """Return a canvas for some of the chosen pixels, which is smaller if their squares are."""
        rows = self.rows[indexes]
        columns = self.columns[indexes]
        steps = np.arange(2 * self.reach + 1)
        if len(indexes) * len(steps) ** 2 >= self.valid.size:
            return replace(self, rows=rows, columns=columns)
        square_rows, square_columns = _interleaved(rows, columns, steps, self.stride)
        at = square_rows * self.valid.shape[1] + square_columns
        at = at.reshape(len(steps), -1)
        pixels = self.pixels.reshape(len(self.pixels), -1).take(at, axis=1)
        return _of_squares(pixels, self.valid.take(at), self.reach)


def around(
    source: Source,
    positions: np.ndarray,
    reach: int,
    task: Callable[[np.ndarray, Canvas], R],
    title: str,
    working_values: int = 0,
) -> Iterator[tuple[np.ndarray, R]]:
    """Run `task` on batches of the rising `positions`, and give each batch's indices in them with its result.

    The task gets those indices, and their canvas. `working_values` is how many numbers it holds for each pixel of that.
    """
    rows, columns = np.divmod(positions, source.extent.width)
    canvas_size = BATCH_VALUES // (len(source.bands) + INDEX_VALUES + working_values)
    batches = []
    for window in source.windows():
        batches += _batches(_indices_inside(window, rows, columns), rows, columns, reach, canvas_size)
    results = source.map(partial(_run_batch, rows, columns, reach, task), title, batches)
    return zip(batches, results)


def _indices_inside(window: Window, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the indices of the pixels that lie in a window. Their rows must be rising."""
    start, stop = np.searchsorted(rows, [window.top, window.bottom])
    is_inside = window.holds(rows[start:stop], columns[start:stop])
    return start + np.flatnonzero(is_inside)


def _batches(indices: np.ndarray, rows: np.ndarray, columns: np.ndarray, reach: int, size: int) -> list[np.ndarray]:
    """Divide some pixels into batches whose canvases have about `size` pixels at most.

    A tile in which they lie close together is a batch of its own. The others are batched in scan order.
    """
    tile_side = max(math.isqrt(size) - 2 * reach, SMALLEST_TILE)
    tiles_across = columns.max() // tile_side + 1
    tiles = rows[indices] // tile_side * tiles_across + columns[indices] // tile_side
    squares_that_fit = max(size // (2 * reach + 1) ** 2, 1)

    batches = []
    is_scattered = np.ones(len(indices), bool)
    numbers, counts = np.unique(tiles, return_counts=True)
    for tile in numbers[counts > squares_that_fit // 4]:  # Fewer are not worth a batch of their own.
        is_in_tile = tiles == tile
        in_tile = indices[is_in_tile]
        if _lie_close(rows[in_tile], columns[in_tile], reach):
            batches.append(in_tile)
            is_scattered &= ~is_in_tile
    scattered = indices[is_scattered]
    if len(scattered):
        batches += np.array_split(scattered, math.ceil(len(scattered) / squares_that_fit))
    return batches


def _lie_close(rows: np.ndarray, columns: np.ndarray, reach: int) -> bool:
    """Return whether one rectangle around these pixels is smaller than their squares together."""
    side = 2 * reach + 1
    return (np.ptp(rows) + side) * (np.ptp(columns) + side) < len(rows) * side**2


def _run_batch(
    rows: np.ndarray,
    columns: np.ndarray,
    reach: int,
    task: Callable[[np.ndarray, Canvas], R],
    source: Source,
    batch: np.ndarray,
) -> R:
    return task(batch, _read_canvas(source, rows[batch], columns[batch], reach))


def _read_canvas(source: Source, rows: np.ndarray, columns: np.ndarray, reach: int) -> Canvas:
    """Read the surroundings of the pixels at these rows and columns."""
    if _lie_close(rows, columns, reach):
        all_rows = np.arange(rows.min() - reach, rows.max() + reach + 1)
        all_columns = np.arange(columns.min() - reach, columns.max() + reach + 1)
        pixels, valid = _read_pixels(source, all_rows[:, None], all_columns)
        return Canvas(pixels, valid, reach, 1, rows - rows.min(), columns - columns.min())
    steps = np.arange(-reach, reach + 1)
    pixels, valid = _read_pixels(source, *_interleaved(rows, columns, steps))
    return _of_squares(pixels, valid, reach)


def _interleaved(
    rows: np.ndarray, columns: np.ndarray, steps: np.ndarray, stride: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the columns of a square at each pixel. They broadcast to (rows, columns, squares)."""
    return rows + steps[:, None, None], columns + stride * steps[None, :, None]


def _of_squares(pixels: np.ndarray, valid: np.ndarray, reach: int) -> Canvas:
    """Return the canvas of interleaved squares."""
    side = 2 * reach + 1
    count = valid.size // side**2
    return Canvas(pixels, valid, reach, count, rows=np.zeros(count, np.intp), columns=np.arange(count))


def _read_pixels(source: Source, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels at these rows and columns, which broadcast, and whether they are valid.

    The first axis of those gives the rows of the result. Pixels beyond the image are not valid.
    """
    bounds = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    window = source.extent.clipped(bounds) or source.extent
    nearest_rows = np.clip(rows, window.top, window.bottom - 1)
    nearest_columns = np.clip(columns, window.left, window.right - 1)
    at = (nearest_rows - window.top) * window.width + (nearest_columns - window.left)
    block = source.read(window, at.ravel(), keep=True)
    is_inside = (nearest_rows == rows) & (nearest_columns == columns)
    valid = block.valid & is_inside.ravel()
    return block.pixels.reshape(len(block.pixels), len(at), -1), valid.reshape(len(at), -1)
