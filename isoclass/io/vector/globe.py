"""Polygons in longitude and latitude: unbroken across 180 degrees, and closed around the poles."""

import math
import re
from typing import Any

import numpy as np
from rasterio.crs import CRS

from isoclass.io.crs import METRES_PER_DEGREE, reproject
from isoclass.io.vector.rings import Rings, X, Y

TURN = 360.0
LONGEST_STEP = 0.5  # degrees, over which an edge may be taken to be straight
LEAST_JUMP = 270.0  # An edge that is drawn over more degrees of longitude than this goes the short way round.
WORLD_BOX_HEIGHT = 90.0  # A ring that spans more degrees of latitude than this is a box around the world.
POLAR_ROUNDS = 3
POLAR_PIECES = 8  # In each round, an edge that passes near a pole is cut into this many.


def degrees_under(crs: Any) -> Any:
    """Return the CRS of longitude and latitude, in degrees, from which this one is projected; failing that, WGS 84."""
    base = crs
    if crs.is_projected:
        base = _projected_from(crs)
    if base:
        _unit, radians = base.units_factor
        if math.isclose(radians, math.radians(1)):
            return base
    return CRS.from_epsg(4326)


def _projected_from(crs: Any) -> CRS | None:
    """Return the geographic CRS inside the WKT of a projected one, or None if it has none."""
    found = re.search(r"GEOGCS\[.*\](?=,PROJECTION)", crs.to_wkt())
    if not found:
        return None
    return CRS.from_wkt(found[0])


def metres_per_unit(crs: Any) -> float:
    """Return the length of a unit of a CRS's coordinates. That of a degree is taken at the equator."""
    if crs.is_geographic:
        return METRES_PER_DEGREE
    _name, metres = crs.linear_units_factor
    return metres


def reprojected(vertices: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Return rows of x and y in another CRS. Those that it cannot show are NaN."""
    return np.column_stack(reproject(vertices[:, X], vertices[:, Y], source, target))


def in_degrees(rings: Rings, crs: Any, degrees: Any, step: float) -> Rings:
    """Return rings from `crs` in the geographic CRS `degrees`, with longitudes that run on across 180 degrees.

    Edges that reprojection would bend are first cut into pieces, of about `step` degrees if `crs` is projected. Rings
    in degrees that have impossibly large coordinates are dropped.
    """
    if crs.is_geographic:
        is_too_large = (np.abs(rings.vertices) > 2 * TURN).any(axis=1)
        rings = rings.chosen(rings.totals(is_too_large) == 0)
        rings = _unwrapped(rings, _drawn_jumps(rings))
        if crs == degrees:
            return rings
        step = LONGEST_STEP  # A change of datum hardly bends an edge.
        rings = rings.densified(step)
    else:
        rings = rings.densified(step * METRES_PER_DEGREE / metres_per_unit(crs))

    rings = _reprojected_finely_near_poles(rings, crs, degrees, step)
    longitudes = rings.vertices[:, X]
    is_jump = np.abs(rings.following(longitudes) - longitudes) > TURN / 2
    return _unwrapped(rings, is_jump)


def _reprojected_finely_near_poles(rings: Rings, crs: Any, degrees: Any, step: float) -> Rings:
    """Return the rings in `degrees`, having divided the edges that sweep through many degrees of longitude."""
    places = reprojected(rings.vertices, crs, degrees)
    for _ in range(POLAR_ROUNDS):
        changes = rings.following(places[:, X]) - places[:, X]
        sweeps = np.abs((changes + TURN / 2) % TURN - TURN / 2)  # in longitude, the short way round
        is_near_pole = sweeps > POLAR_PIECES * step
        if not is_near_pole.any():
            break
        rings = rings.divided(np.where(is_near_pole, POLAR_PIECES, 1))
        places = reprojected(rings.vertices, crs, degrees)
    return rings.moved_to(places)


def _drawn_jumps(rings: Rings) -> np.ndarray:
    """Return which edges cross the end of the longitudes, as from 179 to -179, in rings that were drawn in degrees.

    The long edges of a belt or a box around the world do not count, since they are meant as drawn.
    """
    longitudes = rings.vertices[:, X]
    lengths = np.abs(rings.following(longitudes) - longitudes)
    is_jump = lengths > LEAST_JUMP
    if not is_jump.any():
        return is_jump
    # The top or bottom of a belt around the world is no jump: it joins sides that run along the map's edge.
    latitudes = rings.vertices[:, Y]
    is_side = (lengths == 0) & (rings.following(latitudes) != latitudes)
    is_whole_turn = np.isclose(lengths, TURN)
    is_belt = rings.totals(is_side & rings.following(is_whole_turn)) > 0
    least, greatest = rings.bounds()
    is_world_box = greatest[:, Y] - least[:, Y] > WORLD_BOX_HEIGHT
    is_as_drawn = is_belt | is_world_box
    return is_jump & ~np.repeat(is_as_drawn, rings.sizes)


def _unwrapped(rings: Rings, is_jump: np.ndarray) -> Rings:
    """Return the rings with multiples of 360 degrees added after each jump, so that 179, -179 becomes 179, 181.

    A ring that then goes round the Earth is closed by way of its pole.
    """
    if not is_jump.any():
        return rings
    longitudes = rings.vertices[:, X]
    drops = longitudes - rings.following(longitudes)
    turns = np.where(is_jump, np.round(drops / TURN), 0)
    turns_before = np.cumsum(turns) - turns
    turns_before -= np.repeat(turns_before[rings.starts], rings.sizes)  # Each ring counts from 0.
    vertices = rings.vertices.copy()
    vertices[:, X] += TURN * turns_before
    return _closed_by_the_poles(rings._replace(vertices=vertices), windings=rings.totals(turns))


def _closed_by_the_poles(rings: Rings, windings: np.ndarray) -> Rings:
    """Lead each ring that winds round the Earth back to its start by way of the nearer pole."""
    vertices = rings.vertices
    starts = rings.starts
    sizes = rings.sizes.copy()
    for ring in reversed(np.flatnonzero(windings)):  # Going backwards leaves the earlier starts right.
        stop = starts[ring] + sizes[ring]
        longitude, latitude = vertices[starts[ring]]
        end = longitude + TURN * windings[ring]
        pole = math.copysign(90, vertices[starts[ring] : stop, Y].mean())
        by_the_pole = [(end, latitude), (end, pole), (longitude, pole)]
        vertices = np.insert(vertices, stop, by_the_pole, axis=0)
        sizes[ring] += len(by_the_pole)
    return rings._replace(vertices=vertices, sizes=sizes)
