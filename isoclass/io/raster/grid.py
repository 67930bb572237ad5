"""Where an image's pixels lie on the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from isoclass.io.crs import METRES_PER_DEGREE, is_same_on_the_ground, reproject
from isoclass.io.raster.window import Bounds, Window

SNAP = 1e-6  # of a pixel: coordinates in files are rounded
TOLERANCE = 0.01  # of a pixel: grids that differ by no more are the same
LATTICE = 17  # points along each side of a grid, which find where it lies on another


@dataclass(frozen=True)
class Grid:
    """The size of an image, and its georeferencing: a transform, control points, RPCs, or nothing."""

    width: int
    height: int
    transform: Affine | None = None
    crs: Any = None
    gcps: tuple[GroundControlPoint, ...] = ()
    rpcs: RPC | None = None
    # A file without georeferencing has pixel coordinates, in which a GIS draws. A bare array has no coordinates at all.
    is_of_bare_array: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, dataset: Any) -> "Grid":
        """Return the grid of an open rasterio dataset."""
        transform = dataset.transform
        crs = dataset.crs
        gcps = []
        if transform.is_identity or transform.is_degenerate:  # GDAL gives the identity where a file has none.
            transform = None
            gcps, gcp_crs = dataset.gcps
            if gcps:
                crs = gcp_crs
        return cls(dataset.width, dataset.height, transform, crs or None, tuple(gcps), dataset.rpcs)

    @property
    def window(self) -> Window:
        """The window that covers the whole grid."""
        return Window(0, 0, self.width, self.height)

    @property
    def is_georeferenced(self) -> bool:
        """Whether anything says where the pixels lie."""
        return self.transform is not None or bool(self.gcps or self.rpcs)

    @property
    def affine(self) -> Affine:
        """The transform, or the identity if there is none."""
        if self.transform is None:
            return Affine.identity()
        return self.transform

    @property
    def turn(self) -> float | None:
        """The columns in 360 degrees of longitude, if columns follow longitude."""
        if self.transform is None or not self.crs or not self.crs.is_geographic:
            return None
        if self.is_rotated:
            return None
        return 360 / abs(self.transform.a)

    @property
    def identity(self) -> tuple[object, ...]:
        """A key that grids share if they have the same pixels in the same place."""
        return self.width, self.height, tuple(self.affine), self.crs and self.crs.to_wkt()

    def profile(self) -> dict[str, Any]:
        """Return the arguments for rasterio.open that keep exactly this georeferencing."""
        profile: dict[str, Any] = {"width": self.width, "height": self.height}
        if self.transform is not None:
            profile["transform"] = self.transform
        if self.crs is not None:
            profile["crs"] = self.crs
        if self.gcps:
            profile["gcps"] = list(self.gcps)
            profile.setdefault("crs", {})  # rasterio needs some CRS beside control points.
        if self.rpcs is not None:
            profile["rpcs"] = self.rpcs
        return profile

    def crop(self, window: Window) -> "Grid":
        """Return the grid of a window of this one."""
        transform = self.transform
        if transform is not None:
            transform = compose(transform, Affine.translation(window.left, window.top))
        gcps = tuple(_counted_from(window, point) for point in self.gcps)
        rpcs = self.rpcs
        if rpcs:
            coefficients = rpcs.to_dict()
            coefficients["line_off"] -= window.top
            coefficients["samp_off"] -= window.left
            rpcs = RPC(**coefficients)
        return Grid(window.width, window.height, transform, self.crs, gcps, rpcs)

    def lies_as(self, copy: "Grid") -> bool:
        """Return whether a written copy has kept this grid's georeferencing.

        Its corners must agree to within TOLERANCE. A grid with no transform must have kept its number of control
        points, and its RPCs if it had any.
        """
        if self.transform is None:
            has_kept_gcps = len(copy.gcps) == len(self.gcps)
            has_kept_rpcs = bool(copy.rpcs) == bool(self.rpcs)
            return has_kept_gcps and has_kept_rpcs
        own_corners = corners(self.window.bounds)
        copied_corners = apply(compose(~self.transform, copy.affine), *own_corners)
        return np.allclose(copied_corners, own_corners, rtol=0, atol=TOLERANCE)

    def shares_crs(self, crs: Any) -> bool:
        """Return whether coordinates in that CRS need no reprojection. They need none if either CRS is missing."""
        return self.crs is None or crs is None or is_same_on_the_ground(self.crs, crs)

    def to_pixels(self, xs: np.ndarray, ys: np.ndarray, crs: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractional columns and rows of ground coordinates, which by default are in the grid's CRS."""
        if self.transform is None and self.gcps:
            xs, ys = reproject(xs, ys, crs, self.crs)
            return _to_pixels_by(list(self.gcps), xs, ys, heights=None)
        if self.transform is None and self.rpcs:
            xs, ys = reproject(xs, ys, crs, "EPSG:4326")
            return _to_pixels_by(self.rpcs, xs, ys, heights=np.full(len(xs), self.rpcs.height_off))
        xs, ys = reproject(xs, ys, crs, self.crs)
        return apply(~self.affine, xs, ys)

    def wrapped(self, columns: np.ndarray, around: float | None = None) -> np.ndarray:
        """Return columns shifted by multiples of 360 degrees, to lie within 180 degrees of the column `around`.

        That is the middle column by default. If columns do not follow longitude, they are returned as they are.
        """
        turn = self.turn
        if turn is None:
            return columns
        if around is None:
            around = self.width / 2
        turns_away = np.floor((columns - around) / turn + 0.5)
        return columns - turn * turns_away

    def lattice(self, inset: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns and rows of points spread over the grid, the outermost `inset` pixels from its edges."""
        columns = np.linspace(inset, self.width - inset, LATTICE)
        rows = np.linspace(inset, self.height - inset, LATTICE)
        return np.tile(columns, LATTICE), np.repeat(rows, LATTICE)

    def places_of(self, other: "Grid", columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractional columns and rows here of some on another grid. NaN is what this CRS cannot show."""
        own_columns, own_rows = self.to_pixels(*apply(other.affine, columns, rows), other.crs)
        return self.wrapped(own_columns), own_rows

    def bounds_of(self, other: "Grid") -> Bounds | None:
        """Return the bounds of another grid in this one's pixels, or None if this CRS can show nothing of it.

        They may lie beyond this grid.
        """
        columns, rows = self.places_of(other, *other.lattice())
        is_shown = np.isfinite(columns) & np.isfinite(rows)
        if not is_shown.any():
            return None
        columns = columns[is_shown]
        in_one_piece = self.wrapped(columns, around=columns[len(columns) // 2])
        return envelope(in_one_piece, rows[is_shown])

    def window_of(self, other: "Grid", margin: float) -> Window:
        """Return the window of this grid that another covers, with a margin of pixels. Its size may be 0."""
        nothing = Window(0, 0, 0, 0)
        bounds = self.bounds_of(other)
        if bounds is None:
            return nothing
        left, top, right, bottom = bounds
        turn = self.turn
        if turn:
            comes_round_again = left + turn < self.width or right - turn > 0
            spans_half_the_globe = right - left > turn / 2
            if comes_round_again or spans_half_the_globe:
                left = -math.inf
                right = math.inf
        return self.window.clipped((left - margin, top - margin, right + margin, bottom + margin)) or nothing

    def square_metres(self) -> float:
        """Return about the area of a pixel: in square metres, or in the grid's own units if it has no CRS."""
        area = abs(self.affine.determinant)
        if self.crs and self.crs.is_geographic:
            _, south, _, north = self.bounds()
            return area * METRES_PER_DEGREE**2 * math.cos(math.radians((south + north) / 2))
        if self.crs and self.crs.is_projected:
            _unit, metres = self.crs.linear_units_factor
            return area * metres**2
        return area

    def pixel_area_on(self, other: "Grid") -> float:
        """Return about how many pixels of another grid one of this grid's covers."""
        if self.shares_crs(other.crs):
            return abs(self.affine.determinant / other.affine.determinant)
        return self.square_metres() / other.square_metres()

    def ground_corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the x and the y of the four corners on the ground."""
        return apply(self.affine, *corners(self.window.bounds))

    @property
    def is_rotated(self) -> bool:
        """Whether its rows or its columns run askew to the axes of its CRS."""
        return self.affine.b != 0 or self.affine.d != 0

    def bounds(self) -> Bounds:
        """Return the west, south, east and north edges on the ground."""
        return envelope(*self.ground_corners())

    def describe(self) -> str:
        """Return where the grid lies, in words for a message."""
        if self.transform is None:
            return f"{self.width} x {self.height} pixels with no map grid"
        return describe_extent(self.bounds(), self.crs)


def _counted_from(window: Window, point: GroundControlPoint) -> GroundControlPoint:
    """Return a control point with its row and column counted from the corner of a window."""
    row = point.row - window.top
    column = point.col - window.left
    return GroundControlPoint(row, column, point.x, point.y, point.z, point.id, point.info)


def _to_pixels_by(
    model: list[GroundControlPoint] | RPC, xs: np.ndarray, ys: np.ndarray, heights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fractional columns and rows of ground coordinates, by control points or by RPCs."""
    from rasterio.transform import rowcol

    rows, columns = rowcol(model, xs, ys, heights, op=np.positive)  # By default it would round them down.
    return np.asarray(columns, float), np.asarray(rows, float)


def compose(outer: Affine, inner: Affine) -> Affine:
    """Return the transform that applies `inner` and then `outer`."""
    outer_matrix = np.reshape(tuple(outer), (3, 3))
    inner_matrix = np.reshape(tuple(inner), (3, 3))
    x_row, y_row, _ = outer_matrix @ inner_matrix
    return Affine(*x_row, *y_row)


def apply(affine: Affine, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and the y to which a transform takes some points."""
    new_xs = affine.a * xs + affine.b * ys + affine.c
    new_ys = affine.d * xs + affine.e * ys + affine.f
    return new_xs, new_ys


def corners(bounds: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and the y of the four corners of some bounds."""
    least_x, least_y, greatest_x, greatest_y = bounds
    xs = np.array([least_x, greatest_x, greatest_x, least_x], float)
    ys = np.array([least_y, least_y, greatest_y, greatest_y], float)
    return xs, ys


def envelope(xs: np.ndarray, ys: np.ndarray) -> Bounds:
    """Return the bounds of some points."""
    return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())


def snapped(bounds: Bounds) -> Bounds:
    """Return pixel bounds drawn in by a hair, so that an edge that is off by rounding takes in no further pixel."""
    left, top, right, bottom = bounds
    return left + SNAP, top + SNAP, right - SNAP, bottom - SNAP


def centres_within(bounds: Bounds) -> list[int]:
    """Return the whole bounds of the pixels whose centres lie within some bounds."""
    return [math.ceil(edge - 0.5 - SNAP) for edge in bounds]


def describe_extent(bounds: Sequence[float], crs: Any) -> str:
    """Return bounds on the ground and their CRS, in words for a message."""
    if crs is None:
        crs_name = "no CRS"
    else:
        crs_name = ":".join(crs.to_authority() or ()) or "an unnamed CRS"
    edges = ",".join(f"{edge:.10g}" for edge in bounds)
    return f"{edges} (W,S,E,N in {crs_name})"
