"""A DataArray or a Dataset as an image: which dimensions are its rows and columns, and what its bands are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray

from isoclass.bands.info import Units
from isoclass.errors import UsageError
from isoclass.imagery.memory.image import MemoryImage, Variable
from isoclass.imagery.memory.xarray_grid import find_coordinates
from isoclass.imagery.naming import describe_band, is_a_name, stem_of
from isoclass.imagery.quality import quality_layer
from isoclass.imagery.source import Source, Tiling
from isoclass.imagery.stored import StoredBand
from isoclass.io.raster.cubes.axes import REAL_CALENDARS, Axis, Role, role_of
from isoclass.io.raster.cubes.band_names import band_names
from isoclass.io.raster.window import Window
from isoclass.limits import MAX_BANDS

EPOCH_SECONDS = "seconds since 1970-01-01"
NODATA_KEYS = ("_FillValue", "nodata", "missing_value")
UNNAMED_VARIABLES = ("band_data", "__xarray_dataarray_variable__")  # as rioxarray and xarray call them

Place = tuple[int, ...]  # of a band, along each dimension other than the rows and the columns


class _XarrayVariable(Variable):
    """One DataArray, of which only the window and the bands that are asked for are ever computed."""

    def __init__(self, name: str, array: Any, rows: Axis, columns: Axis) -> None:
        self.name = name
        self.band_axes = [_axis(array, key) for key in array.dims if key not in (rows.name, columns.name)]
        self.places: list[Place] = list(product(*(range(axis.size) for axis in self.band_axes)))
        self._variable = array.variable
        self._row_dimension = rows.name
        self._column_dimension = columns.name

    def planes(self, indexes: Sequence[int], window: Window) -> list[np.ndarray]:
        """Compute a window of these bands in one go, since they may share their chunks."""
        places = [self.places[index - 1] for index in indexes]
        band_dimensions = [axis.name for axis in self.band_axes]
        # For each dimension of bands, these are the positions along it that any of the bands has.
        needed = [sorted(set(along_one_dimension)) for along_one_dimension in zip(*places)]

        cut = self._variable.isel(
            {
                self._row_dimension: slice(window.top, window.bottom),
                self._column_dimension: slice(window.left, window.right),
            }
        )
        for dimension, positions in zip(band_dimensions, needed):
            if len(positions) < cut.sizes[dimension]:
                cut = cut.isel({dimension: positions})
        values = cut.compute().transpose(*band_dimensions, self._row_dimension, self._column_dimension).values

        planes = []
        for place in places:
            place_in_cut = tuple(positions.index(position) for positions, position in zip(needed, place))
            planes.append(values[place_in_cut])
        return planes


def describe_xarray(image: Any) -> MemoryImage:
    """Describe a DataArray, or a Dataset whose variables over the rows and columns are its bands."""
    name = f"the {type(image).__name__}"
    rows, columns = _image_axes(image, name)
    arrays = [image]
    if isinstance(image, xarray.Dataset):
        arrays = [array for array in image.data_vars.values() if {rows.name, columns.name} <= set(array.dims)]
    _check_contents(arrays, rows, columns, name)

    bands = []
    for array in arrays:
        variable_name = name
        if len(arrays) > 1:
            variable_name = f"{array.name} of {name}"
        bands += _bands_of(array, _XarrayVariable(variable_name, array, rows, columns))
    coordinates = find_coordinates(image, arrays[0], rows, columns, name)
    return MemoryImage(name, coordinates.grid, bands, _tiling(arrays, rows, columns), coordinates)


def time_steps(image: Any) -> list[tuple[Any, str]]:
    """Return each time step of a DataArray or a Dataset, with its date as text, which is empty if it has none.

    An object without a dimension of time is one step. Variables that do not change with time are left out.
    """
    axes = [_axis(image, dimension) for dimension in image.dims]
    time_axes = [axis for axis in axes if axis.is_time]
    if not time_axes:
        dates = [name for name, values in image.coords.items() if values.ndim == 0 and values.dtype.kind == "M"]
        if not dates:
            return [(image, "")]
        return [(image, str(image.coords[dates[0]].values))]

    axis = time_axes[0]
    if isinstance(image, xarray.Dataset):
        image = image[[name for name, array in image.data_vars.items() if axis.name in array.dims]]
    labels = axis.labels(with_times=True) or [""] * axis.size
    return [(image.isel({axis.name: position}), label) for position, label in enumerate(labels)]


def _check_contents(arrays: Sequence[Any], rows: Axis, columns: Axis, name: str) -> None:
    """Refuse variables that have no pixels, that are not numbers, or that have too many bands in all."""
    if not arrays or not all(array.size for array in arrays):
        raise UsageError(f"{name} has no pixels over {rows.name} and {columns.name}; check how it was sliced")
    for array in arrays:
        if array.dtype.kind not in "iuf":
            raise UsageError(f"{array.name or name} is of type {array.dtype}; convert it to numbers, or leave it out")
    band_count = sum(array.size for array in arrays) // (rows.size * columns.size)
    if band_count > MAX_BANDS:
        raise UsageError(f"{name} has {band_count} bands, and the limit is {MAX_BANDS}; select some of them first")


# Dimensions


def _image_axes(image: Any, name: str) -> tuple[Axis, Axis]:
    """Return the axes of the rows and of the columns. Their order says nothing, so unknown ones are refused."""
    axes = [_axis(image, dimension) for dimension in image.dims]
    rows = [axis for axis in axes if axis.role in (Role.Y, Role.ROW)]
    columns = [axis for axis in axes if axis.role in (Role.X, Role.COLUMN)]
    if len(rows) != 1 or len(columns) != 1:
        listed = ", ".join(f"{axis.name} of {axis.size}" for axis in axes)
        raise UsageError(
            f"{name} does not say which of its dimensions are the rows and the columns ({listed}); "
            "call one y and one x, with .rename"
        )
    return rows[0], columns[0]


def _axis(image: Any, dimension: str) -> Axis:
    """Return a dimension as an `Axis`, the form that those of NetCDF files have too. Dates become seconds."""
    size = image.sizes[dimension]
    if dimension not in image.coords:
        return Axis(dimension, size, role_of(str(dimension), {}), [], "", "standard")

    coordinate = image.coords[dimension]
    values = coordinate.values
    unit = str(coordinate.attrs.get("units", ""))
    are_cftime_dates = size > 0 and getattr(values[0], "calendar", None) in REAL_CALENDARS
    if are_cftime_dates:
        values = np.array([date.isoformat() for date in values], "datetime64[s]")
    if values.dtype.kind == "M":
        values = values.astype("datetime64[s]").astype(np.int64)
        unit = EPOCH_SECONDS
    clues = {"attributes": coordinate.attrs}
    if unit != "pixel":  # odc-geo gives that unit to both axes of a rotated grid.
        clues["unit"] = unit
    role = role_of(str(dimension), clues)
    return Axis(dimension, size, role, values.tolist(), unit, "standard")


def _tiling(arrays: Sequence[Any], rows: Axis, columns: Axis) -> Tiling:
    """Return the largest of the variables' chunks, so that each is computed once in a pass."""
    tilings = []
    for array in arrays:
        if array.chunks:
            heights = array.variable.chunksizes[rows.name]
            widths = array.variable.chunksizes[columns.name]
            # Slicing leaves the first chunk shorter than the others.
            offset = (max(widths) - widths[0], max(heights) - heights[0])
            tilings.append(Tiling((max(heights), max(widths)), offset))
    return max(tilings, key=lambda tiling: math.prod(tiling.shape), default=Source.tiling)


