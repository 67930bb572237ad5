"""The design of a stratified sample, as each point of a file from `sample` carries it.

A point's part of the design is sealed in one word of letters and digits, which differs from point to point. So it
tells a labeller nothing, spreadsheets leave it alone, and it is found under any title. The seal is no secret: it
only keeps the map's class from being seen.
"""

import base64
import hashlib
import re
import struct
import zlib
from typing import NamedTuple

import numpy as np

from isoclass.errors import FileError
from isoclass.legend.labels import Label, as_label
from isoclass.records import record
from isoclass.sites.field_values import Fields, Values

POINT = "point"
REFERENCE = "reference"
STRATUM = "stratum"
UNSURE = "unsure"  # The page for labelling fills this in where the labeller could not tell the class.
SHARE = "map_share"  # Release 0.2.0 wrote each stratum's share of the area in plain sight.

NOT_MARKED = ("none", "no", "false", "0")
SEAL_PREFIX = "iso"
CHECK_BYTES = 5
ROWS_TO_SEARCH = 20
SHORTEST_TITLE = 6  # What a shapefile's ten letters leave of a title after a prefix.
AREA_PRECISION = 1e-5  # Areas are sealed as 32-bit floats.
_SEAL = re.compile(SEAL_PREFIX + "[a-z2-7]{40}", re.IGNORECASE)
_LAYOUT = struct.Struct("<IBfIH?f")  # the fields of a point, and then those of its frame


class Frame(NamedTuple):
    """The ground that a sample was drawn from, which may be only a part of a map."""

    size: int  # the points that were drawn
    checksum: int  # of their positions, which tells two samples apart
    is_in_hectares: bool  # or else in pixels
    area: float


@record
class _Point:
    """What one seal holds."""

    number: int
    stratum: int
    stratum_area: float
    frame: Frame


@record
class Strata:
    """The design that a file records. Release 0.2.0 recorded no frame, and its areas add up to 1."""

    of_features: np.ndarray  # each one's stratum, as an index in `areas`
    areas: np.ndarray  # of the strata that still have a row
    deleted_area: float  # of those that have none
    frame: Frame | None = None
    deleted_points: int = 0
    numbers: np.ndarray | None = None  # each feature's number in the sample as it was drawn, from 1


def seal_design(positions: np.ndarray, strata: np.ndarray, areas: np.ndarray, is_in_hectares: bool) -> np.ndarray:
    """Return the word that records the design for each point, given its pixel and its index in `areas`."""
    checksum = zlib.crc32(positions.tobytes()) % 2**16
    frame = Frame(len(positions), checksum, is_in_hectares, areas.sum())
    seals = []
    for number, stratum in enumerate(strata.tolist()):
        point = _Point(number, stratum, areas[stratum], frame)
        seals.append(_seal(point))
    return np.array(seals, object)


def _seal(point: _Point) -> str:
    """Encode a point's part of the design as one word: the prefix, then a checksum and the scrambled fields."""
    content = _LAYOUT.pack(point.number, point.stratum, point.stratum_area, *point.frame)
    check = _check_of(content)
    sealed = check + _scrambled(content, check)
    return SEAL_PREFIX + base64.b32encode(sealed).decode().lower()


def _unseal(value: Label | None) -> _Point | None:
    """Return what a seal holds, or None for anything but an intact seal."""
    if not isinstance(value, str) or not _SEAL.fullmatch(value):
        return None
    sealed = base64.b32decode(value[len(SEAL_PREFIX) :], casefold=True)
    check = sealed[:CHECK_BYTES]
    content = _scrambled(sealed[CHECK_BYTES:], check)
    if _check_of(content) != check:
        return None
    number, stratum, stratum_area, *frame = _LAYOUT.unpack(content)
    return _Point(number, stratum, stratum_area, Frame(*frame))


def _check_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:CHECK_BYTES]


def _scrambled(content: bytes, key: bytes) -> bytes:
    """Scramble the content, or unscramble it."""
    return bytes(byte ^ noise for byte, noise in zip(content, hashlib.sha256(key).digest()))


def find_title(fields: Fields, original: str) -> str | None:
    """Return the title under which a sample's field `original` now appears, or None if it is not there.

    Other programs may add a prefix to a title, put it in capitals or cut it short.
    """
    for title in sorted(fields, key=len):
        plain = title.casefold()
        _, _, unprefixed = plain.partition("_")
        for form in (plain, unprefixed):
            is_cut_short = len(form) >= SHORTEST_TITLE and original.startswith(form)
            if form == original or is_cut_short:
                return title
    return None


def design_titles(fields: Fields) -> list[str]:
    """Return the titles of the fields that record a design: one of seals, the two of release 0.2.0, or none."""
    for title, values in fields.items():
        if any(map(_unseal, values[:ROWS_TO_SEARCH])):
            return [title]
    stratum = find_title(fields, STRATUM)
    share = find_title(fields, SHARE)
    if stratum and share:
        return [stratum, share]
    return []


def find_unsure(fields: Fields, count: int) -> np.ndarray:
    """Return whether each of the `count` points of a sample is marked as unsure."""
    title = find_title(fields, UNSURE)
    if title is None:
        return np.zeros(count, bool)
    return np.array([str(mark).casefold() not in NOT_MARKED for mark in fields[title]])


def read_strata(path: str, fields: Fields) -> Strata | None:
    """Return the design that the fields record, if they record one."""
    titles = design_titles(fields)
    if not titles:
        return None
    if len(titles) == 2:
        stratum_title, share_title = titles
        strata = _from_shares(fields[stratum_title], fields[share_title])
    else:
        strata = _from_seals(path, fields[titles[0]])
    if strata is None:
        raise FileError(
            f"{path}: the design in its field {' or '.join(titles)} was changed, or points were added; "
            "restore it as it was drawn"
        )
    return strata


def _from_seals(path: str, seals: Values) -> Strata | None:
    """Return the design that the seals record, or None if one is not intact."""
    points = [point for point in map(_unseal, seals) if point]
    if len(points) < len(seals):
        return None
    frame = points[0].frame
    if any(point.frame != frame for point in points):
        raise FileError(f"{path} joins several samples, each with its own design; assess them one at a time")
    strata = [point.stratum for point in points]
    _, first_points, of_features = np.unique(strata, return_index=True, return_inverse=True)
    areas = np.array([points[first].stratum_area for first in first_points])
    numbers = np.array([point.number + 1 for point in points])
    deleted_points = frame.size - len(np.unique(numbers))
    deleted_area = 0.0
    if deleted_points:
        deleted_area = _shortfall(areas, frame.area)
    return Strata(of_features, areas, deleted_area, frame, deleted_points, numbers)


def _from_shares(codes: Values, shares: Values) -> Strata | None:
    """Return the design as release 0.2.0 recorded it, or None unless each stratum has one positive share."""
    by_code: dict[Label | None, float] = {}
    for code, share in dict.fromkeys(zip(codes, shares)):
        if isinstance(share, str):
            share = as_label(share.replace(",", "."))
        if code is None or not isinstance(share, int | float) or share <= 0:
            return None
        if by_code.setdefault(code, share) != share:
            return None
    places = {code: place for place, code in enumerate(by_code)}
    areas = np.array(list(by_code.values()), float)
    of_features = np.array([places[code] for code in codes])
    return Strata(of_features, areas, _shortfall(areas, 1))


def _shortfall(areas: np.ndarray, whole: float) -> float:
    """Return how much the areas lack of the whole, unless that is only rounding."""
    missing = float(whole - areas.sum())
    if missing < AREA_PRECISION * whole:
        return 0.0
    return missing
