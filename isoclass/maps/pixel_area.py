"""The area of pixels on the ground: nominal where the grid keeps that true, and else on the WGS 84 ellipsoid."""

import numpy as np

from isoclass.errors import FileError
from isoclass.io.crs import is_on_a_globe
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.placement import interpolate
from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_labels, weigh_labels
from isoclass.limits import ID_COUNT, NODATA
from isoclass.maps.ellipsoid import HECTARE, hectares_at, hectares_within_corners
from isoclass.records import record

NOMINAL_WITHIN = 0.005  # National grids and UTM stay this true, and their users expect nominal areas.
UTM_MERIDIAN = 500_000  # the easting of a zone's middle
UTM_REACH = 450_000  # metres from that meridian, within which a UTM grid is true enough
KNOT_COLUMNS = 65
KNOT_ROWS = 257
KNOT_ROWS_IN_DEGREES = 8 * KNOT_ROWS  # Such a grid needs only two columns of knots.
LARGEST_BEND = 0.016  # the second difference of the knots, over their value, up to which they are interpolated


@record
class Areas:
    """The pixels and the hectares of some parts of a map, such as its classes, as two arrays of one shape."""

    pixels: np.ndarray
    hectares: np.ndarray  # NaN where the map has none

    @staticmethod
    def zeros(shape: int | tuple[int, ...]) -> "Areas":
        """Return the areas of parts in which nothing has been counted yet."""
        return Areas(np.zeros(shape, np.int64), np.zeros(shape))

    @property
    def has_hectares(self) -> bool:
        """Whether the hectares are known."""
        return not np.isnan(self.hectares).any()

    @property
    def sizes(self) -> np.ndarray:
        """The hectares, or the pixels if the map has no scale."""
        if self.has_hectares:
            return self.hectares
        return self.pixels

    def __add__(self, other: "Areas") -> "Areas":
        return Areas(self.pixels + other.pixels, self.hectares + other.hectares)


