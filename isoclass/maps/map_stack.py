"""Class maps on one grid, as a source with a band of ids for each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import OUTPUT_TILE, plan_blocks
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_pairs
from isoclass.limits import ID_COUNT, NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.maps.pixel_area import Areas, PixelArea

HECTARE_BYTES = 8  # for each pixel's area, while a block is counted


class MapStack(Source):
    """Maps as the bands of one source. Every pixel is valid: where a map has nodata or does not reach, it gives 255."""

    def __init__(self, maps: Sequence[ClassMap], grid: Grid) -> None:
        self.maps = [class_map.counted() for class_map in maps]
        self.name = " with ".join(class_map.path for class_map in maps)
        self.resources = maps[0].resources
        self.grid = grid
        self.full_grid = grid
        self.extent = grid.window
        self.whole = grid.window
        self.dtype = np.dtype(np.uint8)
        self.bands = (BandInfo(),) * len(maps)
        self.pixel_area = PixelArea(grid)
        self._placements = [Placement(class_map.path, class_map.grid, grid) for class_map in maps]

    def windows(self, extra_bytes: int = 0, halo: int = 0) -> list[Window]:
        """Return blocks that suit the tiles of the output."""
        tile_shape = (OUTPUT_TILE, OUTPUT_TILE)
        pixel_bytes = len(self.maps)
        return plan_blocks(self.extent, tile_shape, (0, 0), pixel_bytes, self.resources, HECTARE_BYTES + extra_bytes)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """Return each map's ids in a window, or at the positions `at` in it."""
        ids = np.empty((len(self.maps), window.height, window.width), np.uint8)
        for band, class_map, placement in zip(ids, self.maps, self._placements):
            lookup = placement.lookup(window)
            stored = class_map.ids(lookup.source, keep)
            lookup.place(stored[np.newaxis], band[np.newaxis])
            if lookup.covered is not None:
                band[~lookup.covered] = NODATA
        pixels = ids.reshape(len(ids), -1)
        if at is not None:
            pixels = pixels[:, at]
        return Block(pixels, np.ones(pixels.shape[1], bool))

    def returned(
        self, values: np.ndarray, attributes: Mapping[str, Any], layer_names: Sequence[str] | None = None
    ) -> Any:
        """Return a result as a DataArray if the grid is a part of a map that is one, and otherwise as it is."""
        for class_map, placement in zip(self.maps, self._placements):
            if class_map.coordinates is None or placement.shift is None:
                continue
            in_map = self.extent.moved(*placement.shift)
            if class_map.grid.window.contains(in_map):
                part = in_map.moved(class_map.part.left, class_map.part.top)
                return class_map.coordinates.data_array(values, part, attributes, layer_names)
        return values

    def count(self) -> Areas:
        """Return the pixels and hectares of each pair of ids in two maps, as (first, second)."""
        sums = np.zeros((ID_COUNT, ID_COUNT, 2))
        for block_sums in self.map(MapStack._count_block, "Comparing"):
            sums += block_sums
        pixels, hectares = np.moveaxis(sums, -1, 0)
        return self.pixel_area.total(Areas(pixels, hectares))

    def _count_block(self, window: Window) -> np.ndarray:
        first, second = self.read(window, keep=True).pixels
        return count_pairs(first, second, self.pixel_area.of_pixels(window))
