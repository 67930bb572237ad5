"""Put polygons into the pixel coordinates of a grid. They are clipped first, since a projection garbles far places."""

import math
from typing import Any, NamedTuple

import numpy as np

from isoclass.io.crs import METRES_PER_DEGREE, is_on_a_globe
from isoclass.io.raster.grid import Grid, apply
from isoclass.io.raster.window import Bounds
from isoclass.io.vector.globe import LONGEST_STEP, TURN, degrees_under, in_degrees, metres_per_unit, reprojected
from isoclass.io.vector.rings import Rings, X, Y

EARTH_RADIUS = 6_371_000.0
SAG = 0.01  # of a pixel: how far a projected edge may stray from its curve
MARGIN = 0.25  # of the span of a grid's lattice of points, for what lies between them
SEAM_INSET = 1e-10  # degrees, which keep each side of a projection's seam on its own side
PIXEL_DIGITS = 6  # Rounding to these closes that seam again.
RIM_HALVINGS = 14
BATCH = 2048  # polygons that are projected together, which bounds the memory that this takes
LEAST_LOSS = 1e-6  # of a polygon's area; less is rounding


class Placed(NamedTuple):
    """Polygons on a grid."""

    rings: Rings  # of those that meet it, in pixel coordinates
    meets: np.ndarray  # for each polygon, whether some of it lies on the grid
    reaches_beyond: np.ndarray  # and whether some of it lies off the grid


def place_polygons(polygons: np.ndarray, crs: Any, grid: Grid) -> Placed:
    """Return shapely polygons in the grid's pixel coordinates. With no CRS, they are taken to be in the grid's."""
    rings = []
    meets = []
    reaches_beyond = []
    for first in range(0, len(polygons), BATCH):
        placed = _place_batch(polygons[first : first + BATCH], crs, grid)
        rings.append(placed.rings._replace(polygons=placed.rings.polygons + first))
        meets.append(placed.meets)
        reaches_beyond.append(placed.reaches_beyond)
    return Placed(Rings.joined(rings), np.concatenate(meets), np.concatenate(reaches_beyond))


def by_vertices(rings: Rings, crs: Any, grid: Grid) -> Rings:
    """Return the rings in pixel coordinates, moving only their vertices. An edge that should bend stays straight."""
    columns, rows = grid.to_pixels(rings.vertices[:, X], rings.vertices[:, Y], crs)
    return rings.moved_to(np.column_stack([columns, rows]))


def _place_batch(polygons: np.ndarray, crs: Any, grid: Grid) -> Placed:
    """Bring some polygons from `crs` into the grid's columns and rows, and find how they lie against its edges."""
    count = len(polygons)
    rings = Rings.of(polygons)
    is_cut = np.zeros(count, bool)  # whether a polygon has lost a part on its way into the grid's CRS
    period = None  # in the units of x, where the grid's CRS shows the Earth again and again
    are_on_a_globe = is_on_a_globe(grid.crs) and is_on_a_globe(crs or grid.crs)
    if not grid.transform or not are_on_a_globe:
        rings = by_vertices(rings, crs, grid)
        return _against_edges(rings, rings.areas(count), is_cut, grid)

    if grid.crs.is_geographic:
        rings = in_degrees(rings, crs or grid.crs, grid.crs, _longest_straight_edge(grid))
        period = TURN
    elif not grid.shares_crs(crs):
        rings, is_cut, period = _projected(rings, count, crs, grid)
    whole_areas = rings.areas(count) / abs(grid.transform.determinant)
    if period:
        west, _, east, _ = grid.bounds()
        rings = rings.repeated(period, west, east)
    columns, rows = apply(~grid.transform, rings.vertices[:, X], rings.vertices[:, Y])
    pixels = np.column_stack([columns, rows])
    if not grid.shares_crs(crs):
        pixels = pixels.round(PIXEL_DIGITS)
    return _against_edges(rings.moved_to(pixels), whole_areas, is_cut, grid)


def _against_edges(rings: Rings, whole_areas: np.ndarray, is_cut: np.ndarray, grid: Grid) -> Placed:
    """Find which polygons meet the grid, and which go so far past its edge that they could hold a pixel's centre.

    `whole_areas` are the polygons' areas in pixels, and `is_cut` marks those already known to have lost a part.
    """
    count = len(whole_areas)
    near = rings.clipped((-0.5, -0.5, grid.width + 0.5, grid.height + 0.5))
    meets = np.bincount(near.polygons, minlength=count) > 0
    reaches_beyond = is_cut | _has_shrunk(near.areas(count), whole_areas)
    return Placed(rings.chosen(meets[rings.polygons]), meets, reaches_beyond)


def _has_shrunk(areas: np.ndarray, whole_areas: np.ndarray) -> np.ndarray:
    return areas < whole_areas * (1 - LEAST_LOSS)


