"""Samples of valid pixels, chosen by position in the image and never by the blocks of its file."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from isoclass.blocks import Block
from isoclass.errors import UsageError
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import jittered_positions
from isoclass.limits import SAMPLE
from isoclass.records import record
from isoclass.runtime.parallel import AHEAD, FAR_AHEAD

DEFAULT_VALUES = 16_000_000  # With many bands the default sample shrinks, to stay inside any memory budget.
SURPLUS = 1.35  # A Landsat scene is 30% fill, and should need one pass.
ENOUGH = 0.8  # of the size asked for
FEWEST_SQUARES = 4
POSITION_BYTES = 16
LATTICE_PIXELS = 4000
SIDE = 3  # of a square
SQUARE = SIDE * SIDE  # the pixels in a square
STRIPS_SHARE = 4  # Strips under way may take one part in so many of the memory budget.
WORKING_BYTES = 4  # for each value of a strip, beside two copies of it


@record
class Picks:
    """The pixels that were picked from one block."""

    keys: np.ndarray  # They order the picks through the whole image.
    pixels: np.ndarray  # (bands, n)


Picker = Callable[[float, Source, Window], Picks]  # It picks about one pixel in so many from a block.


def draw_sample(source: Source, size: int = SAMPLE) -> tuple[np.ndarray, bool]:
    """Return about `size` valid pixels as (bands, n) in scan order, and whether they are all that there are."""
    size = _reserve(source, size)
    picks, is_whole = _gather(source, _pick_pixels, source.extent.size, size)
    if not len(picks.keys):
        raise source.no_valid_pixel()
    order = np.argsort(picks.keys, kind="stable")
    if len(order) > size and not is_whole:
        evenly_spaced = np.arange(size) * len(order) // size
        order = order[evenly_spaced]
    return picks.pixels.take(order, axis=1), is_whole


def draw_squares(source: Source, size: int = SAMPLE) -> np.ndarray:
    """Return wholly valid 3 x 3 squares that do not overlap, about `size` pixels in all, as (bands, 9, n)."""
    size = _reserve(source, size)
    square_count = (source.extent.width // SIDE) * (source.extent.height // SIDE)
    wanted = max(size, FEWEST_SQUARES * SQUARE)
    picks, _ = _gather(source, _pick_squares, SQUARE * square_count, wanted)
    order = np.argsort(picks.keys, kind="stable")
    squares = picks.keys[order] // SQUARE

    # A square is whole if the pixel eight places after its first is still its own.
    last = SQUARE - 1
    firsts = np.flatnonzero(squares[:-last] == squares[last:])
    members = firsts + np.arange(SQUARE)[:, None]
    return picks.pixels.take(order[members], axis=1)


def on_lattice(extent: Window, window: Window, block: Block) -> Picks:
    """Return a block's valid pixels on a coarse lattice over the image, for `in_scan_order`."""
    step = max(math.isqrt(extent.size // LATTICE_PIXELS), 1)
    rows = np.arange(-window.top % step, window.height, step)
    columns = np.arange(-window.left % step, window.width, step)
    in_block = _positions(rows, columns, window.width)
    in_image = _positions(rows + window.top, columns + window.left, extent.width)
    is_valid = block.valid[in_block]
    return Picks(in_image[is_valid], block.pixels.take(in_block[is_valid], axis=1))


def in_scan_order(parts: Sequence[Picks]) -> np.ndarray:
    """Return the pixels that were picked from all the blocks, as (bands, n) in scan order."""
    picks = _joined(parts)
    return picks.pixels[:, np.argsort(picks.keys)]


def strips(source: Source, step: int = 1) -> Iterator[Block]:
    """Yield every pixel in scan order, whatever the file's blocks: whole rows, a multiple of `step` at a time."""
    extent = source.extent
    row_bytes = extent.width * len(source.bands) * (2 * source.dtype.itemsize + WORKING_BYTES)
    strips_under_way = AHEAD * source.resources.blocks.workers + 2
    affordable_rows = source.resources.memory // STRIPS_SHARE // strips_under_way // row_bytes
    height = min(affordable_rows, source.windows()[0].height)
    height = max(height // step, 1) * step
    return source.map(type(source).read, "Fitting", extent.strips(height))


def squares_in(strip: Block, width: int) -> np.ndarray:
    """Return all the wholly valid squares of a strip, as `draw_squares` gives them."""
    (valid,) = _cut_into_squares(strip.valid[None], width)
    return _cut_into_squares(strip.pixels, width).compress(valid.all(axis=0), axis=2)


def _cut_into_squares(values: np.ndarray, width: int) -> np.ndarray:
    """Rearrange rows of (bands, n) as (bands, 9, squares), without the pixels left over at the edges."""
    band_count = len(values)
    image = values.reshape(band_count, -1, width)
    down = image.shape[1] // SIDE
    across = width // SIDE
    squares = image[:, : down * SIDE, : across * SIDE].reshape(band_count, down, SIDE, across, SIDE)
    by_place_in_square = squares.transpose(0, 2, 4, 1, 3)
    return by_place_in_square.reshape(band_count, SQUARE, down * across)


def _reserve(source: Source, size: int) -> int:
    """Make room for a sample, and return the size to draw."""
    if size == SAMPLE:
        size = min(size, DEFAULT_VALUES // len(source.bands))
    most_picks = int(min(size * SURPLUS, source.extent.size))
    pick_bytes = len(source.bands) * source.dtype.itemsize + POSITION_BYTES
    needed = 2 * most_picks * pick_bytes  # Putting them in order makes a copy.
    if size > SAMPLE and needed > source.resources.memory:
        raise UsageError(f"`sample={size}` needs {needed >> 20} MiB; raise `memory`, or stream with `sample=all`")
    source.reserve(needed)
    return size


def _gather(source: Source, picker: Picker, pixel_count: int, wanted: int) -> tuple[Picks, bool]:
    """Return about `wanted` valid picks out of `pixel_count` pixels, and whether every pixel was picked.

    It passes over the source again, picking more densely, until enough of the picks are valid.
    """
    stride = pixel_count / (wanted * SURPLUS)
    while True:
        stride = max(stride, 1.0)
        parts = list(source.map(partial(picker, stride), "Sampling", ahead=FAR_AHEAD))
        found = sum(len(part.keys) for part in parts)
        if stride == 1 or found >= ENOUGH * wanted:
            return _joined(parts), stride == 1
        # Aim a tenth too high. The small terms keep the stride from collapsing when next to nothing was found.
        stride *= (found + 3) / (1.1 * wanted + 9)


def _joined(parts: Sequence[Picks]) -> Picks:
    keys = np.concatenate([part.keys for part in parts])
    pixels = np.concatenate([part.pixels for part in parts], axis=1)
    return Picks(keys, pixels)


def _positions(rows: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """Return where these rows cross these columns, as positions in scan order."""
    return (rows[:, None] * width + columns).ravel()


def _pick_pixels(stride: float, source: Source, window: Window) -> Picks:
    """Pick about one pixel in `stride` from a block, and keep the valid ones. Keys are positions in the image."""
    width = source.extent.width
    if stride == 1:
        keys = _positions(np.array(window.rows), np.array(window.columns), width)
        at = None
    else:
        keys = jittered_positions(stride, width, window.rows, window.columns)
        rows, columns = np.divmod(keys, width)
        at = (rows - window.top) * window.width + columns - window.left
    block = source.read(window, at, keep=True)
    return Picks(keys[block.valid], block.valid_pixels())


def _pick_squares(stride: float, source: Source, window: Window) -> Picks:
    """Pick the pixels of some squares. One that straddles blocks gets each pixel from the block that holds it."""
    across = source.extent.width // SIDE
    down = source.extent.height // SIDE
    touched_rows = _touched(window.rows, down)
    touched_columns = _touched(window.columns, across)
    squares = jittered_positions(stride, across, touched_rows, touched_columns)
    is_new = np.diff(squares, prepend=-1) > 0  # Neighbouring strides can pick the same square.
    squares = squares[is_new, None]

    # Each of these is (squares, 9).
    places = np.arange(SQUARE)
    square_rows, square_columns = np.divmod(squares, max(across, 1))
    rows = square_rows * SIDE + places // SIDE - window.top
    columns = square_columns * SIDE + places % SIDE - window.left
    keys = squares * SQUARE + places
    inside = (rows >= 0) & (rows < window.height) & (columns >= 0) & (columns < window.width)

    at = rows[inside] * window.width + columns[inside]
    block = source.read(window, at, keep=True)
    return Picks(keys[inside][block.valid], block.valid_pixels())


def _touched(pixels: range, square_count: int) -> range:
    """Return the rows, or the columns, of squares that these rows or columns of pixels touch."""
    return range(pixels.start // SIDE, min(math.ceil(pixels.stop / SIDE), square_count))
