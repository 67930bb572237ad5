"""Count a map's classes in zones, which may overlap each other and reach beyond the map."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_in_spans
from isoclass.kernels.relabel import translate
from isoclass.legend.labels import Label
from isoclass.limits import ID_COUNT
from isoclass.maps.class_map import ClassMap
from isoclass.maps.pixel_area import Areas, PixelArea
from isoclass.records import record

SPANS_IN_A_STRIP = 1 << 17  # Each takes some 100 bytes while it is counted.


@record
class ZonesOnGrid:
    """Where the zones lie on a map's grid. A span is a run of one zone's pixels, in a strip's scan order."""

    spans: Callable[[Window], np.ndarray]  # gives rows of zone, start and stop
    spans_in_a_row: int  # at the most, roughly
    # The whole size of each zone that reaches beyond the grid, else 0: in hectares, or without those in pixels.
    whole_sizes: np.ndarray


class Zones(ABC):
    """Polygons, or the values of a raster. They are placed once on each grid, however many maps share it."""

    field: str | None = None  # the one that gave the names
    held_bytes = 0  # the memory that their outlines take

    def __init__(self, names: list[Label]) -> None:
        self.names = names
        self._placed: list[tuple[Grid, ZonesOnGrid]] = []

    @abstractmethod
    def _place(self, grid: Grid, pixel_area: PixelArea) -> ZonesOnGrid:
        """Find where the zones lie on a grid."""

    def files(self) -> set[str]:
        """Return the files that the zones are read from."""
        return set()

    def count(self, class_map: ClassMap, ids: Sequence[int]) -> Areas:
        """Return a table with a row for each zone, a column for each id, and a last one for what is off the map.

        `ids` must hold all that the map has.
        """
        placed = self._on_grid_of(class_map)
        columns_by_id = np.zeros(ID_COUNT, np.uint8)
        columns_by_id[list(ids)] = range(len(ids))
        most_rows = SPANS_IN_A_STRIP // max(placed.spans_in_a_row, 1)
        strips = []
        for strip in class_map.strips():
            strips += strip.strips(most_rows)

        sums = np.zeros((len(self.names), len(ids), 2))  # The last axis holds pixels and hectares.
        for zones, strip_sums in class_map.map(partial(_count_strip, placed, columns_by_id), "Counting", strips):
            sums[zones] += strip_sums
        pixels, hectares = np.moveaxis(sums, -1, 0)
        on_map = class_map.pixel_area.total(Areas(pixels, hectares))
        off_map = _off_the_map(placed.whole_sizes, on_map, class_map.areas)
        return Areas(
            np.column_stack([on_map.pixels, off_map.pixels.astype(np.int64)]),
            np.column_stack([on_map.hectares, off_map.hectares]),
        )

    def _on_grid_of(self, class_map: ClassMap) -> ZonesOnGrid:
        for grid, placed in self._placed:
            if grid == class_map.grid:
                return placed
        placed = self._place(class_map.grid, class_map.pixel_area)
        self._placed.append((class_map.grid, placed))
        return placed


def _count_strip(
    placed: ZonesOnGrid, columns_by_id: np.ndarray, class_map: ClassMap, strip: Window
) -> tuple[np.ndarray, np.ndarray]:
    """Return the zones in a strip, and their sums as (zones, columns, pixels and hectares)."""
    spans = placed.spans(strip)
    column_count = int(columns_by_id.max()) + 1
    if not len(spans):
        return np.empty(0, int), np.empty((0, column_count, 2))

    # The zones that are present are numbered from 0, so that the result has no row for the others.
    zones = spans[:, 0]
    is_present = np.bincount(zones) > 0
    new_numbers = np.cumsum(is_present) - 1
    spans[:, 0] = new_numbers[zones]

    columns = translate(class_map.ids(strip).ravel(), columns_by_id)
    sums = count_in_spans(columns, spans, class_map.pixel_area.of_pixels(strip), column_count)
    return np.flatnonzero(is_present), sums


def _off_the_map(whole_sizes: np.ndarray, on_map: Areas, whole_map: Areas) -> Areas:
    """Return the pixels and hectares that each zone lacks of its whole size.

    There are no pixels off the map, so they are reckoned from the hectares, at the mean size of the zone's pixels.
    """
    pixels = on_map.pixels.sum(axis=1)
    hectares = on_map.hectares.sum(axis=1)
    map_has_hectares = whole_map.hectares.sum() > 0
    if not map_has_hectares:
        off_pixels = np.rint(np.maximum(whole_sizes - pixels, 0))
        return Areas(off_pixels, np.full(len(pixels), np.nan))

    # A zone that lies wholly off the map takes the mean size of all the map's pixels.
    pixel_hectares = np.full(len(pixels), whole_map.hectares.sum() / whole_map.pixels.sum())
    np.divide(hectares, pixels, out=pixel_hectares, where=hectares > 0)
    off_hectares = np.maximum(whole_sizes - hectares, 0)
    off_pixels = np.rint(off_hectares / pixel_hectares)
    # Beside pixels on the map, less than half a pixel is rounding.
    off_hectares[(off_pixels == 0) & (pixels > 0)] = 0
    return Areas(off_pixels, off_hectares)