# Bands


def _bands_of(array: Any, variable: _XarrayVariable) -> list[StoredBand]:
    """Describe the bands of one DataArray as they would be described in the file that it was read from."""
    count = len(variable.places)
    stem = stem_of(str(array.encoding.get("source", "")))
    descriptions = _descriptions(array, variable)
    scales = _for_each_band(array, variable, "scales") or [array.attrs.get("scale_factor", 1)] * count
    offsets = _for_each_band(array, variable, "offsets") or [array.attrs.get("add_offset", 0)] * count
    nodata_values = _nodata_values(array)

    bands = []
    for position, place in enumerate(_places_in_file(array, variable)):
        description = descriptions[position]
        info = describe_band(description, stem, place, float(scales[position]), float(offsets[position]))
        if _was_unpacked(array):
            info = replace(info, units=Units(1, 0))
        band = StoredBand(
            source=variable,
            index=position + 1,
            info=info,
            dtype=array.dtype,
            nodata=next(iter(nodata_values), None),
            reserved=tuple(nodata_values[1:]),
            quality=quality_layer(description),
        )
        bands.append(band)
    return bands


def _nodata_values(array: Any) -> list[float]:
    """Return the values that a DataArray's attributes declare to be nodata. CF allows a list of them."""
    values = []
    for key in NODATA_KEYS:
        if array.attrs.get(key) is not None:
            values += np.array(array.attrs[key], float).ravel().tolist()
    return values


