"""Read an array of a netCDF, HDF5 or Zarr file by its dimensions and attributes.

GDAL takes the last two dimensions for rows and columns, whatever they are, and names no band. Where its reading is
wrong, a VRT shows the array the right way round.
"""

import os
import re
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from affine import Affine
from rasterio.crs import CRS

from isoclass.errors import FileError
from isoclass.io.raster.byte_ranges import vsi_name
from isoclass.io.raster.cubes.axes import UNEVENNESS, Axis, Role, axes_of, image_axes
from isoclass.io.raster.cubes.band_names import band_names, subject_of
from isoclass.io.raster.cubes.multidim import ArrayFile, Description, open_arrays
from isoclass.io.raster.cubes.view import Plane, cube_view
from isoclass.limits import MAX_STORED_BANDS

# As in NETCDF:"cube.nc":red, or ZARR:cube.zarr:/red:0 for the first slice.
_SUBDATASET = re.compile(
    r"(netcdf|hdf5|zarr):"
    r'("(?P<quoted_file>[^"]+)"|(?P<file>([\w/]+://)?[^:]+))'
    r"(:(?P<array>[^:]+)(?P<slice>(:\d+)*))?",
    re.IGNORECASE,
)


class Cube(NamedTuple):
    """What has to be added to GDAL's reading of an array."""

    band_names: list[str] | None = None
    view: str | None = None  # a VRT to read in place of the dataset
    has_undated_steps: bool = False  # whether it has a dimension of time that gives no dates


class _Subdataset(NamedTuple):
    file_name: str
    array_name: str  # empty if the file alone is named
    slice_indexes: tuple[int, ...]  # along the first dimensions


class _Orientation(NamedTuple):
    transform: Affine | None
    is_flipped: bool  # whether the rows are stored from the bottom up
    is_as_gdal_reads: bool


def read_cube(path: str, dataset: Any) -> Cube:
    """Return the band names of the array that GDAL has opened, and a VRT to read if GDAL's own reading is wrong.

    An array of several planes is refused if it does not show which of its axes are the rows and the columns.
    """
    file_name, given_name, slice_indexes = _parse_name(dataset.name)
    try:
        with open_arrays(file_name, dataset.driver.removesuffix("Image")) as file:
            given_name = given_name or dataset.tags(1).get("NETCDF_VARNAME", "")
            array_name = _full_name(file, given_name, file_name)
            array = file.arrays[array_name]
            axes = axes_of(file, array)
            mapping = _grid_mapping(file, array_name)
    except OSError as error:
        if dataset.count == 1:
            return Cube()
        raise _unknown_axes(path, str(error)) from error

    rows_and_columns = image_axes(axes)
    if not rows_and_columns:
        long_axes = [axis for axis in axes if axis.size > 1]
        if dataset.count == 1 and len(long_axes) <= 2:
            return Cube()
        listed = ", ".join(f"{axis.name} of {axis.size}" for axis in axes)
        raise _unknown_axes(path, f"its dimensions are {listed}")
    rows, columns = rows_and_columns
    band_axes = [axis for axis in axes if axis not in rows_and_columns]
    places = _band_places(path, band_axes, slice_indexes)
    names = band_names(subject_of(file_name, array_name), band_axes, places)

    has_undated_steps = any(axis.is_time and axis.size > 1 and not axis.labels() for axis in band_axes)

    crs = dataset.crs or _crs(mapping, rows, columns)
    orientation = _orientation(dataset, axes, rows, columns, crs)
    is_unsigned = _is_marked_unsigned(dataset)
    gdal_missed_crs = bool(crs) and not dataset.crs
    if orientation.is_as_gdal_reads and not gdal_missed_crs and not is_unsigned:
        return Cube(names, None, has_undated_steps)

    order = [axes.index(axis) for axis in (*band_axes, rows, columns)]
    planes = [Plane(file_name, array_name, order, place, orientation.is_flipped) for place in places]
    shape = (rows.size, columns.size)
    view = cube_view(dataset, array, planes, shape, orientation.transform, crs, is_unsigned)
    return Cube(names, view, has_undated_steps)


def _parse_name(name: str) -> _Subdataset:
    """Split a name such as ZARR:cube.zarr:/red:0 into the file, the array and the indexes of the slice."""
    parts = _SUBDATASET.fullmatch(name)
    if not parts:
        return _Subdataset(vsi_name(name), "", ())
    file_name = parts["quoted_file"] or parts["file"]
    indexes = re.findall(r"\d+", parts["slice"] or "")
    return _Subdataset(vsi_name(file_name), parts["array"] or "", tuple(map(int, indexes)))


