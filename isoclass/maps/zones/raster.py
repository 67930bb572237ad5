"""Zones given as the values of a raster."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from affine import Affine

from isoclass.errors import FileError
from isoclass.io.raster.grid import Grid, compose
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.window import Window
from isoclass.legend.labels import Label
from isoclass.limits import LARGEST_EXACT
from isoclass.maps.pixel_area import Areas, PixelArea
from isoclass.maps.zones.counting import Zones, ZonesOnGrid
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources
from isoclass.sites.background import NEVER_A_CODE, clear_background
from isoclass.sites.code_raster import CodeRaster
from isoclass.sites.patches import label_of_value

STRIP_PIXELS = 1 << 20
NEAR_CORNER = 0.49  # of a pixel, from its centre


@record
class _Runs:
    """Runs of pixels that have one value, in a window's scan order."""

    values: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


class RasterZones(Zones):
    """Every value is a zone, unless it is nodata, the background, or -999 or below."""

    def __init__(
        self, raster: CodeRaster, background: Sequence[float], resources: Resources, check_room: Callable[[int], None]
    ) -> None:
        """`raster` lies on its own grid. `check_room` is told how many zones have been found, and may refuse."""
        self._raster = raster
        self._background = background
        self._resources = resources
        self._strips = raster.own_grid.window.strips(STRIP_PIXELS // raster.own_grid.width)
        self._values = self._find_values(check_room)  # rising; a zone's number is its place here
        self._check_values()
        super().__init__(self._names())

    def files(self) -> set[str]:
        """Return the files that the raster is read from."""
        return self._raster.files()

    def _find_values(self, check_room: Callable[[int], None]) -> np.ndarray:
        """Read the whole raster, and return the values that are zones, in rising order."""
        values = np.empty(0, self._raster.dtype)
        by_strip = self._resources.local.map(self._values_in, self._strips)
        for strip_values in journal.track(by_strip, "Finding zones", len(self._strips)):
            values = np.union1d(values, strip_values)
            check_room(len(values))
        return values

    def _values_in(self, strip: Window) -> np.ndarray:
        return np.unique(self._runs(self._raster, strip).values)

    def _check_values(self) -> None:
        path = self._raster.path
        if not len(self._values) and self._background:
            raise FileError(f"{path} is all nodata or background, and so holds no zone; check `background`")
        if not len(self._values):
            raise FileError(f"{path} is all nodata, and so holds no zone; check its nodata value")
        if self._raster.dtype.kind in "iu" and self._values[-1] >= LARGEST_EXACT:
            raise FileError(f"{path} has values too long to be read exactly; renumber its zones, or give polygons")

    def _names(self) -> list[Label]:
        """Return each zone's name in the raster's legend, or else its value. A shared name gets the value added."""
        codes = [label_of_value(value) for value in self._values]
        names = [self._raster.codes.name_of_code(code) or code for code in codes]
        uses = Counter(names)
        for zone, name in enumerate(names):
            if uses[name] > 1:
                names[zone] = f"{name} ({codes[zone]})"
        return names

    def _runs(self, raster: CodeRaster, window: Window) -> _Runs:
        """Return the runs of a window's pixels that lie in a zone."""
        values, is_present = raster.read(window)
        clear_background(values, is_present, self._background)
        value_changes = (values[1:] != values[:-1]) & is_present[1:]
        presence_changes = is_present[1:] != is_present[:-1]
        breaks = np.flatnonzero(value_changes | presence_changes) + 1
        starts = np.append(0, breaks)
        stops = np.append(breaks, len(values))
        is_zone = is_present[starts] & (values[starts] > NEVER_A_CODE)
        return _Runs(values[starts[is_zone]], starts[is_zone], stops[is_zone])

    def _place(self, grid: Grid, pixel_area: PixelArea) -> ZonesOnGrid:
        placement = self._raster.placement_on(grid)
        spans: Callable[[Window], np.ndarray] = _no_spans
        if placement.shift or placement.overlaps():
            spans = partial(self._spans, self._raster.laid_on(grid))
        return ZonesOnGrid(spans, spans_in_a_row=1, whole_sizes=self._whole_sizes(grid, pixel_area))

    def _spans(self, raster: CodeRaster, strip: Window) -> np.ndarray:
        """Return a row of zone, start and stop for each run of one zone's pixels in a strip."""
        runs = self._runs(raster, strip)
        zones = np.searchsorted(self._values, runs.values)
        return np.column_stack([zones, runs.starts, runs.stops])

    def _whole_sizes(self, map_grid: Grid, map_area: PixelArea) -> np.ndarray:
        """Return the size of each zone that has a pixel with a corner off the map, and 0 for the others."""
        own_grid = replace(self._raster.own_grid, crs=self._raster.own_grid.crs or map_grid.crs)
        if own_grid.transform is None or map_grid.transform is None or own_grid == map_grid:
            return np.zeros(len(self._values))

        corners = []  # Each finds the map's pixel under one corner of the raster's pixels.
        for offset in (-NEAR_CORNER, NEAR_CORNER):
            shifted = compose(own_grid.transform, Affine.translation(offset, offset))
            corners.append(Placement(self._raster.path, map_grid, replace(own_grid, transform=shifted)))
        own_area = PixelArea(own_grid)
        areas = Areas.zeros(len(self._values))
        reaches_beyond = np.zeros(len(self._values), bool)
        by_strip = self._resources.local.map(partial(self._measure, corners, own_area), self._strips)
        for strip_areas, strip_reaches_beyond in journal.track(by_strip, "Measuring zones", len(self._strips)):
            areas += strip_areas
            reaches_beyond |= strip_reaches_beyond

        if map_area.is_known:
            sizes = own_area.total(areas).hectares
        else:
            sizes = areas.pixels * abs(own_grid.transform.determinant / map_grid.transform.determinant)
        return np.where(reaches_beyond, sizes, 0)

    def _measure(self, corners: list[Placement], own_area: PixelArea, strip: Window) -> tuple[Areas, np.ndarray]:
        """Return each zone's area in a strip, and whether it has a corner off the map there."""
        zones, starts, stops = self._spans(self._raster, strip).T
        zone_count = len(self._values)

        def sum_by_zone(weights: np.ndarray) -> np.ndarray:
            """Add up a number for each pixel of the strip over each zone's runs."""
            running = np.append(0, np.cumsum(weights))
            return np.bincount(zones, running[stops] - running[starts], zone_count)

        pixels = np.bincount(zones, stops - starts, zone_count)
        hectares = np.zeros(zone_count)  # They are summed only where pixels differ in size.
        pixel_hectares = own_area.of_pixels(strip)
        if pixel_hectares is not None:
            hectares = sum_by_zone(pixel_hectares)

        reaches_beyond = np.zeros(zone_count, bool)
        for corner in corners:
            is_on_map = corner.lookup(strip).covered
            if is_on_map is None:  # All of the strip is.
                continue
            if is_on_map.any():
                reaches_beyond |= sum_by_zone(~is_on_map) > 0
            else:
                reaches_beyond |= pixels > 0
        return Areas(pixels, hectares), reaches_beyond


def _no_spans(strip: Window) -> np.ndarray:
    return np.empty((0, 3), np.int64)
