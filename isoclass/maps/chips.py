"""Read small pieces of an image around some pixels of a map, and nothing else of it."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeVar

import numpy as np
from affine import Affine

from isoclass.blocks import Block
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid, apply, compose
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.window import Window
from isoclass.maps.class_map import ClassMap
from isoclass.records import record

R = TypeVar("R")

LONGEST_CELL = 512  # pixels a side. The chips in one cell are read together, so that their overlaps are read once.
MOST_CELL_BYTES = 8 << 20
MOST_CHIPS_TOGETHER = 256


@record
class Chip:
    """Some evenly spaced rows and columns of an image. They may reach beyond it."""

    rows: range
    columns: range

    @classmethod
    def of_pixel(cls, column: float, row: float) -> "Chip":
        """Return the chip of the one pixel in which a place lies. A place that is not finite lies off the image."""
        if not (math.isfinite(column) and math.isfinite(row)):
            return cls(range(-1, 0), range(-1, 0))
        top = math.floor(row)
        left = math.floor(column)
        return cls(range(top, top + 1), range(left, left + 1))

    @property
    def window(self) -> Window:
        """The window from its first pixel to its last."""
        width = self.columns[-1] + 1 - self.columns[0]
        height = self.rows[-1] + 1 - self.rows[0]
        return Window(self.columns[0], self.rows[0], width, height)


def grid_under_map(image: Source, class_map: ClassMap) -> Grid:
    """Return the image's grid. If either has no map grid, the image lies pixel for pixel on the whole map."""
    if image.grid.transform is not None and class_map.full_grid.transform is not None:
        return image.grid
    Placement(image.name, image.grid, class_map.full_grid)  # It refuses an image of another size.
    to_corner = Affine.translation(-class_map.part.left, -class_map.part.top)
    return Grid(image.grid.width, image.grid.height, compose(class_map.grid.affine, to_corner))


def places_in_image(image: Source, class_map: ClassMap, places: np.ndarray) -> np.ndarray:
    """Return where some places of the map lie in the image. Both are fractional columns and rows, as (places, 2)."""
    grid = grid_under_map(image, class_map)
    xs, ys = apply(class_map.grid.affine, *places.T)
    columns, rows = grid.to_pixels(xs, ys, class_map.grid.crs)
    return np.column_stack([grid.wrapped(columns), rows])


def read_chips(
    image: Source, chip_sets: Sequence[Sequence[Chip]], use: Callable[[list[Block]], R], title: str
) -> list[R]:
    """Return what `use` makes of each set of chips, which lie close together. It gets their pixels, and must pickle.

    Pixels beyond the image are not valid.
    """
    groups = _groups_of_neighbours(image, [chips[0] for chips in chip_sets])
    items = [[chip_sets[index] for index in group] for group in groups]
    by_index: dict[int, R] = {}
    for results, group in zip(image.map(partial(_use_group, use), title, items), groups):
        by_index.update(zip(group, results))
    return [by_index[index] for index in range(len(chip_sets))]


def _groups_of_neighbours(image: Source, chips: Sequence[Chip]) -> list[list[int]]:
    """Return the indices of the chips in groups that begin in one cell, with the cells in scan order."""
    pixel_bytes = len(image.bands) * image.dtype.itemsize
    side = min(LONGEST_CELL, math.isqrt(MOST_CELL_BYTES // pixel_bytes))
    by_cell: dict[tuple[int, int], list[int]] = {}
    for index, chip in enumerate(chips):
        cell = (chip.rows[0] // side, chip.columns[0] // side)
        by_cell.setdefault(cell, []).append(index)
    groups = []
    for _, indices in sorted(by_cell.items()):
        for start in range(0, len(indices), MOST_CHIPS_TOGETHER):
            groups.append(indices[start : start + MOST_CHIPS_TOGETHER])
    return groups


def _use_group(use: Callable[[list[Block]], R], image: Source, chip_sets: Sequence[Sequence[Chip]]) -> list[R]:
    pixels = _GroupPixels(image, [chip for chips in chip_sets for chip in chips])
    return [use([pixels.of(chip) for chip in chips]) for chips in chip_sets]


class _GroupPixels:
    """The pixels of some chips that lie close together, each of which is read once."""

    def __init__(self, image: Source, chips: Sequence[Chip]) -> None:
        around_all = reduce(Window.union, [chip.window for chip in chips])
        self._window = around_all.intersection(image.extent)
        self._band_count = len(image.bands)
        self._dtype = image.dtype
        self._block = None
        is_wanted = np.zeros(self._window.size, bool)
        for chip in chips:
            _, positions = self._positions_of(chip)
            is_wanted[positions] = True
        self._read_positions = np.flatnonzero(is_wanted)
        if len(self._read_positions):
            self._block = image.read(self._window, self._read_positions, keep=True)

    def of(self, chip: Chip) -> Block:
        """Return the pixels of one of the chips, in scan order."""
        is_inside, positions = self._positions_of(chip)
        pixels = np.zeros((self._band_count, len(is_inside)), self._dtype)
        valid = np.zeros(len(is_inside), bool)
        if self._block:
            indices = np.searchsorted(self._read_positions, positions)
            pixels[:, is_inside] = self._block.pixels.take(indices, axis=1)
            valid[is_inside] = self._block.valid[indices]
        return Block(pixels, valid, width=len(chip.columns))

    def _positions_of(self, chip: Chip) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each pixel of a chip lies on the image, and the positions in the window of those that do."""
        window = self._window
        rows = np.array(chip.rows)[:, None] - window.top
        columns = np.array(chip.columns) - window.left
        is_inside = (rows >= 0) & (rows < window.height) & (columns >= 0) & (columns < window.width)
        positions = rows * window.width + columns
        return is_inside.ravel(), positions[is_inside]
