"""Comparing coordinate reference systems, and taking points from one to another."""

from typing import Any

import numpy as np
from rasterio.crs import CRS

from isoclass.errors import FileError
from isoclass.io.gdal_errors import GDAL_ERRORS, gdal_cause

METRES_PER_DEGREE = 111_320.0
LONGEST_CAUSE = 80  # characters of GDAL's message, which goes on to spell out both CRSs


def is_on_a_globe(crs: Any) -> bool:
    """Return whether there is a CRS, and its coordinates can be turned into longitude and latitude."""
    return bool(crs and (crs.is_projected or crs.is_geographic))


def is_same_on_the_ground(one: Any, other: Any) -> bool:
    """Return whether two CRSs give a place the same coordinates, whatever they say of heights."""
    return one == other or _horizontal(one) == _horizontal(other)


def _horizontal(crs: Any) -> CRS:
    """Return a CRS without its vertical datum or its axis of heights."""
    crs = CRS.from_user_input(crs)
    definition = crs.to_dict(projjson=True)
    if definition.get("type") == "CompoundCRS":
        return CRS.from_dict(definition["components"][0])
    if len(_axes_in(definition)) <= 2:
        return crs
    for part in (definition, definition.get("base_crs", {})):
        part.pop("id", None)
        del _axes_in(part)[2:]
    return CRS.from_dict(definition)


def _axes_in(definition: dict[str, Any]) -> list[Any]:
    return definition.get("coordinate_system", {}).get("axis", [])


def reproject(xs: np.ndarray, ys: np.ndarray, source: Any, target: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return points in another CRS. Those that it cannot show become NaN. With either CRS None, they stay."""
    if source is None or target is None or source == target or not xs.size:
        return xs, ys
    points = _reproject_flat(xs.ravel(), ys.ravel(), source, target)
    points[~np.isfinite(points)] = np.nan
    new_xs, new_ys = points
    return new_xs.reshape(xs.shape), new_ys.reshape(xs.shape)


def _reproject_flat(xs: np.ndarray, ys: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Reproject flat arrays of points, and return a row of x and a row of y. A point that fails is not finite."""
    from rasterio.warp import transform

    try:
        return np.array(transform(source, target, xs, ys))
    except GDAL_ERRORS as error:
        if "coordinate operations" in str(error):
            cause = gdal_cause(error)[:LONGEST_CAUSE]
            raise FileError(f"two inputs are in CRSs that cannot be joined ({cause})") from error
    # One point that cannot be shown fails the whole call, so halve until it stands alone.
    if len(xs) == 1:
        return np.full((2, 1), np.nan)
    half = len(xs) // 2
    first_half = _reproject_flat(xs[:half], ys[:half], source, target)
    second_half = _reproject_flat(xs[half:], ys[half:], source, target)
    return np.hstack([first_half, second_half])