@record
class _Knots:
    """The hectares of a pixel at the points of a lattice over a grid."""

    hectares: np.ndarray  # as (rows, columns); NaN where they must not be interpolated
    columns: np.ndarray
    rows: np.ndarray

    def interpolate(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the hectares of a pixel at every pair of these rows and columns."""
        return interpolate(self.hectares, self.columns, self.rows, columns, rows)


class PixelArea:
    """Measures the pixels of a grid in hectares."""

    def __init__(self, grid: Grid) -> None:
        """Choose how to measure: by one nominal size, by interpolating between knots, or not at all."""
        self._grid = grid
        self.nominal: float | None = None  # the hectares of every pixel, if all have one size
        self._knots: _Knots | None = None  # if they differ in size
        if grid.transform is None or not is_on_a_globe(grid.crs):
            return
        if grid.crs.is_projected:
            self.nominal = abs(grid.affine.determinant) * _metres_per_unit(grid) ** 2 / HECTARE
        try:
            if self.nominal and _keeps_areas(grid, self.nominal):
                return
            self._knots = _knots_for(grid)
        except FileError:  # The CRS is of another planet.
            return
        self.nominal = None

    @property
    def is_known(self) -> bool:
        """Whether the grid's pixels have hectares at all."""
        return bool(self.nominal or self._knots)

    @property
    def method(self) -> str:
        """How the hectares are found, in the words of a report."""
        if self._knots:
            return "on the WGS 84 ellipsoid"
        if self.nominal:
            return f"{self.nominal:.6g} a pixel"
        return "unknown without a map grid and a CRS"

    def count(self, labels: np.ndarray, window: Window) -> Areas:
        """Return the pixels and hectares of each of the 256 labels in a block."""
        pixels = count_labels(labels)
        if self._knots is None:
            return Areas(pixels, self._nominal_hectares(pixels))

        # Along a row, areas are linear between the knots, so the kernel needs them only there.
        knot_columns = np.rint(self._knots.columns).astype(np.int64)
        knot_columns = np.unique(np.clip(knot_columns, window.left, window.right))
        at_knots = self._knots.interpolate(knot_columns.astype(float), _centres(window.rows))
        labels = labels.reshape(window.height, window.width)
        if np.isnan(at_knots).any():
            pixel_hectares = self.of_pixels(window, is_wanted=labels != NODATA)
            hectares = np.bincount(labels.ravel(), pixel_hectares, minlength=ID_COUNT)
        else:
            hectares = weigh_labels(labels, knot_columns - window.left, at_knots)
        return Areas(pixels, hectares)

    def of_pixels(self, window: Window, is_wanted: np.ndarray | bool = True) -> np.ndarray | None:
        """Return the hectares of each pixel in scan order, or None unless they differ in size.

        A pixel whose area cannot be interpolated is measured by its corners if it `is_wanted`, and else counts as 0.
        """
        if self._knots is None:
            return None
        hectares = self._knots.interpolate(_centres(window.columns), _centres(window.rows))
        rows, columns = np.nonzero(np.isnan(hectares) & is_wanted)
        if len(rows):
            hectares[rows, columns] = hectares_within_corners(self._grid, columns + window.left, rows + window.top)
        return np.nan_to_num(hectares, copy=False).ravel()

    def total(self, summed: Areas) -> Areas:
        """Finish a sum over blocks. Nominal hectares are worked out from the pixels, free of the sum's rounding."""
        pixels = summed.pixels.astype(np.int64)
        if self._knots:
            return Areas(pixels, summed.hectares)
        return Areas(pixels, self._nominal_hectares(pixels))

    def _nominal_hectares(self, pixels: np.ndarray) -> np.ndarray:
        return pixels * (self.nominal or np.nan)


def _centres(pixels: range) -> np.ndarray:
    return np.arange(pixels.start, pixels.stop) + 0.5


def _metres_per_unit(grid: Grid) -> float:
    _, metres = grid.crs.linear_units_factor
    return metres


def _keeps_areas(grid: Grid, nominal: float) -> bool:
    """Return whether all the pixels of a projected grid have nearly the nominal hectares."""
    definition = grid.crs.to_wkt()
    title, _, _ = definition.partition(",")
    if "UTM" in title and _lies_near_its_meridian(grid):
        return True  # This spares most images the loading of PROJ's transformations.
    if '"Mercator' in definition:
        return False  # Even near the equator, so that neighbouring maps are measured alike.
    ratios = _measure_knots(grid, column_count=3, row_count=3).hectares / nominal
    return bool((np.abs(ratios - 1) <= NOMINAL_WITHIN).all())


def _lies_near_its_meridian(grid: Grid) -> bool:
    west, _, east, _ = grid.bounds()
    metres = _metres_per_unit(grid)
    return all(abs(easting * metres - UTM_MERIDIAN) < UTM_REACH for easting in (west, east))


def _knots_for(grid: Grid) -> _Knots:
    """Return knots between which the areas of a grid's pixels can be interpolated.

    In a grid of degrees whose rows follow the parallels, areas change only with the row. In any other, knots at which
    the areas bend sharply are NaN, so that the pixels near them are measured one by one.
    """
    rows_are_level = grid.affine.d == 0  # This is the change in y from one column to the next.
    if grid.crs.is_geographic and rows_are_level:
        knots = _measure_knots(grid, column_count=2, row_count=KNOT_ROWS_IN_DEGREES)
        hectares = np.nan_to_num(knots.hectares)
    else:
        knots = _measure_knots(grid, KNOT_COLUMNS, KNOT_ROWS)
        is_rough = _bends_sharply(knots.hectares) | _bends_sharply(knots.hectares.T).T
        hectares = np.where(is_rough, np.nan, knots.hectares)
    return _Knots(hectares, knots.columns, knots.rows)


def _measure_knots(grid: Grid, column_count: int, row_count: int) -> _Knots:
    """Measure a pixel at each point of an even lattice over the grid. These points are the knots."""
    columns = np.linspace(0, grid.width, column_count)
    if grid.height > 1:
        rows = np.linspace(0.5, grid.height - 0.5, min(row_count, grid.height))
    else:
        rows = np.array([0.25, 0.75])  # Interpolation needs two.
    return _Knots(hectares_at(grid, *np.meshgrid(columns, rows)), columns, rows)


def _bends_sharply(hectares: np.ndarray) -> np.ndarray:
    """Return where areas change too unevenly down the columns to interpolate, as near the rim of a full disc."""
    bends = np.abs(np.diff(hectares, 2, axis=0))
    is_smooth = np.ones(hectares.shape, bool)
    is_smooth[1:-1] = bends <= LARGEST_BEND * hectares[1:-1]  # Beside a NaN, it is not.
    return ~is_smooth
