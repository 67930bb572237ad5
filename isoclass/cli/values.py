"""From the text of options to values. A parser raises ValueError, which says what it expects."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, get_args, get_origin

import click

from isoclass.declarations import Declaration
from isoclass.io.image_names import parse_bands, split_list
from isoclass.io.request import ValueRange
from isoclass.parameters import alternatives

Parser = Callable[[str], Any]

DECIMAL = r"[+-]?(?:\d{1,17}(?:\.\d*)?|\.\d+)"
SIZE = r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])i?)?b?\s*"
UNIT_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
LEAST_BARE_SIZE = 1 << 16  # A smaller number of bytes has surely lost its unit.


class Parsed(click.ParamType):
    """The type of an option whose text goes through a parser."""

    def __init__(self, parser: Parser, name: str, choices: Sequence[str]) -> None:
        self.parser = parser
        self.name = name
        self.choices = choices

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Parse the text, or fail with what the parser expects."""
        if not isinstance(value, str):
            return value
        try:
            return self.parser(value)
        except ValueError as error:
            self.fail(f"{value[:60]!r}: {error}", param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        """Offer the choices, if there are any."""
        return click.Choice(self.choices).shell_complete(ctx, param, incomplete)


def parser_for(declared: Declaration) -> Parser:
    """Return a parameter's own parser, or else the one for its type."""
    if declared.name in PARSERS:
        return PARSERS[declared.name]
    if declared.option.is_repeatable:
        return str
    return partial(_parse_as, declared.kind)


def choices_of(kind: Any) -> list[str]:
    """List the words that a type allows literally."""
    literals = [alternative for alternative in alternatives(kind) if get_origin(alternative) is Literal]
    return [str(choice) for literal in literals for choice in get_args(literal)]


def as_text(value: Any) -> str:
    """Spell a value as it would be typed."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def _parse_as(kind: Any, text: str) -> Any:
    """Parse the text as the first alternative of a type that fits. If none does, leave it for `checked` to refuse."""
    for alternative in alternatives(kind):
        origin = get_origin(alternative)
        if origin is Literal:
            for choice in get_args(alternative):
                if str(choice).lower() == text.strip().lower():
                    return choice
        elif origin in (tuple, Sequence):
            item_kind = get_args(alternative)[0]
            return tuple(_parse_as(item_kind, item) for item in split_list(text))
        elif alternative in (int, float) and "_" not in text:
            with suppress(ValueError):
                return alternative(text)
    return text


def _parse_mask_values(text: str) -> tuple[float | ValueRange | str, ...]:
    """Parse numbers, ranges of them and names of classes, such as '4,5', '0-0.4', '-10--1' or 'forest,bare soil'."""
    if not _has_letters(text):
        return _parse_numbers_and_ranges(text)
    chosen: list[float | ValueRange | str] = []
    for item in text.split(","):  # A name may hold spaces, so only commas part the items.
        if _has_letters(item):
            chosen.append(item.strip())
        else:
            chosen += _parse_numbers_and_ranges(item)
    return tuple(chosen)


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)


def _parse_numbers_and_ranges(text: str) -> tuple[float | ValueRange, ...]:
    chosen: list[float | ValueRange] = []
    text = re.sub(r"(?<=\d)\s*-\s+", "-", text)  # '0 - 40' is one range, and not three items.
    for item in split_list(text):
        match = re.fullmatch(f"({DECIMAL})(?:-({DECIMAL}))?", item, re.ASCII)
        if not match:
            raise ValueError("give numbers, ranges or names with commas between, as in 4,5 or 0-40")
        low = _parse_as(int | float, match[1])
        if match[2] is None:
            chosen.append(low)
            continue
        high = _parse_as(int | float, match[2])
        if low > high:
            raise ValueError("give the lower end of a range first, as in 0-40")
        chosen.append(ValueRange(low, high))
    return tuple(chosen)


def _parse_pixel_values(text: str) -> tuple[float, ...]:
    """Parse a list of numbers. The word none, or -- as the Land Analysis System spells it, is the empty list."""
    if text.strip().lower() in ("none", "--"):
        return ()
    try:
        return tuple(map(float, split_list(text)))
    except ValueError:
        raise ValueError("give a number, several with commas between, or none") from None


def _parse_size(text: str) -> int:
    """Parse a size such as 512M or 2GiB into bytes."""
    match = re.fullmatch(SIZE, text, re.ASCII | re.IGNORECASE)
    if match:
        unit = (match[2] or "").lower()
        size = int(float(match[1]) * UNIT_BYTES[unit])
        if unit or size >= LEAST_BARE_SIZE:
            return size
    raise ValueError("give a size with its unit, such as 512M or 2G")


def _parse_pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key.strip() or not equals:
        raise ValueError("write it as KEY=VALUE")
    return key.strip(), value


def _parse_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _parse_priors(text: str) -> object:
    """Return one of the words for priors, or else the table in the file that the text names."""
    if text.lower() in ("auto", "equal", "sample"):
        return text.lower()
    from isoclass.io.tables.priors import read_priors

    return read_priors(text)


PARSERS: dict[str, Parser] = {
    "background": _parse_pixel_values,
    "band_names": _parse_names,
    "bands": parse_bands,
    "co": _parse_pair,
    "mask_bits": partial(_parse_as, tuple[int, ...]),
    "mask_values": _parse_mask_values,
    "memory": _parse_size,
    "nodata": _parse_pixel_values,
    "priors": _parse_priors,
}
