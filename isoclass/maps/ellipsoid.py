"""Measure places and pixels on the WGS 84 ellipsoid."""

import numpy as np

from isoclass.io.crs import reproject
from isoclass.io.raster.grid import Grid, apply

WGS84_RADIUS = 6378137.0
WGS84_ECCENTRICITY_SQUARED = 0.00669437999014
HECTARE = 10_000.0  # square metres
SLOPE_STEP = 0.2  # of a pixel, each way, over which the change of ground position is measured


def on_ellipsoid(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the Earth-centred x, y and z of places in a grid, in metres, on the last axis. Off the Earth, NaN."""
    xs, ys = apply(grid.affine, columns, rows)
    longitude, latitude = np.radians(reproject(xs, ys, grid.crs, "EPSG:4326"))
    curvature_radius = WGS84_RADIUS / np.sqrt(1 - WGS84_ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    from_axis = curvature_radius * np.cos(latitude)
    x = from_axis * np.cos(longitude)
    y = from_axis * np.sin(longitude)
    z = curvature_radius * (1 - WGS84_ECCENTRICITY_SQUARED) * np.sin(latitude)
    return np.stack([x, y, z], axis=-1)


def on_equal_area_map(degrees: np.ndarray) -> np.ndarray:
    """Return rows of longitude and latitude as metres in the ellipsoid's cylindrical equal-area projection."""
    longitudes, latitudes = np.radians(degrees.T)
    eccentricity = np.sqrt(WGS84_ECCENTRICITY_SQUARED)
    sines = np.sin(latitudes)
    heights = sines / (1 - (eccentricity * sines) ** 2) + np.arctanh(eccentricity * sines) / eccentricity
    heights *= (1 - WGS84_ECCENTRICITY_SQUARED) / 2
    return WGS84_RADIUS * np.column_stack([longitudes, heights])


def hectares_at(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the hectares of a pixel at each place, from how fast the ground position changes there."""
    across = on_ellipsoid(grid, columns + SLOPE_STEP, rows) - on_ellipsoid(grid, columns - SLOPE_STEP, rows)
    down = on_ellipsoid(grid, columns, rows + SLOPE_STEP) - on_ellipsoid(grid, columns, rows - SLOPE_STEP)
    return _parallelogram_area(across, down) / (2 * SLOPE_STEP) ** 2 / HECTARE


def hectares_within_corners(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the hectares of whole pixels. One with a corner off the Earth goes by a smaller square at its centre."""
    hectares = np.full(len(rows), np.nan)
    for half_side in (0.5, 0.25, 0.01):
        unknown = np.flatnonzero(np.isnan(hectares))
        left = columns[unknown] + 0.5 - half_side
        right = columns[unknown] + 0.5 + half_side
        top = rows[unknown] + 0.5 - half_side
        bottom = rows[unknown] + 0.5 + half_side
        diagonal = on_ellipsoid(grid, right, bottom) - on_ellipsoid(grid, left, top)
        other_diagonal = on_ellipsoid(grid, left, bottom) - on_ellipsoid(grid, right, top)
        square_metres = _parallelogram_area(diagonal, other_diagonal) / 2
        hectares[unknown] = square_metres / (2 * half_side) ** 2 / HECTARE
    return hectares


def _parallelogram_area(side: np.ndarray, other_side: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.cross(side, other_side), axis=-1)
