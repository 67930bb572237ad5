"""Dates as users type them, and as the names of files and bands hold them."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from isoclass.errors import UsageError

_YEAR = r"(?P<year>19\d\d|20\d\d)"
_TIME = r"(?P<hour>[0-2]\d):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d))?"
_BEFORE_TIME = r"(?:T|(?<=\d{8})| (?=\d\d:))"
# Seven digits are a year and its day only in the names of MODIS, AppEEARS, early Landsat and HLS.
_BEFORE_ORDINAL = r"(?:(?<=[^a-z]A)|(?<=doy)|(?<=L[A-Z]\d{7})|(?<=\.)(?=\d{7}T))"
# In the order in which they are trusted: 2023-06-01T10:04 or 20230601; a day of the year, A2023152; and 2023-06.
_WRITTEN = (
    rf"(?<!\d){_YEAR}(?P<mark>[-_./]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)(?:{_BEFORE_TIME}{_TIME})?(?!\d)",
    rf"{_BEFORE_ORDINAL}{_YEAR}(?P<ordinal>\d{{3}})(?:T{_TIME})?(?!\d)",
    rf"(?<!\d){_YEAR}[-_](?P<month>\d\d)(?![-_.]?\d|[a-z])",
)
_TYPED = re.compile(r"(?P<year>[12]\d{3})(?:-?(?P<month>\d\d)(?:-?(?P<day>\d\d))?)?", re.ASCII)


class Moment(NamedTuple):
    """When a scene was taken, in universal time."""

    day: date
    clock: time | None = None

    def __str__(self) -> str:
        if self.clock is None:
            return str(self.day)
        return f"{self.day}T{self.clock}"


class Dated(NamedTuple):
    """A text that holds a date."""

    moment: Moment
    rest: str  # the text without it


def find_date(text: str) -> Dated | None:
    """Return the first date in a text, with its time of day if that follows, or None if there is no date."""
    for pattern in _WRITTEN:
        for found in re.finditer(pattern, text, re.IGNORECASE | re.ASCII):
            with suppress(ValueError):  # Other numbers may look like a date.
                rest = f"{text[: found.start()].strip(' _-.')} {text[found.end() :].strip(' _-.')}"
                return Dated(_moment(found.groupdict()), rest.strip())
    return None


def moment_in(text: str) -> Moment | None:
    """Return the first date in a text, with any time of day, or None."""
    dated = find_date(text)
    if dated is None:
        return None
    return dated.moment


def _moment(parts: dict[str, str | None]) -> Moment:
    """Return the moment that the parts of a written date give, or raise ValueError. A bare month is its first day."""
    numbers = {name: int(part) for name, part in parts.items() if part and part.isdigit()}
    day = date(numbers["year"], numbers.get("month", 1), numbers.get("day", 1))
    if "ordinal" in numbers:
        day += timedelta(numbers["ordinal"] - 1)
        if day.year != numbers["year"]:
            raise ValueError("the year has no such day")
    if "hour" not in numbers:
        return Moment(day)
    return Moment(day, time(numbers["hour"], numbers["minute"], numbers.get("second", 0)))


def date_range(given: object) -> tuple[date, date]:
    """Return the first and the last day of FROM/TO, or of a pair of dates.

    An end may be a whole month or year, or be left out, which makes it `date.min` or `date.max`. One end alone is both.
    """
    if isinstance(given, tuple | list):
        ends = [_as_text(end) for end in given]
    else:
        ends = [end.strip() for end in _as_text(given).split("/")]
    try:
        if len(ends) not in (1, 2) or not any(ends):
            raise ValueError("there must be one or two")
        first, _ = _days_of(ends[0])
        _, last = _days_of(ends[-1])
    except ValueError:
        raise UsageError(
            f"`dates` cannot be {'/'.join(ends)[:60]!r}; give FROM/TO, as in 2023-03-01/2023-10-31 or 2023-03/2023-10"
        ) from None
    if first > last:
        raise UsageError(f"`dates` ends on {last}, before it begins; give the earlier date first")
    return first, last


def _as_text(end: object) -> str:
    if isinstance(end, datetime):
        return end.date().isoformat()
    return str(end or "")


def _days_of(text: str) -> tuple[date, date]:
    """Return the first and the last day of a day, a month, a year or all time. Raise ValueError for other text."""
    if text in ("", ".."):
        return date.min, date.max
    found = _TYPED.fullmatch(text)
    if not found:
        raise ValueError("it is no date")
    year = int(found["year"])
    if not found["month"]:
        return date(year, 1, 1), date(year, 12, 31)
    month = int(found["month"])
    if not found["day"]:
        _, day_count = calendar.monthrange(year, month)
        return date(year, month, 1), date(year, month, day_count)
    day = date(year, month, int(found["day"]))
    return day, day
