"""Cut an image into blocks that follow the file's own and fit the memory budget."""

from itertools import pairwise

from isoclass.io.raster.window import Window
from isoclass.runtime.parallel import AHEAD, Resources

SMALL_BLOCK_BYTES = 4 << 20  # stays in the processor's cache, and hides the cost of a call
LARGE_BLOCK_BYTES = 15 << 20  # hides that of a call for each tile
FEWEST_LARGE_BLOCKS = 10  # for each thread
REMOTE_BLOCK_BYTES = 32 << 20  # hides the cost of a trip through the scheduler
WORKING_BYTES_PER_PIXEL = 24  # validity, labels, distances and the like
OUTPUT_TILE = 256


def plan_blocks(
    size: Window,
    unit: tuple[int, int],
    offset: tuple[int, int],
    pixel_bytes: int,
    resources: Resources,
    extra_bytes: int = 0,
) -> list[Window]:
    """Blocks in scan order. The file's blocks are `unit` (rows, columns); the image starts at `offset` in it."""
    in_flight = 1 if resources.blocks.is_remote else resources.blocks.workers
    share = resources.memory // 4 // in_flight
    most = max(share // (2 * pixel_bytes + 2 * AHEAD * extra_bytes + WORKING_BYTES_PER_PIXEL), 64)
    even_share = size.size * pixel_bytes // (FEWEST_LARGE_BLOCKS * in_flight)
    good_bytes = max(min(even_share, LARGE_BLOCK_BYTES) if unit[1] < size.width else 0, SMALL_BLOCK_BYTES)
    good_bytes = REMOTE_BLOCK_BYTES if resources.blocks.is_remote else good_bytes
    wanted = min(most, good_bytes // max(pixel_bytes, 4))

    unit_rows, unit_columns = unit
    if unit_columns >= size.width:
        width, left_offset = size.width, 0
        height = max(wanted // width // unit_rows, 1) * unit_rows
    else:
        height, left_offset = -(-OUTPUT_TILE // unit_rows) * unit_rows, offset[0]
        width = max(wanted // height // unit_columns, 1) * unit_columns
    while min(height, size.height) * min(width, size.width) > most:
        if height > 1:
            height = (height + 1) // 2
        else:
            width = (width + 1) // 2
    return [
        Window(left, top, right - left, bottom - top)
        for top, bottom in pairwise(_edges(size.height, height, offset[1]))
        for left, right in pairwise(_edges(size.width, width, left_offset))
    ]


def _edges(length: int, step: int, offset: int) -> list[int]:
    if length <= step:
        return [0, length]
    return [0, *range(step - offset % step, length, step), length]
