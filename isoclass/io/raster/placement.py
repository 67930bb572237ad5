"""Read a raster onto another grid, nearest neighbour, with the same result for any blocks.

The source is the raster that is read, and the target is the grid that its pixels are put on.
"""

from functools import cached_property

import numpy as np
from affine import Affine

from isoclass.errors import FileError
from isoclass.io.raster.grid import SNAP, TOLERANCE, Grid, apply, compose
from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import resample
from isoclass.records import record

KNOT_SPACING = 32  # pixels between exactly reprojected points; the rest are interpolated


@record
class Lookup:
    """Which source pixel lies under each pixel of a block.

    `rows` and `columns` count from the corner of `source`. They are None where the pixels match one for one. They have
    one dimension where the axes of the two grids are parallel, and otherwise the shape of the block.
    """

    source: Window  # what must be read
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    covered: np.ndarray | None = None  # where the source has a pixel at all; None is everywhere

    def place(self, values: np.ndarray, target: np.ndarray) -> None:
        """Copy the source's values to the block's. Both arrays are (bands, rows, columns)."""
        if self.rows is None or self.columns is None:
            target[:] = values
        elif self.rows.ndim == 1:
            for band, placed in zip(values, target):
                resample(np.ascontiguousarray(band), self.rows, self.columns, placed)
        else:
            positions = self.rows * self.source.width + self.columns  # One flat index is faster than two.
            target[:] = values.reshape(len(values), -1).take(positions, axis=-1)

    def under(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's rows and columns for some pixels of the block."""
        if self.rows is None or self.columns is None:
            return rows, columns
        if self.rows.ndim == 1:
            return self.rows[rows], self.columns[columns]
        return self.rows[rows, columns], self.columns[rows, columns]


class Placement:
    """How a raster lies on a grid.

    `target` is the whole image's grid. Windows count from `origin`, the column and row at which its part in use begins.
    """

    def __init__(self, path: str, source: Grid, target: Grid, origin: tuple[int, int] = (0, 0)) -> None:
        self.source = source
        self.target = target
        self.origin = origin
        self.mapping: Affine | None  # from the target's pixel coordinates to the source's, if that is affine
        if source.transform is None or target.transform is None:
            _check_alike(path, source, target)
            self.mapping = Affine.identity()
        elif source.shares_crs(target.crs):
            self.mapping = compose(~source.transform, target.transform)
        else:
            self.mapping = None

    @cached_property
    def shift(self) -> tuple[int, int] | None:
        """The source's column and row under the first pixel, if the grids match pixel for pixel."""
        mapping = self.mapping
        if mapping is None:
            return None
        # A mere shift has scales (a, e) of 1 and shears (b, d) of 0. Its offsets are c and f.
        distortion = max(abs(mapping.a - 1), abs(mapping.b), abs(mapping.d), abs(mapping.e - 1))
        drift_at_far_edge = distortion * max(self.target.width, self.target.height)
        column = round(mapping.c)
        row = round(mapping.f)
        if max(drift_at_far_edge, abs(mapping.c - column), abs(mapping.f - row)) > TOLERANCE:
            return None
        first_column, first_row = self.origin
        return column + first_column, row + first_row

    def block_shape(self, own: tuple[int, int], is_plain: bool) -> tuple[int, int]:
        """Return the rows and columns of the target that one stored block of the source covers.

        `own` is that block's shape in the source's pixels, and `is_plain` says that the source is not compressed.
        """
        rows, columns = own
        ratio = 1  # target pixels along the side of a source pixel
        if self.mapping is not None:
            target_pixel_area = abs(self.mapping.determinant)  # in source pixels
            ratio = max(round(target_pixel_area**-0.5), 1)
        if columns < self.source.width:
            return rows * ratio, columns * ratio
        if is_plain:  # Strips that are not compressed can be read from any row.
            return 1, self.target.width
        return rows * ratio, self.target.width

    def lookup(self, window: Window) -> Lookup:
        """Return which source pixel lies under each pixel of a window of the target."""
        if self.shift is not None:
            shifted = window.moved(*self.shift)
            if self.source.window.contains(shifted):
                return Lookup(shifted)
        column_places, row_places = self._centres_in_source(window)
        columns = _AxisLookup(self.source.wrapped(column_places), self.source.width)
        rows = _AxisLookup(row_places, self.source.height)
        if rows.is_inside.all() and columns.is_inside.all():
            covered = None
        elif row_places.ndim == 1:
            covered = rows.is_inside[:, None] & columns.is_inside
        else:
            covered = rows.is_inside & columns.is_inside
        needed = Window(columns.start, rows.start, columns.length, rows.length)
        return Lookup(needed, rows.indices, columns.indices, covered)

    def places(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's column and row, before they are rounded down, under each pixel of a window."""
        columns, rows = self._centres_in_source(window)
        if rows.ndim == 1:
            columns, rows = np.meshgrid(columns, rows)
        return self.source.wrapped(columns) + SNAP, rows + SNAP

    def overlaps(self) -> bool:
        """Return whether the source covers any of the target, judged by points spread over each."""
        if self.source.transform is None or self.target.transform is None:
            return True
        return _has_point_on(self.source, self.target) or _has_point_on(self.target, self.source)

    def _centres_in_source(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's fractional columns and rows at the centres of a window's pixels."""
        in_target = window.moved(*self.origin)
        xs = np.arange(in_target.left, in_target.right) + 0.5
        ys = np.arange(in_target.top, in_target.bottom) + 0.5
        mapping = self.mapping
        if mapping is None:
            return self._reprojected(xs, ys)
        is_rotated = mapping.b != 0 or mapping.d != 0
        if is_rotated:
            return apply(mapping, xs[None], ys[:, None])
        return mapping.a * xs + mapping.c, mapping.e * ys + mapping.f

    def _reprojected(self, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the source's fractional columns and rows at every pair of the target's `ys` and `xs`.

        Only the knots, which are KNOT_SPACING pixels apart, are reprojected. The rest is interpolated between them.
        """
        knot_xs = _knots_around(xs)
        knot_ys = _knots_around(ys)
        ground_xs, ground_ys = apply(self.target.affine, *np.meshgrid(knot_xs, knot_ys))
        knot_columns, knot_rows = self.source.to_pixels(ground_xs, ground_ys, self.target.crs)
        finite_columns = knot_columns[np.isfinite(knot_columns)]
        if len(finite_columns):  # There must be no jump at 180 degrees between two knots.
            knot_columns = self.source.wrapped(knot_columns, around=finite_columns[0])
        columns = interpolate(knot_columns, knot_xs, knot_ys, xs, ys)
        rows = interpolate(knot_rows, knot_xs, knot_ys, xs, ys)
        return columns, rows


class _AxisLookup:
    """The source's pixels at some fractional places along one of its axes, which has `size` pixels."""

    def __init__(self, places: np.ndarray, size: int) -> None:
        places = places + SNAP  # A centre on an edge belongs to the next pixel, whatever the rounding.
        self.is_inside = (places >= 0) & (places < size)
        # A place outside takes a pixel that is read anyway, so that it does not widen the reading.
        stand_in = 0
        if self.is_inside.any():
            stand_in = places.flat[self.is_inside.argmax()]
        pixels = np.where(self.is_inside, places, stand_in).astype(np.intp)
        self.start = int(pixels.min())
        self.length = int(pixels.max()) - self.start + 1
        self.indices = pixels - self.start


def interpolate(
    values: np.ndarray, knot_xs: np.ndarray, knot_ys: np.ndarray, xs: np.ndarray, ys: np.ndarray
) -> np.ndarray:
    """Return the bilinear interpolation of `values`, known at the knots, at every pair of `ys` and `xs`."""
    by_x = _interpolate_rows(values.T, knot_xs, xs)
    return _interpolate_rows(by_x.T, knot_ys, ys)


def _interpolate_rows(values: np.ndarray, knots: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Given a row of values at each knot, interpolate linearly to return a row at each place."""
    before = np.searchsorted(knots, places, side="right") - 1
    before = np.clip(before, 0, len(knots) - 2)
    share = (places - knots[before]) / (knots[before + 1] - knots[before])
    values = np.ascontiguousarray(values)
    interpolated = np.diff(values, axis=0)[before]
    interpolated *= share[:, None]
    interpolated += values[before]
    return interpolated


def _knots_around(places: np.ndarray) -> np.ndarray:
    """Return the knots that enclose some rising places. Being fixed on the grid, they are the same for any block."""
    first = places[0] // KNOT_SPACING
    last = places[-1] // KNOT_SPACING + 1
    return np.arange(first, last + 1) * KNOT_SPACING


def _check_alike(path: str, source: Grid, target: Grid) -> None:
    """Refuse grids that cannot be taken pixel for pixel, where one of them has no transform."""
    # Control points and a map grid both say where pixels lie, and equal size does not make them agree.
    are_georeferenced = source.is_georeferenced and target.is_georeferenced
    are_placed_differently = are_georeferenced and source.transform != target.transform
    if source.window != target.window or are_placed_differently:
        raise FileError(
            f"{path} ({source.describe()}) cannot be aligned with the image ({target.describe()}); "
            "warp both onto a map grid, or give them one size and one kind of georeferencing"
        )


def _has_point_on(grid: Grid, other: Grid) -> bool:
    """Return whether any point of a lattice over one grid lies on the other."""
    columns, rows = other.places_of(grid, *grid.lattice(inset=0.5))
    is_inside = (columns > 0) & (columns < other.width)
    is_inside &= (rows > 0) & (rows < other.height)
    return bool(is_inside.any())
