"""Polygons and points in an image's pixel coordinates, burnt a block at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rasterio.crs import CRS

from isoclass.errors import FileError
from isoclass.io.raster.grid import Grid, describe_extent, envelope
from isoclass.io.raster.window import Bounds, Window
from isoclass.io.vector.geometries import coordinates, moved_to, total_bounds
from isoclass.io.vector.layers import Layer
from isoclass.io.vector.on_image import OnImage, place_layers
from isoclass.io.vector.rasteriser import VALUE, Rasteriser
from isoclass.io.vector.rings import X, Y
from isoclass.kernels.spans import paint_spans
from isoclass.runtime import journal

SWAP_ADVICE = "x is the longitude or easting, and y the latitude or northing"


class Shapes:
    """The features of some layers that meet an image, counted from 0 through all the layers.

    `codes` holds a number from 1 for each feature, or 0 to leave it out. With `may_miss`, it is no error if features
    whose CRS is known all lie off the image.
    """

    def __init__(
        self, path: str, layers: Sequence[Layer], codes: np.ndarray, grid: Grid, may_miss: bool = False
    ) -> None:
        found = _place_and_check(path, layers, grid, may_miss)
        self.codes = codes
        self.outside = found.usable_count - found.feature_count  # the number of features that miss the image

        self._polygon_codes = codes[found.polygon_features]
        self._all_polygon_features = found.polygon_features
        is_used = self._polygon_codes > 0
        self.polygons = np.flatnonzero(is_used)  # among those that meet the image
        self.polygon_features = found.polygon_features[is_used]
        is_ring_used = is_used[found.rings.polygons]
        self._rings = found.rings.chosen(is_ring_used)
        self._rasteriser = Rasteriser(self._rings)

        # The points are sorted by row, and their rows lie together in memory, so that a window's are quick to find.
        used = np.flatnonzero(codes[found.point_features])
        by_row = used[np.argsort(found.points[used, Y], kind="stable")]
        self.points = np.asfortranarray(found.points[by_row])
        self.point_features = found.point_features[by_row]

    @property
    def polygon_bounds(self) -> Bounds:
        """The bounds of the polygons, in pixel coordinates. There must be one."""
        vertices = self._rings.vertices
        return envelope(vertices[:, X], vertices[:, Y])

    def points_in(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the window's points in its scan order, and their features."""
        start, stop = np.searchsorted(self.points[:, Y], [window.top, window.bottom])
        columns = self.points[start:stop, X] - window.left
        rows = self.points[start:stop, Y] - window.top
        features = self.point_features[start:stop]
        is_inside = (columns >= 0) & (columns < window.width)
        positions = rows[is_inside] * window.width + columns[is_inside]
        return positions, features[is_inside]

    def burn_features(self, window: Window) -> np.ndarray:
        """Return the feature over each pixel's centre, the last where they overlap. It is -1 elsewhere."""
        features = np.full(window.size, -1, np.int32)
        spans = self._rasteriser.spans(window, self._all_polygon_features)
        if len(spans):
            paint_spans(features, spans)
        return features

    def burn(self, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the highest code of the polygons over each pixel's centre, and whether different codes overlap there.

        Return None if no polygon covers a pixel of the window.
        """
        spans = self._rasteriser.spans(window, self._polygon_codes)
        if not len(spans):
            return None
        spans = spans[np.argsort(spans[:, VALUE], kind="stable")]
        highest = np.zeros(window.size, np.uint8)
        paint_spans(highest, spans)
        has_one_code = spans[0, VALUE] == spans[-1, VALUE]
        if has_one_code:
            return highest, np.zeros(window.size, bool)
        lowest = np.zeros(window.size, np.uint8)
        paint_spans(lowest, spans[::-1])
        return highest, highest != lowest


def _place_and_check(path: str, layers: Sequence[Layer], grid: Grid, may_miss: bool) -> OnImage:
    """Place the layers on the grid, warn of the features that are lost, and refuse them if all are."""
    found = place_layers(layers, grid)
    if not found.usable_count:
        raise FileError(f"{path} has no readable polygons or points; check its coordinates, and buffer any lines")
    if not found.feature_count:
        found = _placed_otherwise(path, layers, grid) or found
    unusable_count = sum(len(layer.geometries) for layer in layers) - found.usable_count
    if unusable_count:
        journal.warn(f"{path}: {unusable_count} features have no polygon or point, and are left out")
    may_lie_outside = may_miss and all(layer.crs for layer in layers)
    if not found.feature_count and not may_lie_outside:
        raise _no_overlap(path, layers, grid)
    if found.swapped_count:
        journal.warn(
            f"{path}: {found.swapped_count} of its points miss the image and are left out, but would meet it with "
            f"their two coordinates swapped; {SWAP_ADVICE}, so exchange them in those rows"
        )
    return found


def _no_overlap(path: str, layers: Sequence[Layer], grid: Grid) -> FileError:
    layer = next(layer for layer in layers if len(coordinates(layer.geometries)))
    extent = describe_extent(total_bounds(layer.geometries).tolist(), layer.crs)
    return FileError(
        f"{path} does not overlap the image: it covers {extent}, and the image {grid.describe()}; "
        "check the files, or give the right CRS with `sites_crs`"
    )


def _placed_otherwise(path: str, layers: Sequence[Layer], grid: Grid) -> OnImage | None:
    """Place layers that miss the image once more, as longitude and latitude, if they declare no CRS and could be.

    If they still miss it, return None, or raise FileError if they would meet it with x and y swapped.
    """
    readings = [layers]
    if grid.crs and grid.crs.is_projected and _may_be_undeclared_degrees(layers):
        in_degrees = [replace(layer, crs=CRS.from_epsg(4326)) for layer in layers]
        found = place_layers(in_degrees, grid)
        if found.feature_count:
            journal.note(f"{path} gives no CRS, and meets the image only as longitude and latitude")
            return found
        readings.append(in_degrees)
    for reading in readings:
        swapped = [_swapped(layer) for layer in reading]
        if place_layers(swapped, grid).feature_count:
            raise FileError(
                f"{path} meets the image only with its two coordinates swapped; {SWAP_ADVICE}, "
                "so exchange the columns or their titles"
            )
    return None


def _may_be_undeclared_degrees(layers: Sequence[Layer]) -> bool:
    """Return whether no layer has a CRS, and all the coordinates are small enough to be degrees."""
    if any(layer.crs for layer in layers):
        return False
    bounds = [total_bounds(layer.geometries) for layer in layers if len(layer.geometries)]
    return bool((np.abs(bounds) <= 360).all())


def _swapped(layer: Layer) -> Layer:
    exchanged = np.fliplr(coordinates(layer.geometries))
    return replace(layer, geometries=moved_to(layer.geometries, exchanged))
