"""Parsers for option values. Each takes text, and raises ValueError with what is expected."""

import math
import os
import re
from collections.abc import Callable
from typing import Any

import click

from isoclass.io.request import Amount, Input
from isoclass.limits import MAX_BANDS, MAX_CLASSES

Parser = Callable[[str], Any]
LARGEST_WHOLE = 2**53
_CLASSIC_SUFFIX = re.compile(r"(?P<path>.+?)\s*\((?P<window>[-\d\s,.]*)(?::(?P<bands>[-\w\s,]*))?\)", re.DOTALL)


class Parsed(click.ParamType):
    def __init__(self, parser: Parser, name: str) -> None:
        self.parser, self.name = parser, name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parser(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(f"{value[:60]!r}: {error}", param, ctx)


def whole(low: int = -LARGEST_WHOLE, high: int = LARGEST_WHOLE) -> Parser:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*[+-]?\d{1,17}\s*", text, re.ASCII) or not low <= int(text) <= high:
            raise ValueError(f"give a whole number{_span(low, high)}")
        return int(text)

    return parse


def number(low: float = -math.inf, high: float = math.inf, ends: str = "[]") -> Parser:
    """`ends` says which bounds are allowed, as intervals are written."""

    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        is_end = (value == low and ends[0] == "(") or (value == high and ends[1] == ")")
        if not (low <= value <= high and abs(value) < 1e100) or is_end:
            excluded = " and ".join(f"{end:g}" for end, mark in zip((low, high), ends) if mark in "()")
            raise ValueError(f"give a number{_span(low, high)}{f', other than {excluded}' if excluded else ''}")
        return value

    return parse


def _span(low: float, high: float) -> str:
    return (f" from {low:g}" if low > -LARGEST_WHOLE else "") + (f" to {high:g}" if high < LARGEST_WHOLE else "")


def items(text: str) -> list[str]:
    """'10,20', '(10, 20)' or '10 20'."""
    text = text.strip()
    if text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1]
    return re.split(r"\s*,\s*|\s+", text.strip())


def several(parser: Parser, count: int | None = None, rising: bool = False) -> Parser:
    def parse(text: str) -> tuple[Any, ...]:
        values = tuple(map(parser, items(text)))
        if count and len(values) != count:
            raise ValueError(f"give {count} values, with commas between")
        if rising and sorted(values) != list(values):
            raise ValueError("give the lower value first")
        return values

    return parse


def bands(text: str) -> tuple[int | str, ...]:
    """Numbers, ranges of them, and names."""
    chosen: list[int | str] = []
    for item in items(re.sub(r"(?<=\d)\s*-\s*", "-", text)):
        match = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", item, re.ASCII)
        if match and 1 <= int(match[1]) <= int(match[2] or match[1]):
            chosen += range(int(match[1]), int(match[2] or match[1]) + 1)
        elif not match and re.search(r"[^\W\d]|\d-\d+-\d", item):
            chosen.append(item)
        else:
            raise ValueError("give band numbers from 1, as in 1,2,4-6, or names, as in red,nir")
        if len(chosen) > MAX_BANDS:
            raise ValueError(f"the limit is {MAX_BANDS} bands")
    return tuple(chosen)


def window(text: str) -> tuple[int, ...]:
    values = several(whole(0), 4)(text)
    if not all(values[2:]):
        raise ValueError("the width and height must be at least 1")
    return values


def bbox(text: str) -> tuple[float, ...]:
    west, south, east, north = values = several(number(), 4)(text)
    if west >= east or south >= north:
        raise ValueError("give west, south, east, north, with west under east and south under north")
    return values


def nodata(text: str) -> tuple[float, ...]:
    try:
        return () if text.strip().lower() in ("none", "--") else tuple(map(float, items(text)))
    except ValueError:
        raise ValueError("give a number, several with commas between, or none") from None


def size(text: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])i?)?b?\s*", text, re.ASCII | re.IGNORECASE)
    count = int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else 0
    if count < 1024 or (match and not match[2] and count < 1 << 16):
        raise ValueError("give a size with its unit, such as 512M or 2G")
    return count


def sample(text: str) -> int | str:
    try:
        return "all" if text.strip().lower() == "all" else whole(1)(text)
    except ValueError:
        raise ValueError("give a number of pixels, or all") from None


def amount(text: str) -> Amount:
    if text.strip().endswith("%"):
        return Amount(number(0, 100)(text.strip()[:-1]), is_percent=True)
    try:
        return Amount(whole(0)(text))
    except ValueError:
        raise ValueError("give a number of pixels, or a percentage such as 0.5%") from None


def cell_widths(text: str) -> tuple[int, int, int]:
    """Initial, minimum and maximum; one value stands for all three."""
    widths = several(whole(1, 256))(text)
    initial, narrowest, widest = widths * 3 if len(widths) == 1 else several(whole(1, 256), 3)(text)
    if not narrowest <= initial <= widest:
        raise ValueError("NLEVBIN is initial,minimum,maximum, and needs minimum <= initial <= maximum")
    return initial, narrowest, widest


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key.strip() or not equals:
        raise ValueError("write it as KEY=VALUE")
    return key.strip(), value


def image(text: str) -> tuple[Input, tuple[int, ...] | None]:
    """A path that may end in (SL,SS,NL,NS:BANDS), and that window as GDAL counts."""
    match = None if os.path.exists(text) else _CLASSIC_SUFFIX.fullmatch(text)
    if not match:
        return Input(text), None
    part = None
    if match["window"].strip():
        try:
            line, column, lines, columns = several(whole(1), 4)(match["window"])
        except ValueError:
            raise ValueError("a window is (start line, start sample, lines, samples), each from 1") from None
        part = (column - 1, line - 1, columns, lines)
    return Input(match["path"], None if match["bands"] is None else bands(match["bands"])), part


class_count = whole(1, MAX_CLASSES)
class_range = several(class_count, 2, rising=True)