def _longest_straight_edge(grid: Grid) -> float:
    """Return the length in degrees of the longest edge that may be taken as straight on this grid.

    A chord of length L sags by L * L / (8 * radius), which must stay within SAG of a pixel.
    """
    pixel_metres = metres_per_unit(grid.crs) * math.sqrt(abs(grid.affine.determinant))
    chord_metres = math.sqrt(8 * EARTH_RADIUS * SAG * max(pixel_metres, 1))
    return min(chord_metres / METRES_PER_DEGREE, LONGEST_STEP)


def _projected(rings: Rings, count: int, crs: Any, grid: Grid) -> tuple[Rings, np.ndarray, float | None]:
    """Clip the rings of `count` polygons to the surroundings of a projected grid, and bring them into its CRS.

    Return those rings, whether each polygon lost a part, and the world's width in x if the projection repeats.
    """
    degrees = degrees_under(grid.crs)
    step = _longest_straight_edge(grid)
    whole = in_degrees(rings, crs, degrees, step)
    box = _surroundings(grid, degrees)
    west, _, east, _ = box
    near = whole.repeated(TURN, west, east).clipped(box)
    is_cut = _has_shrunk(near.areas(count), whole.areas(count))

    near = near.densified(step)
    places = reprojected(near.vertices, degrees, grid.crs)
    is_hidden = np.isnan(places).any(axis=1)
    if is_hidden.any():
        places[is_hidden] = _on_the_rim(near.vertices[is_hidden], box, degrees, grid.crs)
        is_ring_hidden = near.totals(is_hidden) > 0
        is_cut[near.polygons[is_ring_hidden]] = True
    return near.moved_to(places), is_cut, _world_width(box, degrees, grid.crs)


def _surroundings(grid: Grid, degrees: Any) -> Bounds:
    """Return a box in degrees that holds a projected grid, and does not cross the seam of its projection.

    The seam is the meridian along which the projection cuts the globe open.
    """
    lattice = _lattice_in_degrees(grid, degrees)
    if not len(lattice):
        return -180, -90, 180, 90
    middle = lattice[len(lattice) // 2]
    meridian = grid.crs.to_dict().get("lon_0", middle[X])  # The seam lies opposite this.
    turns_from_meridian = np.round((lattice[:, X] - meridian) / TURN)
    lattice[:, X] -= TURN * turns_from_meridian
    margin = MARGIN * np.ptp(lattice, axis=0)
    west, south = lattice.min(axis=0) - margin
    east, north = lattice.max(axis=0) + margin
    nearer_pole = math.copysign(90, south + north)
    if _holds_pole(grid, nearer_pole, degrees):
        west = -math.inf
        east = math.inf
    to_seam = TURN / 2 - SEAM_INSET
    west = max(west, meridian - to_seam)
    east = min(east, meridian + to_seam)
    return west, max(south, -90), east, min(north, 90)


def _lattice_in_degrees(grid: Grid, degrees: Any) -> np.ndarray:
    """Return the longitude and latitude of points spread evenly over a grid, less any that are off the Earth."""
    xs, ys = apply(grid.affine, *grid.lattice())
    lattice = reprojected(np.column_stack([xs, ys]), grid.crs, degrees)
    return lattice[np.isfinite(lattice).all(axis=1)]


def _holds_pole(grid: Grid, latitude: float, degrees: Any) -> bool:
    (column,), (row,) = grid.to_pixels(np.array([0.0]), np.array([latitude]), degrees)
    return bool(0 <= column <= grid.width and 0 <= row <= grid.height)


def _on_the_rim(hidden: np.ndarray, box: Bounds, degrees: Any, crs: Any) -> np.ndarray:
    """Return stand-ins for places that a CRS cannot show, such as those behind a satellite's horizon.

    Each is the last point that it can show on the line from the centre of the box to the place, found by bisection.
    """
    west, south, east, north = box
    centre = [(west + east) / 2, (south + north) / 2]
    seen = np.tile(centre, (len(hidden), 1))
    for _ in range(RIM_HALVINGS):
        halfway = (seen + hidden) / 2
        is_seen = np.isfinite(reprojected(halfway, degrees, crs))
        seen = np.where(is_seen, halfway, seen)
        hidden = np.where(is_seen, hidden, halfway)
    return reprojected(seen, degrees, crs)


def _world_width(box: Bounds, degrees: Any, crs: Any) -> float | None:
    """Return the width of the world in x, if the box goes all round it and the projection is cylindrical.

    A grid in such a projection, as Mercator's, may run past the seam. In any other case, return None.
    """
    west, _, east, _ = box
    if not math.isclose(east - west, TURN):
        return None
    at_equator = _span_of_parallel(west, east, 0, degrees, crs)
    further_north = _span_of_parallel(west, east, 45, degrees, crs)
    runs_along_x = at_equator[X] > 1 and abs(at_equator[Y]) < 1
    if runs_along_x and np.allclose(at_equator, further_north):
        return float(at_equator[X])
    return None


def _span_of_parallel(west: float, east: float, latitude: float, degrees: Any, crs: Any) -> np.ndarray:
    """Return the step in a CRS's x and y from one end of a parallel to the other."""
    ends = np.array([(west, latitude), (east, latitude)])
    west_end, east_end = reprojected(ends, degrees, crs)
    return east_end - west_end
