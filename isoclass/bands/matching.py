"""Which of an image's bands are the ones that signatures were made from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from isoclass.bands.info import BandInfo, band_titles
from isoclass.bands.likeness import DIFFERENT, SAME, UNKNOWN, clues_of, likeness
from isoclass.errors import FileError
from isoclass.records import record

_GRASS_MAP = re.compile(r".+\.(\d{1,4})")


class Match(NamedTuple):
    """The bands of an image that stand for the stored ones."""

    order: list[int]  # for each stored band, a position among the image's
    is_certain: bool  # If it is not, only the pixels can confirm it.


@record
class StoredBands:
    """The bands of signatures or components, which an image must supply."""

    source: str
    bands: Sequence[BandInfo]
    by_position: bool = False

    def match(self, image: Sequence[BandInfo], usual: Sequence[int], name: str) -> Match:
        """Find the stored bands among the bands of the image called `name`, or refuse the image.

        `usual` are the positions of the image's bands that are classified by default.
        """
        if not self.by_position:
            found = match_bands(self.bands, image, usual)
            if found is not None:
                return found
        elif len(usual) == len(self.bands):
            return Match(list(usual), is_certain=True)
        given = [image[position] for position in usual]
        raise self._refusal(given, name, ", or pair them as they stand with `by_position`")

    def match_all(self, other: Sequence[BandInfo], name: str) -> Match:
        """Find the stored bands among those of other statistics, or refuse those. No band may be left over."""
        if len(other) == len(self.bands):
            found = match_bands(self.bands, other, range(len(other)))
            if found is not None:
                return found
        raise self._refusal(other, name, ", or rename them with isoclass signatures --band-names")

    def _refusal(self, given: Sequence[BandInfo], name: str, remedy_for_equal_counts: str) -> FileError:
        """Return the error that lists the stored bands beside the given ones, which do not match them."""
        with_wavelengths = all(band.wavelength for band in (*self.bands, *given))
        message = (
            f"{self.source} is for {len(self.bands)} bands ({_described(self.bands, with_wavelengths)}), "
            f"but {name} gives {len(given)} ({_described(given, with_wavelengths)}); "
            "name the same bands, or choose them with `bands`"
        )
        if len(given) == len(self.bands):
            message += remedy_for_equal_counts
        return FileError(message)


def _described(bands: Sequence[BandInfo], with_wavelengths: bool) -> str:
    """List the bands for a message, by their names or else by their numbers."""
    descriptions = []
    for band, title in zip(bands, band_titles(bands)):
        if with_wavelengths:
            descriptions.append(f"{title} at {band.wavelength:g} nm")
        elif band.place and not band.name:
            index, _ = band.place
            descriptions.append(f"band {index}")
        else:
            descriptions.append(title)
    return ", ".join(descriptions)


def find_band(name: str, bands: Sequence[BandInfo]) -> int | None:
    """Return the position of the band that a user means by B4, red or its full name, or None if there is none."""
    for position, band in enumerate(bands):
        if name.casefold() == (band.name or "").casefold():
            return position
    (wanted,) = clues_of([BandInfo.named(name)])
    if not (wanted.number or wanted.band.centre):
        return None
    likenesses = [likeness(wanted, candidate) for candidate in clues_of(bands)]
    best = max(likenesses)
    if best < SAME:
        return None
    return likenesses.index(best)


def match_bands(stored: Sequence[BandInfo], image: Sequence[BandInfo], usual: Sequence[int]) -> Match | None:
    """Return the image's band for each stored band, or None if their descriptions contradict each other.

    `usual` are the positions of the image's bands that are classified by default.
    """
    stored_identities = [_identity(band) for band in stored]
    usual_identities = [_identity(image[position]) for position in usual]
    if stored_identities == usual_identities:
        return Match(list(usual), is_certain=True)

    comparison = _Comparison(stored, image, usual)
    unusual = [position for position in range(len(image)) if position not in usual]
    pairs = comparison.pair_off([*usual, *unusual])
    if len(pairs) == len(stored):
        return comparison.match_from_pairs(pairs)
    if len(usual) == len(stored):
        return comparison.match_with_guesses()
    return None


def shared_bands(wanted: Sequence[BandInfo], image: Sequence[BandInfo]) -> dict[int, int]:
    """Return the position in the image of each wanted band that it surely has, by the position of that band."""
    every_position = range(len(image))
    match = match_bands(wanted, image, every_position)
    if match and match.is_certain:
        return dict(enumerate(match.order))
    comparison = _Comparison(wanted, image, every_position)
    pairs = comparison.pair_off(every_position)
    return {row: position for row, position in pairs.items() if comparison.table[row][position] >= SAME}


def _identity(band: BandInfo) -> tuple[object, ...]:
    return band.name, band.wavelength, band.place, band.summary


class _Comparison:
    """The likeness of every stored band to every band of an image, as table[row][position].

    A row is the index of a stored band, and a position is that of a band of the image.
    """

    def __init__(self, stored: Sequence[BandInfo], image: Sequence[BandInfo], usual: Sequence[int]) -> None:
        self.stored = stored
        self.image = image
        self.usual = usual
        self.wanted = clues_of(stored)
        self.available = clues_of(image)
        self.table = []
        for wanted in self.wanted:
            self.table.append([likeness(wanted, candidate) for candidate in self.available])
        self._favour_identical_names()

    def _favour_identical_names(self) -> None:
        """Raise the likeness of bands that have the very same name, if both sides have the same names in any order.

        Likeness alone overlooks dates, which may be all that tells the bands of a stack apart.
        """
        stored_names = sorted(band.name or "" for band in self.stored)
        usual_names = sorted(self.image[position].name or "" for position in self.usual)
        if stored_names != usual_names:
            return
        for band, likenesses in zip(self.stored, self.table):
            for position in self.usual:
                has_same_name = band.name is not None and band.name == self.image[position].name
                if has_same_name and likenesses[position] >= UNKNOWN:
                    likenesses[position] += SAME

    def pair_off(self, positions: Sequence[int]) -> dict[int, int]:
        """Return a position for each stored band that resembles any, with no position used twice.

        The most alike are paired first. Ties go by the order of the rows, and then by that of `positions`.
        """
        candidates = []
        for row, likenesses in enumerate(self.table):
            for rank, position in enumerate(positions):
                if likenesses[position] > UNKNOWN:
                    candidates.append((-likenesses[position], row, rank))
        pairs = {}
        taken_ranks = set()
        for _, row, rank in sorted(candidates):
            if row not in pairs and rank not in taken_ranks:
                pairs[row] = positions[rank]
                taken_ranks.add(rank)
        return pairs

    def match_from_pairs(self, pairs: dict[int, int]) -> Match | None:
        """Return the match that `pairs` make of all stored bands, or None if a spare band would do as well as one."""
        spare = set(self.usual) - set(pairs.values())
        is_certain = True
        for row, position in pairs.items():
            likenesses = self.table[row]
            if any(likenesses[other] == likenesses[position] for other in spare):
                return None  # The image has the band twice, as a stack of dates does.
            if likenesses[position] < SAME:
                is_certain = False
            # Among more bands than are wanted, a number alone may be another sensor's.
            if spare and self.wanted[row].number and not self.stored[row].wavelength:
                is_certain = False
        return Match(self._order(pairs), is_certain)

    def match_with_guesses(self) -> Match | None:
        """Pair off the usual bands that are alike, and the rest in order. Return None if that goes against a clue."""
        pairs = self.pair_off(self.usual)
        free_rows = [row for row in range(len(self.stored)) if row not in pairs]
        free_positions = [position for position in self.usual if position not in pairs.values()]
        guesses = dict(zip(free_rows, free_positions))
        for row, position in guesses.items():
            if self.table[row][position] == DIFFERENT:
                return None
            # If other bands matched, both sides name bands alike, and these names differ for a reason.
            if pairs and self.wanted[row].words and self.available[position].words:
                return None

        if not pairs:
            grass_order = self._order_by_grass_numbers()
            if grass_order:
                return Match(grass_order, is_certain=False)
        is_certain = all(self._only_order_can_tell(row, position) for row, position in guesses.items())
        return Match(self._order(pairs | guesses), is_certain)

    def _order(self, pairs: dict[int, int]) -> list[int]:
        return [pairs[row] for row in range(len(self.stored))]

    def _only_order_can_tell(self, row: int, position: int) -> bool:
        """Return whether nothing but their order could tell if two bands are the same."""
        both_nameless = self.wanted[row].is_nameless and self.available[position].is_nameless
        both_have_places = self.stored[row].place and self.image[position].place
        return both_nameless and not both_have_places

    def _order_by_grass_numbers(self) -> list[int] | None:
        """Match the names b.1, b.2 and so on, which GRASS gives an image's bands. It lists b.10 before b.2."""
        numbers = [_grass_number(band) for band in self.stored]
        position_of_number = {}
        for number, position in enumerate(self.usual, start=1):
            place = self.image[position].place
            if place:
                number, _ = place
            position_of_number[number] = position
        if sorted(numbers) != sorted(position_of_number):
            return None
        return [position_of_number[number] for number in numbers]


def _grass_number(band: BandInfo) -> int:
    """Return the number that ends a GRASS name, or for another name 0, which no band has."""
    found = _GRASS_MAP.fullmatch(band.name or "")
    if found is None:
        return 0
    return int(found[1])
