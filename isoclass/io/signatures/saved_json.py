"""What our saved JSON files share: a name and a version, the bands, a line for each key, and checked fields.

Whatever finds a fault raises a ValueError, to which the reader of the file adds the file's name.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from isoclass.bands.info import BandInfo, Units
from isoclass.bands.summary import Summary
from isoclass.limits import MAX_BANDS, MAX_MAGNITUDE

# A file gets the latest version only if a release that reads the usual one would pass over something that matters.
USUAL_VERSION = 2
LATEST_VERSION = 3

# A band's wavelength and scale must lie between these, and its offset below the second.
SMALLEST_DETAIL = 1e-30
LARGEST_DETAIL = 1e30


def document_head(format: str, bands: Sequence[BandInfo]) -> dict[str, Any]:
    """Return the entries that every file begins with."""
    return {"format": format, "version": USUAL_VERSION, **band_entries(bands)}


def band_entries(bands: Sequence[BandInfo]) -> dict[str, Any]:
    """Return the entries that describe the bands, which `parse_bands` reads."""
    return {"bands": [band.name for band in bands], "band_details": [_details(band) for band in bands]}


def dump_document(head: dict[str, Any], key: str, entries: list[dict[str, Any]]) -> str:
    """Return the text of a file that holds `head`, and then `entries` as a list under `key`."""
    blocks = ["    {\n" + _lines(entry, indent=6) + "\n    }" for entry in entries]
    lines = ["{", _lines(head, indent=2) + ",", f'  "{key}": [', ",\n".join(blocks), "  ]", "}", ""]
    text = "\n".join(lines)
    return text.encode(errors="backslashreplace").decode()  # Half a surrogate pair becomes a JSON escape.


def parse_document(text: str, format: str) -> dict[str, Any]:
    """Return the entries of a file, having checked its format and its version."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"its JSON breaks at line {error.lineno}, column {error.colno} ({error.msg})") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    if not isinstance(document, dict) or document.get("format") != format:
        raise ValueError(f'it lacks "format": "{format}"')
    version = field(document, "version", int)
    if not 1 <= version <= LATEST_VERSION:
        raise ValueError(f"its version is {version}, and this release of isoclass reads versions 1 to {LATEST_VERSION}")
    return document


def parse_bands(document: dict[str, Any]) -> tuple[BandInfo, ...]:
    """Return the bands that a file describes."""
    names = field(document, "bands", list)
    if not 1 <= len(names) <= MAX_BANDS or not all(isinstance(name, str | None) for name in names):
        raise ValueError(f'"bands" must hold 1 to {MAX_BANDS} names, with null for a band that has none')
    details = field(document, "band_details", list | None) or [{}] * len(names)
    if len(details) != len(names):
        raise ValueError('"band_details" must have an entry for each band')
    return tuple(_parse_band(name, entry) for name, entry in zip(names, details))


def field(entry: Any, key: str, kind: Any) -> Any:
    """Return the value of a key, which must be of the type `kind`. A missing key is None, and 1.0 is 1."""
    value = None
    if isinstance(entry, dict):
        value = entry.get(key)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, kind) or isinstance(value, bool):
        raise ValueError(f'"{key}" is missing, or of the wrong kind')
    return value


def numbers(entry: Any, key: str) -> np.ndarray:
    """Return the list of numbers under a key, or the list of such lists, as an array."""
    value = field(entry, key, list)
    try:
        return np.array(value, np.float64)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f'"{key}" must hold only numbers, in rows of equal length') from None


def optional_numbers(entry: Any, key: str) -> np.ndarray | None:
    """Return the numbers under a key, or None if it is null or missing."""
    if field(entry, key, list | None) is None:
        return None
    return numbers(entry, key)


def is_sane(values: np.ndarray, shape: tuple[int, ...], limit: float = MAX_MAGNITUDE) -> bool:
    """Return whether an array has this shape, and only numbers that are smaller than the limit."""
    return values.shape == shape and bool((np.abs(values) < limit).all())


def check_weights(weights: np.ndarray | None, band_count: int) -> None:
    """Refuse weights that are not one positive number for each band."""
    if weights is None:
        return
    if not is_sane(weights, (band_count,)) or weights.min() <= 1 / MAX_MAGNITUDE:
        raise ValueError("the weights must be one positive number for each band")


def _lines(entry: dict[str, Any], indent: int) -> str:
    """Return the members of a JSON object, one key to a line, which keeps a file short enough to read and edit."""
    lines = []
    for key, value in entry.items():
        text = json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())
        lines.append(f'{" " * indent}"{key}": {text}')
    return ",\n".join(lines)


def _details(band: BandInfo) -> dict[str, Any]:
    """Return what is known of a band apart from its name, as it is saved under "band_details"."""
    details = {"common_name": band.common_name, "wavelength": band.wavelength, "place": band.place}
    if band.units:
        details |= asdict(band.units)
    if band.summary:
        details |= band.summary.fields()
    return {key: value for key, value in details.items() if value is not None}


def _parse_band(name: str | None, details: Any) -> BandInfo:
    """Return a band with what its name tells, and its details on top of that."""
    wavelength = field(details, "wavelength", int | float | None)
    scale = field(details, "scale", int | float | None)
    offset = field(details, "offset", int | float | None) or 0
    place = field(details, "place", list | None)
    if place and [type(number) for number in place] != [int, int]:
        raise ValueError('"place" must be two whole numbers')
    is_possible_wavelength = wavelength is None or SMALLEST_DETAIL < wavelength < LARGEST_DETAIL
    is_possible_scale = scale is None or SMALLEST_DETAIL < abs(scale) < LARGEST_DETAIL
    is_possible_offset = abs(offset) < LARGEST_DETAIL
    if not (is_possible_wavelength and is_possible_scale and is_possible_offset):
        raise ValueError("a band's wavelength, scale or offset is impossible")

    band = BandInfo.named(name)
    common_name = field(details, "common_name", str | None)
    if common_name:
        band = replace(band, common_name=common_name)
    if wavelength:
        band = replace(band, wavelength=float(wavelength))
    if place:
        band = replace(band, place=tuple(place))
    if scale:
        band = replace(band, units=Units(float(scale), float(offset), field(details, "quantity", str | None)))
    if field(details, "composite", str | None):
        band = replace(band, summary=Summary.from_fields(details))
    return band
