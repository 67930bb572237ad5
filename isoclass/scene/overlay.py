"""A one-band raster or a vector file laid over an image: what masks and sites have in common."""

import os
from typing import TYPE_CHECKING

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.dataset import NotARaster, Raster, local_file
from isoclass.io.raster.grid import Grid, Window
from isoclass.io.request import SitesRequest
from isoclass.scene.bands import read_bands
from isoclass.scene.stack import Stack, stored_nodata

if TYPE_CHECKING:
    from isoclass.io.vector.layers import Layer

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class Overlay:
    """A one-band raster, read onto `grid`; by default its own."""

    def __init__(self, raster: Raster, grid: Grid | None = None) -> None:
        bands = read_bands(raster)
        if len(bands) != 1:
            raise FileError(f"{raster.path} has {len(bands)} bands, where one is needed; check the order of the files")
        self.raster, self.band = raster, bands[0]
        self.grid = grid or self.band.source.grid
        self._stack = Stack(bands, self.grid, (0, 0))
        self._nodata = stored_nodata(self.band.nodata, self.band.dtype)
        self.placement = self._stack.placements[self.band.source]
        if not self.placement.shift and not self.placement.overlaps():
            raise FileError(
                f"{raster.path} does not overlap the image: it covers {self.band.source.grid.describe()}, "
                f"and the image {self.grid.describe()}; check the files"
            )

    def read(self, window: Window, skip: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values, and where they are data other than `skip`."""
        raw = self._stack.read(window)
        (values,), unmasked = raw.pixels(), raw.unmasked
        absent = {value for value in (skip, self._nodata) if value is not None}
        present = values != absent.pop() if absent else np.ones(len(values), bool)
        if absent:
            present &= values != absent.pop()
        if values.dtype.kind == "f":
            present &= np.isfinite(values)
        return values, present if unmasked is None else present & unmasked


def open_overlay(request: SitesRequest, grid: Grid) -> "Overlay | list[Layer]":
    """GDAL decides whether the file is a raster."""
    if request.path.lower().endswith(TABLE_SUFFIXES):
        from isoclass.io.vector.layers import read_points_table

        return read_points_table(request.path, request.crs)
    try:
        return Overlay(Raster(request.path), grid)
    except NotARaster:
        if not os.path.exists(local_file(request.path)) and "://" not in request.path:
            raise
    from isoclass.io.vector.layers import read_layers

    return read_layers(request.path, request.layer, request.crs)
