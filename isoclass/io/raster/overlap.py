"""The grid on which several rasters are read together: the finest, where they all overlap."""

from dataclasses import replace

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.grid import Grid, centres_within, envelope
from isoclass.io.raster.window import Bounds


def common_grid(grids: dict[str, Grid]) -> Grid:
    """Return the finest of the named grids, cut to the pixels whose centres every grid covers."""
    if any(grid.transform is None for grid in grids.values()):
        return _grid_of_one_size(grids)
    first = next(iter(grids.values()))
    finest_name = min(grids, key=lambda name: np.float32(grids[name].pixel_area_on(first)))  # Rounding lets equals tie.
    finest = grids[finest_name]
    if not finest.crs:
        declared = (grid.crs for grid in grids.values() if grid.crs)
        finest = replace(finest, crs=next(declared, None))

    window = finest.window
    for name, grid in grids.items():
        inside = window.clipped(centres_within(_covered_bounds(finest, grid)))
        if inside is None:
            raise FileError(
                f"{name} does not overlap the other inputs: it covers {grid.describe()}, and {finest_name} covers "
                f"{finest.describe()}; "
                "check the files, or mosaic scenes with `composite=median`, or classify them apart with `each`"
            )
        window = inside
    return finest.crop(window)


def _covered_bounds(grid: Grid, layer: Grid) -> Bounds:
    """Return bounds in a grid's pixels that hold all that a layer covers of it."""
    if grid.shares_crs(layer.crs):
        return envelope(*grid.to_pixels(*layer.ground_corners()))
    # Only the part of the layer around the grid is projected, since a projection garbles far places.
    near = layer.window_of(grid, margin=1)
    if not near.size:
        return 0, 0, 0, 0
    return grid.bounds_of(layer.crop(near)) or grid.window.bounds


def _grid_of_one_size(grids: dict[str, Grid]) -> Grid:
    """Return the grid for inputs that must match pixel for pixel, since one of them has no transform.

    It is the first that is georeferenced, or else the first of all. Grids of different sizes are refused.
    """
    first_name = next(iter(grids))
    first = grids[first_name]
    for name, grid in grids.items():
        if grid.window != first.window:
            raise FileError(
                f"{name} ({grid.describe()}) and {first_name} ({first.describe()}) differ in size and cannot "
                "be aligned; georeference both"
            )
    for grid in grids.values():
        if grid.is_georeferenced:
            return grid
    return first
