"""Cut an image into blocks that follow the file's own and fit the memory budget."""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise

from isoclass.io.raster.window import Window
from isoclass.runtime.parallel import AHEAD, Resources

SMALL_BLOCK_BYTES = 4 << 20  # stays in the processor's cache, and hides the cost of a call
LARGE_BLOCK_BYTES = 8 << 20  # hides that of a call for each tile
FEWEST_LARGE_BLOCKS = 10  # for each thread
REMOTE_BLOCK_BYTES = 32 << 20  # hides the cost of a trip through the scheduler
MEMORY_PARTS = 4  # The budget is cut into this many parts, and the blocks under way share one.
WORKING_BYTES_PER_PIXEL = 24  # validity, labels, distances and the like
LEAST_PIXEL_BYTES = 4  # A smaller pixel is no less work.
FEWEST_PIXELS = 64  # in a block, however small the budget
ROWS_PER_HALO = 40  # In a lower block, too much of the work would go on the halo.
OUTPUT_TILE = 256


class Lattice:
    """The blocks between some rising edges of columns and of rows."""

    def __init__(self, column_edges: list[int], row_edges: list[int]) -> None:
        self._column_edges = column_edges
        self._row_edges = row_edges

    @classmethod
    def regular(cls, image: Window, shape: tuple[int, int], offset: tuple[int, int]) -> "Lattice":
        """Cut an image into blocks of one shape. `offset` is the column and row, among them, of its first pixel."""
        height, width = shape
        left_offset, top_offset = offset
        return cls(edges_of(image.width, width, left_offset), edges_of(image.height, height, top_offset))

    def under(self, window: Window) -> list[Window]:
        """Return the blocks that have pixels in a window, in scan order."""
        if not window.size:
            return []
        column_edges = _edges_around(self._column_edges, window.left, window.right)
        blocks = []
        for top, bottom in pairwise(_edges_around(self._row_edges, window.top, window.bottom)):
            for left, right in pairwise(column_edges):
                blocks.append(Window(left, top, right - left, bottom - top))
        return blocks


def plan_blocks(
    size: Window,
    unit: tuple[int, int],
    offset: tuple[int, int],
    pixel_bytes: int,
    resources: Resources,
    extra_bytes: int = 0,
    halo: int = 0,
) -> list[Window]:
    """Return the blocks of an image of this size, in scan order.

    The file's own blocks have the rows and columns `unit`, and the image starts at the column and row `offset` in it.
    A pixel takes `pixel_bytes` as it is read, and `extra_bytes` in a block's result. Each block will be read with
    `halo` more pixels on every side.
    """
    unit_rows, unit_columns = unit
    left_offset, top_offset = offset
    is_tiled = unit_columns < size.width
    most_pixels = _most_pixels(pixel_bytes, extra_bytes, resources)
    fastest_bytes = _fastest_block_bytes(size.size * pixel_bytes, is_tiled, resources)
    fastest_pixels = fastest_bytes // max(pixel_bytes, LEAST_PIXEL_BYTES)
    if not is_tiled:
        fastest_pixels = max(fastest_pixels, min(ROWS_PER_HALO * halo, OUTPUT_TILE) * size.width)
    wanted_pixels = min(most_pixels, fastest_pixels)

    if is_tiled:
        height = math.ceil(OUTPUT_TILE / unit_rows) * unit_rows
        width = _in_whole_units(wanted_pixels // height, unit_columns)
    else:
        left_offset = 0
        width = size.width
        height = _in_whole_units(wanted_pixels // width, unit_rows)
    height, width = _halved_to_fit(height, width, size, most_pixels)
    return Lattice.regular(size, (height, width), (left_offset, top_offset)).under(size)


def _halved_to_fit(height: int, width: int, image: Window, most_pixels: int) -> tuple[int, int]:
    """Halve a block's height, and then its width, until it covers at most `most_pixels` of the image."""
    while min(height, image.height) * min(width, image.width) > most_pixels:
        if height > 1:
            height = math.ceil(height / 2)
        else:
            width = math.ceil(width / 2)
    return height, width


def _blocks_at_once(resources: Resources) -> int:
    """Return how many blocks share the memory budget at one time."""
    if resources.blocks.is_remote:
        return 1  # Each worker has memory of its own.
    return resources.blocks.workers


def _most_pixels(pixel_bytes: int, extra_bytes: int, resources: Resources) -> int:
    """Return the pixels in the largest block that the memory budget allows."""
    block_budget = resources.memory // MEMORY_PARTS // _blocks_at_once(resources)
    # Values and results may each be copied once, and several results wait to be taken in order.
    held_per_pixel = 2 * (pixel_bytes + AHEAD * extra_bytes) + WORKING_BYTES_PER_PIXEL
    return max(block_budget // held_per_pixel, FEWEST_PIXELS)


def _fastest_block_bytes(image_bytes: int, is_tiled: bool, resources: Resources) -> int:
    """Return the size of block that is fastest."""
    if resources.blocks.is_remote:
        return REMOTE_BLOCK_BYTES
    if not is_tiled:
        return SMALL_BLOCK_BYTES
    even_share = image_bytes // (FEWEST_LARGE_BLOCKS * _blocks_at_once(resources))
    return max(min(even_share, LARGE_BLOCK_BYTES), SMALL_BLOCK_BYTES)


def _in_whole_units(length: int, unit: int) -> int:
    """Return a length rounded down to whole units, but to at least one."""
    return max(length // unit, 1) * unit


def edges_of(length: int, step: int, offset: int) -> list[int]:
    """Return where blocks meet along one axis, with both ends. In the file, they meet at multiples of `step`."""
    if length <= step:
        return [0, length]
    first_edge = step - offset % step
    return [0, *range(first_edge, length, step), length]


def _edges_around(edges: list[int], start: int, stop: int) -> list[int]:
    """Return the edges from the last that is not beyond `start` to the first that is not before `stop`."""
    return edges[max(bisect_right(edges, start) - 1, 0) : bisect_left(edges, stop) + 1]