def _was_unpacked(array: Any) -> bool:
    """Return whether xarray has applied a scale and an offset in reading, so that it holds true values."""
    encoding = array.encoding
    return encoding.get("scale_factor", 1) != 1 or encoding.get("add_offset", 0) != 0 or "scales" in encoding


def _descriptions(array: Any, variable: _XarrayVariable) -> list[str]:
    """Return a description of each band, such as "red 2023-06-01". It is empty if nothing names the band."""
    subject = _own_name(array)
    long_names = [str(name or "") for name in _for_each_band(array, variable, "long_name")]
    has_labels = any(axis.labels() for axis in variable.band_axes)
    if len(variable.places) == 1 and not has_labels:
        return [subject or _lone_long_name(array, long_names)]

    axes = list(variable.band_axes)
    for along, axis in enumerate(axes):
        if axis.name == "band" and long_names and not axis.labels():
            # The file's names for its bands take the place of their numbers, and need no subject.
            by_position = {place[along]: name for place, name in zip(variable.places, long_names)}
            axes[along] = replace(axis, values=list(by_position.values()))
            subject = ""
    names = band_names(subject, axes, variable.places)
    if names is None:
        return [""] * len(variable.places)
    return [name.strip() for name in names]


def _own_name(array: Any) -> str:
    """Return a DataArray's name, unless that is a mere placeholder."""
    name = str(array.name or "")
    if name in UNNAMED_VARIABLES or not is_a_name(name):
        return ""
    return name


def _lone_long_name(array: Any, long_names: Sequence[str]) -> str:
    """Return the long_name of a DataArray of one band, which is a list if that band was cut from several."""
    if long_names:
        return long_names[0]
    long_name = array.attrs.get("long_name")
    if isinstance(long_name, str):
        return long_name
    return ""


def _for_each_band(array: Any, variable: _XarrayVariable, key: str) -> list[Any]:
    """Return each band's entry in an attribute that rioxarray made with one for every band of the file.

    Slicing leaves such a list as it was, so the coordinate band says which entries are meant. The result is empty
    if there is no such list, or if it does not fit.
    """
    entries = array.attrs.get(key)
    if not isinstance(entries, tuple | list | np.ndarray):
        return []
    numbers = _band_numbers(array, variable)
    if numbers and max(numbers) <= len(entries):
        return [entries[number - 1] for number in numbers]
    if len(entries) == len(variable.places):
        return list(entries)
    return []


def _band_numbers(array: Any, variable: _XarrayVariable) -> list[int]:
    """Return each band's number in its file, from 1, if the coordinate band holds such numbers."""
    if "band" not in array.coords:
        return []
    numbers = array.coords["band"].values
    if numbers.dtype.kind not in "iu" or numbers.min() < 1:
        return []
    if numbers.ndim == 0:
        return [int(numbers)] * len(variable.places)
    dimensions = [axis.name for axis in variable.band_axes]
    if "band" not in dimensions:
        return []
    along = dimensions.index("band")
    return [int(numbers[place[along]]) for place in variable.places]


def _places_in_file(array: Any, variable: _XarrayVariable) -> list[tuple[int, int]]:
    """Return each band's index from 1 with the count of the bands, by which bands that have no names are matched."""
    count = len(variable.places)
    indexes = list(range(1, count + 1))
    numbers = _band_numbers(array, variable)
    if sorted(numbers) == indexes:  # They are all of a file's bands, perhaps in another order.
        indexes = numbers
    return [(index, count) for index in indexes]
