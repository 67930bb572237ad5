"""Polygons and points in an image's pixel coordinates, burnt a block at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.features import rasterize

from isoclass.errors import FileError
from isoclass.io.raster.grid import Grid, describe_extent, envelope
from isoclass.io.raster.window import Window
from isoclass.io.vector.layers import Layer
from isoclass.runtime import journal

POINT, POLYGON, FIRST_MULTIPART = 0, 3, 4  # shapely's type ids


class Shapes:
    """`codes` holds a number from 1 for each feature of each layer; 0 leaves the feature out."""

    def __init__(self, path: str, layers: Sequence[Layer], codes: np.ndarray, grid: Grid) -> None:
        placed = np.concatenate([_in_pixels(layer, grid) for layer in layers])
        if not _any_inside(placed, grid):
            placed = _placed_otherwise(path, layers, grid, placed)
        parts, features = _simple_parts(placed)
        if turn := grid.turn:  # the image may count longitude past 180 degrees
            copies = [shapely.transform(parts, partial(np.add, [shift, 0])) for shift in (0, turn, -turn)]
            parts, features = np.concatenate(copies), np.tile(features, 3)
        kinds = shapely.get_type_id(parts)
        is_area_or_point = (kinds == POINT) | (kinds == POLYGON)
        if not is_area_or_point.any():
            raise FileError(f"{path} has no readable polygons or points; check its coordinates, and buffer any lines")
        if unusable := len(placed) - len(np.unique(features[is_area_or_point])):
            journal.warn(f"{path}: {unusable} features have no polygon or point, and are left out")

        left, top, right, bottom = shapely.bounds(parts).T
        meets = is_area_or_point & (right >= 0) & (left < grid.width) & (bottom >= 0) & (top < grid.height)
        if not meets.any():
            layer = next(layer for layer in layers if not shapely.is_empty(layer.geometries).all())
            extent = describe_extent(shapely.total_bounds(layer.geometries), layer.crs)
            raise FileError(
                f"{path} does not overlap the image: it covers {extent}, and the image {grid.describe()}; "
                "check the files, or give the right CRS with `sites_crs`"
            )
        self.outside = len(np.unique(features[is_area_or_point])) - len(np.unique(features[meets]))
        meets &= codes[features] > 0
        self.polygons, self.polygon_codes = (
            parts[meets & (kinds == POLYGON)],
            codes[features[meets & (kinds == POLYGON)]],
        )
        self._bounds = shapely.bounds(self.polygons)
        self.points = np.floor(shapely.get_coordinates(parts[meets & (kinds == POINT)])).astype(np.int64)
        self.point_codes = codes[features[meets & (kinds == POINT)]]

    def points_in(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Positions in the window, and codes."""
        columns, rows = (self.points - window[:2]).T
        inside = (columns >= 0) & (columns < window.width) & (rows >= 0) & (rows < window.height)
        return rows[inside] * window.width + columns[inside], self.point_codes[inside]

    def burn(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        """The highest code over each pixel's centre, and where two codes meet. None if no polygon is near."""
        left, top, right, bottom = self._bounds.T
        near = (right > window.left) & (left < window.columns.stop) & (bottom > window.top) & (top < window.rows.stop)
        if not near.any():
            return None
        order = np.flatnonzero(near)[np.argsort(self.polygon_codes[near], kind="stable")]
        shapes = [(self.polygons[index].__geo_interface__, int(self.polygon_codes[index])) for index in order]
        box = window.clipped(envelope(self._bounds[near][:, ::2], self._bounds[near][:, 1::2])) or window
        highest, mixed = (
            np.zeros((window.height, window.width), np.uint8),
            np.zeros((window.height, window.width), bool),
        )
        inner = highest[box.slices_in(window)] = _rasterize(shapes, box)
        if shapes[0][1] != shapes[-1][1]:
            mixed[box.slices_in(window)] = inner != _rasterize(shapes[::-1], box)
        return highest.ravel(), mixed.ravel()


def _rasterize(shapes: list[tuple[dict, int]], box: Window) -> np.ndarray:
    return rasterize(shapes, (box.height, box.width), transform=Affine.translation(box.left, box.top), dtype="uint8")


def _in_pixels(layer: Layer, grid: Grid) -> np.ndarray:
    """Features that the image's CRS cannot show move far outside the image."""
    geometries = layer.geometries.copy()
    coordinates, owners = shapely.get_coordinates(geometries, return_index=True)
    if not len(coordinates):
        return geometries
    pixels = np.column_stack(grid.to_pixels(coordinates[:, 0], coordinates[:, 1], layer.crs))
    if layer.crs and layer.crs.is_projected:  # reprojection tears a polygon that crosses 180 degrees
        pixels[:, 0] = grid.wrapped(pixels[:, 0])
    pixels[np.isin(owners, owners[~(np.abs(pixels) < 1e9).all(1)])] = -1e9
    return shapely.set_coordinates(geometries, pixels)


def _any_inside(geometries: np.ndarray, grid: Grid) -> bool:
    left, top, right, bottom = shapely.bounds(geometries).T
    return bool(((right >= 0) & (left < grid.width) & (bottom >= 0) & (top < grid.height)).any())


def _placed_otherwise(path: str, layers: Sequence[Layer], grid: Grid, placed: np.ndarray) -> np.ndarray:
    """Features that miss the image may be in undeclared degrees, or have their coordinates the wrong way round."""

    def in_pixels(layers: Iterable[Layer]) -> np.ndarray:
        return np.concatenate([_in_pixels(layer, grid) for layer in layers])

    readings = [layers]
    extent = np.abs([shapely.total_bounds(layer.geometries) for layer in layers])
    if grid.crs and grid.crs.is_projected and not any(layer.crs for layer in layers) and (extent <= 360).all():
        readings.append([replace(layer, crs=CRS.from_epsg(4326)) for layer in layers])
        if _any_inside(in_degrees := in_pixels(readings[1]), grid):
            journal.note(f"{path} gives no CRS, and meets the image only as longitude and latitude")
            return in_degrees
    for reading in readings:
        swapped = (replace(each, geometries=shapely.transform(each.geometries, np.fliplr)) for each in reading)
        if _any_inside(in_pixels(swapped), grid):
            raise FileError(
                f"{path} meets the image only with its two coordinates swapped; x is the longitude or easting, "
                "and y the latitude or northing, so exchange the columns or their titles"
            )
    return placed


def _simple_parts(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Collections opened up, and the feature that each part came from."""
    parts, features = shapely.get_parts(geometries, return_index=True)
    while (shapely.get_type_id(parts) >= FIRST_MULTIPART).any():
        parts, owners = shapely.get_parts(parts, return_index=True)
        features = features[owners]
    whole = shapely.get_num_coordinates(parts) >= np.where(shapely.get_type_id(parts) == POLYGON, 4, 1)
    return parts[whole], features[whole]
