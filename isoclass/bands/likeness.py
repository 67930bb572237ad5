"""How alike two bands are, as far as their descriptions tell."""

import math
import re
from collections.abc import Sequence

from isoclass.bands.info import BandInfo, words_in
from isoclass.records import record

# A likeness is a number on this scale. From UNKNOWN up to SAME, it is the share of their words that two names have in
# common. Above SAME, it ranks the bands that match.
DIFFERENT = -1.0
UNKNOWN = 0.0
SAME = 1.0
SAME_WAVELENGTH = 2.0

# A gap between wavelengths is the logarithm of their ratio.
NEAR = 0.045  # Within this gap, the bands of different sensors stand in for each other.
NEAR_FOR_NAMESAKES = 4 * NEAR  # for bands that have the same common name
WORDS_PER_GAP = 1000  # Beside wavelengths, words count so much less that they only break ties.

_SCENE_OR_DATE = re.compile(r"\d{3}")


@record
class Clues:
    """What identifies a band among those of its image."""

    band: BandInfo
    number: str | None
    words: frozenset[str]  # those that set it apart from the bands beside it
    reach: float  # the widest gap between its centre and that of a stand-in

    @property
    def is_nameless(self) -> bool:
        """Whether nothing but its place identifies the band."""
        return not (self.band.centre or self.number or self.words)


def clues_of(bands: Sequence[BandInfo]) -> list[Clues]:
    """Return the clues of each band of an image."""
    words = [_lasting_words(band) for band in bands]
    words_of_all = frozenset.intersection(*words)
    centres = {band.centre for band in bands if band.centre}
    clues = []
    for band, own_words in zip(bands, words):
        clues.append(Clues(band, band.number, own_words - words_of_all, _reach(band.centre, centres)))
    return clues


def likeness(wanted: Clues, candidate: Clues) -> float:
    """Return how alike two bands are, by the best clue that both have: wavelength, number, words or place in a file."""
    summary = wanted.band.summary
    if summary and candidate.band.summary and not summary.stands_for(candidate.band.summary):
        return DIFFERENT

    all_words = wanted.words | candidate.words
    shared_words = len(wanted.words & candidate.words) / max(len(all_words), 1)

    wanted_centre = wanted.band.centre
    candidate_centre = candidate.band.centre
    if wanted_centre and candidate_centre:
        gap = _gap(wanted_centre, candidate_centre)
        is_namesake = wanted.band.common_name and wanted.band.common_name == candidate.band.common_name
        if gap <= wanted.reach or (is_namesake and gap < NEAR_FOR_NAMESAKES):
            return SAME_WAVELENGTH - gap + shared_words / WORDS_PER_GAP
        return DIFFERENT

    if wanted.number and candidate.number:
        if wanted.number == candidate.number:
            return SAME + shared_words
        return DIFFERENT

    if wanted.is_nameless and candidate.is_nameless:
        return _likeness_by_place(wanted.band, candidate.band)
    return shared_words


def _lasting_words(band: BandInfo) -> frozenset[str]:
    """Return the words of a band's name, except the long numbers that change from one scene to the next."""
    return frozenset(word for word in words_in(band.name or "") if not _SCENE_OR_DATE.search(word))


def _reach(centre: float | None, centres: set[float]) -> float:
    """Return the widest gap at which another sensor's band may stand in for the band with this centre.

    That is NEAR, or half the gap to the nearest of the image's other `centres` if that is less.
    """
    reach = NEAR
    if centre:
        for other in centres - {centre}:
            reach = min(reach, _gap(centre, other) / 2)
    return reach


def _gap(wavelength: float, other: float) -> float:
    """Return how far apart two wavelengths are, as the logarithm of their ratio."""
    return abs(math.log(wavelength / other))


def _likeness_by_place(wanted: BandInfo, candidate: BandInfo) -> float:
    """Return how alike two bands are by their places, which tell only if both files have equally many bands."""
    if not wanted.place or not candidate.place:
        return UNKNOWN
    wanted_index, wanted_count = wanted.place
    candidate_index, candidate_count = candidate.place
    if wanted_count != candidate_count:
        return UNKNOWN
    if wanted_index == candidate_index:
        return SAME
    return DIFFERENT