def _band_places(path: str, band_axes: list[Axis], slice_indexes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return each band's indexes along the band axes. Only those that begin with `slice_indexes` are included."""
    ranges = [range(axis.size) for axis in band_axes]
    places = [place for place in product(*ranges) if place[: len(slice_indexes)] == slice_indexes]
    if len(places) > MAX_STORED_BANDS:
        raise FileError(f"{path} has {len(places)} bands, and the limit is {MAX_STORED_BANDS}; cut it down first")
    return places


def _orientation(dataset: Any, axes: list[Axis], rows: Axis, columns: Axis, crs: CRS | None) -> _Orientation:
    """Return how the array lies on the ground, and whether GDAL has that right."""
    gdal_has_axes = axes[-2:] == [rows, columns] and dataset.shape == (rows.size, columns.size)
    gdal_has_grid = gdal_has_axes and not dataset.transform.is_identity
    if gdal_has_grid and _has_stale_transform(dataset, rows, columns, crs):
        gdal_has_grid = False
    gdal_flips = dataset.driver == "netCDF"  # by its convention, where the file does not tell
    if gdal_has_grid:
        transform = dataset.transform
    else:
        transform = _transform(rows, columns, crs)

    row_step = rows.step()
    if transform and row_step:
        is_flipped = (row_step > 0) != (transform.e > 0)
    elif rows.role == Role.ROW and not gdal_has_grid:
        is_flipped = False  # A sensor's lines count from the top.
    else:
        is_flipped = gdal_flips

    is_right_without_grid = gdal_has_axes and not transform and is_flipped == gdal_flips
    return _Orientation(transform, is_flipped, is_as_gdal_reads=gdal_has_grid or is_right_without_grid)


def _has_stale_transform(dataset: Any, rows: Axis, columns: Axis, crs: CRS | None) -> bool:
    """Return whether GDAL has taken a saved transform that the coordinates belie, as after a cut or a sort."""
    tags = dataset.tags()
    if "NC_GLOBAL#GDAL" in tags or not any(key.endswith("#GeoTransform") for key in tags):
        return False
    own = _transform(rows, columns, crs)
    saved = dataset.transform
    if own is None or not saved.is_rectilinear or columns.unit.startswith(("rad", "pixel")):
        return False
    are_indexes = columns.step() == 1 and 0 <= columns.values[0] <= 1
    if are_indexes:
        return False
    is_bottom_up = rows.values[-1] > rows.values[0]
    return is_bottom_up or not own.almost_equals(saved, UNEVENNESS * abs(saved.a))


def _unknown_axes(path: str, cause: str) -> FileError:
    return FileError(
        f"{path} does not say which of its axes are rows and columns ({cause}); if they are the last two, give it as "
        f"'vrt://{path}', or else name the dimensions y, x and band, as h5py or xarray can"
    )


def _full_name(file: ArrayFile, name: str, file_name: str) -> str:
    """Return the full name, such as /group/red, of the array that `name` means, or raise OSError.

    An empty name stands for the file's own. Only arrays of two or more dimensions count. An exact match is preferred,
    then a match in any group, and then the file's only such array.
    """
    images = [full for full, array in file.arrays.items() if len(array.get("dimensions", ())) >= 2]
    wanted = "/" + (name.strip('"/') or os.path.basename(file_name))
    exact = [full for full in images if full.replace(" ", "_") == wanted.replace(" ", "_")]
    in_any_group = [full for full in images if full.endswith(wanted)]
    for candidates in (exact, in_any_group, images):
        if len(candidates) == 1:
            return candidates[0]
    raise OSError("GDAL does not list it among the file's arrays")


def _grid_mapping(file: ArrayFile, array_name: str) -> Description:
    """Return the attributes of the array's grid mapping, which only GDAL's driver for netCDF looks for.

    Arithmetic in xarray drops the link to it, and leaves it under the name that rioxarray and odc-geo give it.
    """
    mapping = file.arrays[array_name].get("attributes", {}).get("grid_mapping", "spatial_ref")
    group, _, _ = array_name.rpartition("/")
    return file.arrays.get(f"{group}/{mapping}", {}).get("attributes", {})


def _crs(mapping: Description, rows: Axis, columns: Axis) -> CRS | None:
    """Return the CRS of a grid mapping. Without one, axes of latitude and longitude are taken to be in WGS 84."""
    with suppress(KeyError, ValueError):
        return CRS.from_user_input(mapping.get("crs_wkt") or mapping["spatial_ref"])
    are_degrees = rows.name.lower() in ("lat", "latitude") and columns.name.lower() in ("lon", "longitude")
    if are_degrees and rows.step() and columns.step():
        return CRS.from_epsg(4326)
    return None


def _transform(rows: Axis, columns: Axis, crs: CRS | None) -> Affine | None:
    """Return the north-up transform whose pixel centres are the axes' coordinates, or None unless evenly spaced."""
    row_step = rows.step()
    column_step = columns.step()
    if not row_step or not column_step:
        return None
    left = columns.values[0] - column_step / 2
    top = max(rows.values) + abs(row_step) / 2
    factor = 1.0  # from the unit of the coordinates to that of the CRS
    if columns.unit == "km" and crs and crs.is_projected:
        _unit, metres_per_unit = crs.linear_units_factor
        factor = 1000 / metres_per_unit
    return Affine(factor * column_step, 0, factor * left, 0, -factor * abs(row_step), factor * top)


def _is_marked_unsigned(dataset: Any) -> bool:
    """Return whether the array is marked _Unsigned, in a file that GDAL did not write.

    GDAL heeds that mark reliably only in its own files.
    """
    tags = dataset.tags() | dataset.tags(1)
    return tags.get("_Unsigned", "").lower() == "true" and "NC_GLOBAL#GDAL" not in tags
