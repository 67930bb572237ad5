"""The signature files of GRASS GIS.

A file gives its version, a title and the band labels. In format 2, a line then says whether classes have numbers.
Each class has a name, a count, perhaps a number, its means, the lower triangle of its covariance, and perhaps a colour.
"""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from isoclass.io.signatures.foreign import Entry, assemble, band_labels, check_band_count, title_line
from isoclass.io.signatures.words import filled_lines, parse_number, parse_whole, row_text, take_numbers
from isoclass.legend.classes import MapClass, check_class_count
from isoclass.legend.colours import Colour
from isoclass.runtime.text import printable
from isoclass.stats.signatures import Signature, Signatures

UNUSED = "unused"  # the name of an empty class that holds a place in format 1


def is_grass(text: str) -> bool:
    """Return whether the text begins with a version of one digit and a title."""
    return bool(re.match(r"\d[ \t]*\n\s*#", text.lstrip()))


def parse(text: str) -> Signatures:
    """Return the signatures in the text of a file. Their numbers are yet to be checked."""
    lines = iter(filled_lines(text))
    version = parse_whole(next(lines))
    if version not in (1, 2):
        raise ValueError(f"GRASS format {version} is unknown")
    title = next(lines)
    labels = next(lines, "").split()
    check_band_count(labels)
    has_numbers = False
    if version == 2:
        flag = next(lines, "")
        if flag not in ("0", "1"):
            raise ValueError("in GRASS format 2, a line with 0 or 1 must follow the band labels")
        has_numbers = flag == "1"

    entries = []
    for position, class_lines in enumerate(_split_into_classes(list(lines)), 1):
        try:
            entry = _parse_class(class_lines, len(labels), position, has_numbers)
        except ValueError as error:
            raise ValueError(f"in class {position}, {error}") from None
        if entry.count or entry.name != UNUSED:
            entries.append(entry)
    return assemble(labels, title, entries)


def dump(signatures: Signatures, version: int) -> str:
    """Return the text of a file in format 1 or 2."""
    lines = [str(version), f"#{title_line(signatures.bands)}", " ".join(band_labels(signatures.bands))]
    has_numbers = version == 2
    if has_numbers:
        lines.append("1")
        members = list(signatures.members)
    else:
        members = _without_gaps(signatures)

    for member in members:
        lines.append(f"#{printable(member.map_class.title)}")
        lines.append(str(member.count))
        if has_numbers:
            lines.append(str(member.map_class.id))
        lines.append(row_text(member.mean))
        for band, row in enumerate(member.covariance):
            lines.append(row_text(row[: band + 1]))
        lines.append(" ".join(f"{channel / 255:.6g}" for channel in member.map_class.colour))
    return "\n".join(lines) + "\n"


def _split_into_classes(lines: list[str]) -> list[list[str]]:
    """Return the lines of each class, the first of which is its #name."""
    if not lines or not lines[0].startswith("#"):
        raise ValueError("the first class must follow the band labels, as #name")
    classes: list[list[str]] = []
    for line in lines:
        if line.startswith("#"):
            classes.append([])
        classes[-1].append(line)
    check_class_count(len(classes), "it")
    return classes


def _parse_class(lines: list[str], band_count: int, position: int, has_number: bool) -> Entry:
    """Return the class in these lines. Unless the file gives it a number, its `position` is its number."""
    name = lines[0].removeprefix("#").strip()
    words = iter(" ".join(lines[1:]).split())
    count = parse_whole(next(words, ""))
    number = position
    if has_number:
        number = parse_whole(next(words, ""))
    mean = take_numbers(words, band_count)

    triangle = take_numbers(words, band_count * (band_count + 1) // 2)
    rows, columns = np.tril_indices(band_count)
    covariance = np.zeros((band_count, band_count))
    covariance[rows, columns] = triangle
    covariance[columns, rows] = triangle
    return Entry(number, name, count, mean, covariance, _parse_colour(words, lines[-1], band_count))


def _parse_colour(words: Iterator[str], last_line: str, band_count: int) -> Colour | None:
    """Return the colour that follows a class's covariance, or None if no words are left.

    It must be red, green and blue from 0 to 1, all on the last line. Any other words raise ValueError.
    """
    shares = [parse_number(word) for word in islice(words, 4)]  # A fourth shows that there are too many.
    if not shares:
        return None
    are_three_on_the_last_line = len(shares) == 3 and len(last_line.split()) >= 3
    are_shares = all(0 <= share <= 1 for share in shares)
    if not (are_three_on_the_last_line and are_shares):
        raise ValueError(f"there are more numbers than {band_count} bands need")
    red, green, blue = (round(255 * share) for share in shares)
    return red, green, blue


def _without_gaps(signatures: Signatures) -> list[Signature]:
    """Fill unused numbers with empty classes, since format 1 numbers by position. GRASS gives those no pixel."""
    band_count = len(signatures.bands)
    empty = Signature(MapClass(0, UNUSED, (0, 0, 0)), 0, np.zeros(band_count), np.zeros((band_count, band_count)))
    by_number = {member.map_class.id: member for member in signatures.members}
    return [by_number.get(number, empty) for number in range(1, max(by_number) + 1)]
