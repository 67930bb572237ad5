"""Read a raster onto another grid, nearest neighbour, with the same result for any blocks."""

from functools import cached_property

import numpy as np
from affine import Affine

from isoclass.errors import FileError
from isoclass.io.raster.grid import SNAP, Grid, apply, compose
from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import resample
from isoclass.records import record

KNOT_SPACING = 32  # pixels between exactly reprojected points; the rest are interpolated


@record
class Lookup:
    """Which source pixel lies under each pixel of a block."""

    source: Window
    rows: np.ndarray | None = None  # None: pixel for pixel
    columns: np.ndarray | None = None
    covered: np.ndarray | None = None  # None: everywhere

    def place(self, values: np.ndarray, target: np.ndarray) -> None:
        """From (bands, rows, columns) of the source to those of the block."""
        if self.rows is None or self.columns is None:
            target[:] = values
        elif self.rows.ndim == 1:
            for band, placed in zip(values, target):
                resample(np.ascontiguousarray(band), self.rows, self.columns, placed)
        else:
            target[:] = values.reshape(len(values), -1).take(self.rows * self.source.width + self.columns, axis=-1)

    def under(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source's rows and columns for some pixels of the block."""
        if self.rows is None or self.columns is None:
            return rows, columns
        return (
            (self.rows[rows], self.columns[columns])
            if self.rows.ndim == 1
            else (self.rows[rows, columns], self.columns[rows, columns])
        )


class Placement:
    """`target` is the whole image's grid, and `origin` the corner of the part that windows count from."""

    def __init__(self, path: str, source: Grid, target: Grid, origin: tuple[int, int] = (0, 0)) -> None:
        self.source, self.target, self.origin = source, target, origin
        self.mapping: Affine | None = None  # from target to source pixels, if that is affine
        if source.transform is None or target.transform is None:
            # Control points and a map grid both say where pixels lie, and equal size does not make them agree.
            is_unlike = source.is_georeferenced and target.is_georeferenced and source.transform != target.transform
            if source.window != target.window or is_unlike:
                raise FileError(
                    f"{path} ({source.describe()}) cannot be aligned with the image ({target.describe()}); "
                    "warp both onto a map grid, or give them one size and one kind of georeferencing"
                )
            self.mapping = Affine.identity()
        elif source.shares_crs(target.crs):
            self.mapping = compose(~source.transform, target.transform)

    @cached_property
    def shift(self) -> tuple[int, int] | None:
        """The source column and row of the first pixel, if the grids match pixel for pixel."""
        if (m := self.mapping) is None:
            return None
        drift = max(abs(m.a - 1), abs(m.b), abs(m.d), abs(m.e - 1)) * max(self.target.width, self.target.height)
        if max(drift, abs(m.c - round(m.c)), abs(m.f - round(m.f))) > 0.01:
            return None
        return round(m.c) + self.origin[0], round(m.f) + self.origin[1]

    def block_shape(self, own: tuple[int, int], is_plain: bool) -> tuple[int, int]:
        """The rows and columns of the target that one block of the source covers."""
        ratio = max(round(abs(self.mapping.determinant) ** -0.5), 1) if self.mapping is not None else 1
        if own[1] < self.source.width:
            return own[0] * ratio, own[1] * ratio
        return 1 if is_plain else own[0] * ratio, self.target.width  # plain strips can be read from any row

    def lookup(self, window: Window) -> Lookup:
        if shift := self.shift:
            moved = window._replace(left=window.left + shift[0], top=window.top + shift[1])
            if self.source.window.clipped(moved.grown(0)) == moved:
                return Lookup(moved)
        xs, ys = (np.arange(*span) + start + 0.5 for span, start in zip(window.ranges[::-1], self.origin))
        if (m := self.mapping) is None:
            columns, rows = self._reprojected(xs, ys)
        elif m.b or m.d:
            columns, rows = apply(m, xs[None], ys[:, None])
        else:
            columns, rows = m.a * xs + m.c, m.e * ys + m.f
        columns, columns_inside, left, width = _indices(self.source.wrapped(columns), self.source.width)
        rows, rows_inside, top, height = _indices(rows, self.source.height)
        covered = None
        if not (rows_inside.all() and columns_inside.all()):
            covered = (rows_inside[:, None] if rows.ndim == 1 else rows_inside) & columns_inside
        return Lookup(Window(left, top, width, height), rows, columns, covered)

    def _reprojected(self, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        knot_xs, knot_ys = (
            np.arange(axis[0] // KNOT_SPACING, axis[-1] // KNOT_SPACING + 2) * KNOT_SPACING for axis in (xs, ys)
        )
        ground = apply(self.target.affine, *np.meshgrid(knot_xs, knot_ys))
        columns, rows = self.source.to_pixels(*ground, self.target.crs)
        if np.isfinite(columns).any():  # no jump at 180 degrees between knots
            columns = self.source.wrapped(columns, around=columns[np.isfinite(columns)][0])
        return interpolate(columns, knot_xs, knot_ys, xs, ys), interpolate(rows, knot_xs, knot_ys, xs, ys)

    def overlaps(self) -> bool:
        """Whether the source covers any of the target, judged by points spread over each."""
        if self.source.transform is None or self.target.transform is None:
            return True
        for one, other in ((self.source, self.target), (self.target, self.source)):
            spread = np.meshgrid(np.linspace(0.5, one.width - 0.5, 17), np.linspace(0.5, one.height - 0.5, 17))
            columns, rows = other.to_pixels(*apply(one.affine, *spread), one.crs)
            columns = other.wrapped(columns)
            if ((columns > 0) & (columns < other.width) & (rows > 0) & (rows < other.height)).any():
                return True
        return False


def interpolate(
    values: np.ndarray, knot_xs: np.ndarray, knot_ys: np.ndarray, xs: np.ndarray, ys: np.ndarray
) -> np.ndarray:
    """Bilinear interpolation of `values`, known at the knots, at every pair of `ys` and `xs`."""
    for knots, places in ((knot_xs, xs), (knot_ys, ys)):
        before = np.clip(np.searchsorted(knots, places, side="right") - 1, 0, len(knots) - 2)
        share = (places - knots[before]) / (knots[before + 1] - knots[before])
        values = values.T[before] + np.diff(values.T, axis=0)[before] * share[:, None]
    return values


def _indices(places: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, int, int]:
    """Indices from the first pixel needed, which places are inside, and the start and length to read."""
    places = places + SNAP  # a centre on an edge belongs to the next pixel, whatever the rounding
    inside = (places >= 0) & (places < size)
    indices = np.where(inside, places, places.flat[inside.argmax()] if inside.any() else 0).astype(np.intp)
    first = int(indices.min())
    return indices - first, inside, first, int(indices.max()) - first + 1
