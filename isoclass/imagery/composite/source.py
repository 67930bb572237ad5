"""The source whose pixels are quantiles of many scenes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block, Sightings
from isoclass.imagery.composite.cells import Cells, Strip, Work
from isoclass.imagery.composite.merging import COUNT_TYPE
from isoclass.imagery.source import Source, in_true_values
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.runtime.parallel import Resources


class Composite(Source):
    """Many scenes as one image. A pixel is valid if any scene has it clear."""

    def __init__(
        self,
        name: str,
        bands: Sequence[BandInfo],
        work: Work,
        resources: Resources,
        stores: tuple[TileStore, TileStore],
        readers: int,
    ) -> None:
        """Prepare to do the `work` with so many threads as `readers`.

        Of the `stores`, the first holds pieces and cells, and the second the tiles of the scenes' files.
        """
        super().__init__(work.target.grid, bands, work.target.dtype, name)
        self.bands = tuple(bands)
        self.resources = resources
        self.tiling = work.cell_grid.tiling
        self._work = work
        self._store, self._scene_store = stores
        self._cells = Cells(work, self._store, readers)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the cells, since a worker makes its own."""
        return self.__dict__ | {"_cells": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._cells = Cells(self._work, self._store, threads=1)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """Return a window of the composite with what was seen in it, or only its pixels at the positions `at`."""
        if at is not None:
            return self._pick(window, at, keep)
        pixels = np.empty((len(self.bands), window.height, window.width), self.dtype)
        counts = np.empty((1, window.height, window.width), COUNT_TYPE)
        sightings = Sightings.none(self._work.plan.scene_count)
        for cell in self._work.cell_grid.under(window):
            for strip in self._strips(cell, window, keep):
                part = strip.window.intersection(window)
                rows, columns = part.slices_in(strip.window)
                pixels[:, *part.slices_in(window)] = strip.pixels.rows(rows)[:, :, columns]
                counts[:, *part.slices_in(window)] = strip.counts.rows(rows)[:, :, columns]
                if strip.first_counted and window.contains(strip.first_counted):
                    sightings += strip.sightings
        flat_counts = counts.ravel()
        return Block(pixels.reshape(len(pixels), -1), flat_counts > 0, counts=flat_counts, sightings=sightings)

    def _pick(self, window: Window, at: np.ndarray, keep: bool) -> Block:
        """Return some pixels of a window. Cells that hold none of them are not made."""
        rows, columns = np.divmod(at, window.width)
        rows += window.top
        columns += window.left
        pixels = np.empty((len(self.bands), len(at)), self.dtype)
        valid = np.empty(len(at), bool)
        for cell in self._work.cell_grid.under(window):
            in_cell = np.flatnonzero(cell.holds(rows, columns))
            if not len(in_cell):
                continue
            for strip in self._strips(cell, window, keep):
                inside = in_cell[strip.window.holds(rows[in_cell], columns[in_cell])]
                if not len(inside):
                    continue
                own_rows = rows[inside] - strip.window.top
                own_columns = columns[inside] - strip.window.left
                needed = slice(0, int(own_rows.max()) + 1)
                pixels[:, inside] = strip.pixels.rows(needed)[:, own_rows, own_columns]
                valid[inside] = strip.counts.rows(needed)[0, own_rows, own_columns] > 0
        return Block(pixels, valid)

    def _strips(self, cell: Window, window: Window, keep: bool) -> list[Strip]:
        """Return the strips of a cell that meet a window."""
        strips = self._cells.strips(cell, window, keep)
        return [strip for strip in strips if strip.window.intersection(window).size]

    @property
    def physical_bands(self) -> tuple[BandInfo, ...]:
        """Its bands in physical units, which are true values where their quantity is known, as for products."""
        return tuple(_physical(band) for band in self.bands)

    def how_to_scale(self) -> str:
        """Return the advice for a method that needs BYTE data."""
        return "first run isoclass scale on the same scenes, with the same options"

    def files(self) -> set[str]:
        """Return the files of all the scenes, and of their masks."""
        files = set(self._work.listed_files)
        for source in self._opened():
            files |= source.files()
        return files

    def close(self) -> None:
        """Let go of the cells, and close the scenes."""
        self._cells.close()
        self._scene_store.close()
        for source in self._opened():
            source.close()

    def _opened(self) -> list[Source]:
        return [member.source for member in self._work.members if member.source]


def _physical(band: BandInfo) -> BandInfo:
    if band.units and band.units.quantity:
        return in_true_values(band)
    return band
