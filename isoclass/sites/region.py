"""Grow one region from a seed pixel, reading only as far as it reaches."""

import math
from dataclasses import dataclass

import numpy as np

from isoclass.blocks import Block
from isoclass.errors import MethodError
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.kernels.flood import flood
from isoclass.records import record

# The default distance is a multiple of a quantile of the distances to the pixels around the seed.
SURROUNDINGS = 2  # pixels each way
QUANTILE = 0.25  # It still measures the seed's own cover when the seed lies in the corner of a field.
MULTIPLE = 3.0

WIDEST_FIRST_MARGIN = 64  # pixels each way that are read before it is known how far a region reaches
STRIP_VALUES = 1 << 20  # that are read at a time
BYTES_PER_PIXEL = 2  # of the window in which a region grows


@dataclass(frozen=True)
class GrowthLimits:
    """How far a region may grow."""

    max_distance: float | None  # from the seed's spectrum, in physical units; None takes it from the surroundings
    max_size: int
    neighbours: int  # 4 or 8


@record
class Region:
    """The pixels that one seed reached, and the distance that was allowed."""

    positions: np.ndarray  # in the scan order of the whole image; none if the seed is on nodata
    max_distance: float | None = None


def grow_region(limits: GrowthLimits, source: Source, seed: Window) -> Region:
    """Return the connected pixels that resemble the seed, which is a window of one pixel."""
    image = source.grid.window
    surroundings = image.intersection(seed.padded(SURROUNDINGS))
    block = source.read(surroundings)
    seed_row = seed.top - surroundings.top
    seed_column = seed.left - surroundings.left
    centre = seed_row * surroundings.width + seed_column
    if not block.valid[centre]:
        return Region(np.empty(0, np.int64))
    spectrum = block.pixels[:, centre].astype(np.float64)
    max_distance = limits.max_distance
    if max_distance is None:
        max_distance = _default_distance(block, spectrum, source.gains)

    margin = min(math.isqrt(limits.max_size) + 2, WIDEST_FIRST_MARGIN)
    window = image.intersection(seed.padded(margin))
    while True:
        is_similar = _find_similar(source, window, spectrum, max_distance)
        rows, columns = _connected(is_similar, window, seed, limits)
        wider = image.intersection(_widened(window, rows, columns))
        if wider == window:
            return Region(rows * image.width + columns, max_distance)
        window = wider


def _default_distance(surroundings: Block, spectrum: np.ndarray, gains: np.ndarray) -> float:
    """Return MULTIPLE times the QUANTILE of the spectral distances from the seed to the valid pixels around it."""
    distances = np.sort(_distances(surroundings.valid_pixels(), spectrum, gains))
    to_others = distances[1:]  # The first is the seed's own.
    if not len(to_others):
        return 0.0
    rank = int(QUANTILE * len(to_others))
    return MULTIPLE * float(to_others[rank])


def _connected(
    is_similar: np.ndarray, window: Window, seed: Window, limits: GrowthLimits
) -> tuple[np.ndarray, np.ndarray]:
    """Return the image's rows and columns of the window's similar pixels that connect to the seed."""
    seed_row = seed.top - window.top
    seed_column = seed.left - window.left
    crosses_corners = limits.neighbours == 8
    rows, columns = flood(is_similar, seed_row, seed_column, limits.max_size, crosses_corners)
    return rows + window.top, columns + window.left


def _widened(window: Window, rows: np.ndarray, columns: np.ndarray) -> Window:
    """Return the window with each side moved out that the region touches, since it may go on beyond."""
    left, top, width, height = window
    if columns.min() == window.left:
        left -= window.width
        width += window.width
    if columns.max() == window.right - 1:
        width += window.width
    if rows.min() == window.top:
        top -= window.height
        height += window.height
    if rows.max() == window.bottom - 1:
        height += window.height
    return Window(left, top, width, height)


def _find_similar(source: Source, window: Window, spectrum: np.ndarray, max_distance: float) -> np.ndarray:
    """Return which pixels of a window are valid and near the spectrum, as (rows, columns)."""
    needed_bytes = BYTES_PER_PIXEL * window.size * source.resources.blocks.workers
    if needed_bytes > max(source.resources.memory, STRIP_VALUES):
        raise MethodError(f"a region in {source.name} reaches too far for `memory`; raise it, or lower `max_size`")

    is_similar = np.empty((window.height, window.width), bool)
    values_in_a_row = window.width * len(spectrum)
    for strip in window.strips(STRIP_VALUES // values_in_a_row):
        block = source.read(strip)
        is_near = _distances(block.pixels, spectrum, source.gains) <= max_distance
        is_similar[strip.slices_in(window)] = (block.valid & is_near).reshape(strip.height, strip.width)
    return is_similar


def _distances(pixels: np.ndarray, spectrum: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return each pixel's Euclidean distance from the spectrum, in physical units."""
    with np.errstate(over="ignore", invalid="ignore"):  # Nodata may hold anything.
        offsets = (pixels - spectrum[:, None]) * gains[:, None]
        return np.sqrt((offsets * offsets).sum(axis=0))
