"""What a band is, and what its numbers mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from isoclass.bands.summary import Summary

# STAC's common names, each with a typical centre in nanometres.
COMMON_NAMES = {
    "coastal": 443,
    "blue": 485,
    "green": 560,
    "yellow": 610,
    "red": 660,
    "rededge": 725,
    "nir": 842,
    "rededge1": 705,
    "rededge2": 740,
    "rededge3": 783,
    "nir08": 865,
    "nir09": 945,
    "cirrus": 1375,
    "swir16": 1610,
    "swir22": 2200,
    "lwir": 11450,
    "lwir11": 10900,
    "lwir12": 12000,
}
MICROMETRES_BELOW = 100  # A wavelength with no unit is in micrometres below this, and otherwise in nanometres.
IMPLAUSIBLE_WAVELENGTH = 1e9

_SPELLINGS = {
    r"near[\W_]*infra[\W_]*red": "nir",
    r"red[\W_]*edge[\W_]?": "rededge",
    r"swir[\W_]?1(?!\d)": "swir16",
    r"swir[\W_]?2(?!\d)": "swir22",
}
# These find B04 or band8a as a word; 665 nm or 0.66um; and 2020-06-30.
_NUMBER = re.compile(r"(?<![a-z0-9])B(?:AND)?(\d{1,3}A?(?:_VCID_\d)?)(?![a-z0-9])", re.IGNORECASE)
_WAVELENGTH = re.compile(r"(?<![\d.-])(\d+\.?\d*) ?(nm|nanomet|um|µm|micro)", re.IGNORECASE)
_DATE = re.compile(r"(19\d\d|20\d\d)[-_./](\d\d)[-_./](\d\d)")


@dataclass(frozen=True)
class Units:
    """What a band's numbers mean: the physical value is the number times `scale`, plus `offset`."""

    scale: float = 1.0
    offset: float = 0.0
    quantity: str | None = None  # such as "surface reflectance"


@dataclass(frozen=True)
class BandInfo:
    """The description of a band, with None for what is not known."""

    name: str | None = None
    common_name: str | None = None
    wavelength: float | None = None  # of its centre, in nanometres
    place: tuple[int, int] | None = None  # in a file of several bands: its index from 1, and their count
    units: Units | None = None
    summary: "Summary | None" = None  # of a composite's band
    # The colour in which its file says to show it: red, green or blue. It guides pictures, and never identifies a band.
    shown_as: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def named(cls, name: str | None) -> "BandInfo":
        """Return the band of this name, with the common name and the wavelength that the name itself tells."""
        if not name:
            return cls()
        common_names = set(words_in(name)) & set(COMMON_NAMES)
        common_name = None
        if len(common_names) == 1:
            common_name = common_names.pop()

        wavelength = None
        written = _WAVELENGTH.search(name)
        if written:
            value, unit = written.groups()
            wavelength = nanometres(float(value), unit)
        return cls(name, common_name, wavelength)

    @property
    def centre(self) -> float | None:
        """The band's wavelength, or else the one that is typical of its common name."""
        return self.wavelength or COMMON_NAMES.get(self.common_name or "")

    @property
    def number(self) -> str | None:
        """The sensor's number for the band, in one spelling: B4 for SR_B04 too."""
        written = band_number(self.name or "")
        if written is None:
            return None
        return re.sub(r"^B0+(?=\d)", "B", written)


def band_number(text: str) -> str | None:
    """Return the last band number in the text, such as B04 for SR_B04 or B8A for band8a, or None if it has none."""
    numbers = _NUMBER.findall(text)
    if not numbers:
        return None
    return f"B{numbers[-1].upper()}"


def words_in(text: str) -> list[str]:
    """Return the words of the text in lower case, with a date as one word, and common names as STAC spells them."""
    text = _DATE.sub(r"\1\2\3", text.casefold())
    for pattern, word in _SPELLINGS.items():
        text = re.sub(pattern, word, text)
    return re.findall(r"[^\W_]+", text)


def nanometres(value: float, unit: str) -> float | None:
    """Return a wavelength in nanometres, or None if the value cannot be one. The unit may be empty."""
    if not 0 < value < IMPLAUSIBLE_WAVELENGTH:
        return None
    if unit:
        is_micrometres = unit.lower().startswith(("u", "µ", "mic"))
    else:
        is_micrometres = value < MICROMETRES_BELOW
    if is_micrometres:
        return value * 1000
    return value


def band_titles(bands: Sequence[BandInfo]) -> list[str]:
    """Return the name of each band, or band1, band2 and so on for those that have none."""
    return [band.name or f"band{position}" for position, band in enumerate(bands, start=1)]


def conversion(source: Sequence[BandInfo], target: Sequence[BandInfo]) -> tuple[np.ndarray, np.ndarray]:
    """Return the gains and biases that turn the numbers of `source` into those of `target`.

    A band stays as it is unless its units are known on both sides.
    """
    gains = np.ones(len(source))
    biases = np.zeros(len(source))
    for band, (old, new) in enumerate(zip(source, target)):
        if old.units and new.units:
            gains[band] = old.units.scale / new.units.scale
            biases[band] = (old.units.offset - new.units.offset) / new.units.scale
    return gains, biases
