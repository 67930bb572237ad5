"""What the dimensions of an array stand for, by their names and the attributes of their coordinates."""

import re
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

import numpy as np

from isoclass.bands.info import words_in
from isoclass.io.raster.cubes.multidim import ArrayFile, Description
from isoclass.records import record


class Role(Enum):
    """What a dimension stands for."""

    X = auto()  # on the ground
    Y = auto()
    COLUMN = auto()  # in a sensor's own view
    ROW = auto()
    BAND = auto()  # dates and wavelengths alike


TIME_WORDS = "t time times date dates year month day"
ROLE_WORDS = {
    Role.X: "x xdim xc nx lon long longitude rlon east easting",
    Role.Y: "y ydim yc ny lat latitude rlat north northing",
    Role.COLUMN: "sample samples col cols column columns pixel pixels crosstrack",
    Role.ROW: "line lines row rows scanline downtrack alongtrack",
    Role.BAND: f"{TIME_WORDS} z band bands channel channels wavelength wavelengths variable",
}
SECONDS = {
    "day": 86400,
    "hour": 3600,
    "minute": 60,
    "second": 1,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
    "nanosecond": 1e-9,
}
REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
UNEVENNESS = 0.25  # of a pixel: coordinates are often rounded to 32 bits

# A unit of time, as in "days since 2020-01-01 12:00".
_SINCE = re.compile(r"(\w+?)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+):(\d+)(?::(\d+))?)?")
_WAVELENGTH_UNIT = re.compile(r"nm|um|µm|nanomet\w+|micro(n|met)\w*", re.IGNORECASE)


@record
class Axis:
    """One dimension of an array."""

    name: str
    size: int
    role: Role | None
    values: list[Any]  # its coordinates, if it has any
    unit: str
    calendar: str

    @property
    def is_time(self) -> bool:
        """Whether it counts through time, by its unit or its name."""
        return bool(_SINCE.match(self.unit) or set(words_in(self.name)) & set(TIME_WORDS.split()))

    def step(self) -> float | None:
        """Return the distance from each coordinate to the next, if these are evenly spaced on the ground."""
        if self.role not in (Role.X, Role.Y) or len(self.values) < 2 or self._has_non_numbers():
            return None
        step = (self.values[-1] - self.values[0]) / (self.size - 1)
        even = self.values[0] + step * np.arange(self.size)
        if np.abs(even - self.values).max() >= UNEVENNESS * abs(step):
            return None
        return step

    def labels(self, with_times: bool = False) -> list[str] | None:
        """Return the date, the wavelength or the name at each place, if the coordinates are any of these.

        Dates have their times of day if those are asked for, or if they are needed to tell the places apart.
        """
        dates = self._dates()
        if dates:
            days = [date.date().isoformat() for date in dates]
            if len(set(days)) == len(days) and not with_times:
                return days
            return [date.isoformat(timespec="seconds") for date in dates]
        if self.values and all(isinstance(value, str) for value in self.values):
            return self.values
        if self.values and _WAVELENGTH_UNIT.fullmatch(self.unit) and not self._has_non_numbers():
            return [f"{value:g} {self.unit}" for value in self.values]
        return None

    def _has_non_numbers(self) -> bool:
        """Return whether any coordinate is no number. GDAL also gives NaN as text."""
        return not all(isinstance(value, int | float) for value in self.values)

    def _dates(self) -> list[datetime]:
        """Return the coordinates as dates, or nothing if they are not dates of the real calendar."""
        since = _SINCE.match(self.unit)
        if not since or self.calendar.lower() not in REAL_CALENDARS:
            return []
        unit, *start_parts = since.groups(default="0")
        unit_seconds = SECONDS.get(unit.lower())
        if not unit_seconds:
            return []
        year, month, day, hour, minute, second = map(int, start_parts)
        try:
            start = datetime(year, month, day, hour, minute, second)
            return [start + timedelta(seconds=value * unit_seconds) for value in self.values]
        except (ValueError, OverflowError, TypeError):  # no real dates after all
            return []


def axes_of(file: ArrayFile, array: Description) -> list[Axis]:
    """Return the dimensions of an array, in the order in which it is stored."""
    dimensions = zip(array["dimensions"], array["dimension_size"])
    return [_read_axis(file, dimension, size) for dimension, size in dimensions]


def _read_axis(file: ArrayFile, dimension: str | Description, size: int) -> Axis:
    """Describe one dimension of a cube, with its coordinate's values if there is one for each step."""
    full_name = dimension if isinstance(dimension, str) else dimension["name"]
    _group, _, name = full_name.rpartition("/")
    coordinate_name = _coordinate_of(file, full_name)
    coordinate = {}
    values = []
    if coordinate_name:
        coordinate = file.arrays[coordinate_name]
        values = file.values(coordinate_name)
    if len(values) != size:
        values = []
    unit = coordinate.get("unit", "")
    calendar = coordinate.get("attributes", {}).get("calendar", "standard")
    return Axis(name, size, role_of(name, coordinate), values, unit, calendar)


def image_axes(axes: list[Axis]) -> tuple[Axis, Axis] | None:
    """Return the axes of the rows and of the columns, or None if the file does not show which they are."""
    rows = [axis for axis in axes if axis.role in (Role.Y, Role.ROW)]
    columns = [axis for axis in axes if axis.role in (Role.X, Role.COLUMN)]
    unknown = [axis for axis in axes if axis.role is None and axis.size > 1]
    # Axes of unknown role stand in for the missing ones, if there are exactly as many.
    if not rows and not columns:
        if len(unknown) == 2:
            return unknown[0], unknown[1]
    elif not rows:
        rows = unknown
    elif not columns:
        columns = unknown
    if len(rows) == len(columns) == 1:
        return rows[0], columns[0]
    return None


def _coordinate_of(file: ArrayFile, dimension: str) -> str | None:
    """Return the name of the array that holds a dimension's coordinates, or None if there is none.

    An array of wavelengths along the dimension is preferred to the array that has the dimension's own name.
    """
    along = [name for name, array in file.arrays.items() if array.get("dimensions") == [dimension]]
    for name in along:
        unit = file.arrays[name].get("unit", "")
        if "wavelength" in name.lower() and _WAVELENGTH_UNIT.fullmatch(unit):
            return name
    if dimension in along:
        return dimension
    return None


def role_of(name: str, coordinate: Description) -> Role | None:
    """Return what a dimension stands for. The attributes of its coordinates count for more than its name."""
    attributes = coordinate.get("attributes", {})
    unit = coordinate.get("unit", "")
    if _SINCE.match(unit) or _WAVELENGTH_UNIT.fullmatch(unit) or coordinate.get("datatype") == "String":
        return Role.BAND
    for clue in (attributes.get("axis", ""), attributes.get("standard_name", ""), unit, name):
        words = set(words_in(str(clue)))
        roles = [role for role, known in ROLE_WORDS.items() if words & set(known.split())]
        if len(roles) == 1:
            return roles[0]
    return None
