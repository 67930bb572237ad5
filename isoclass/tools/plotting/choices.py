"""Check what a user asks `plot` to draw, and choose what the user left open."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from isoclass.bands.info import BandInfo
from isoclass.bands.matching import find_band
from isoclass.errors import UsageError
from isoclass.imagery.selection import positions_of
from isoclass.methods.parallelepiped import STDEV_WITHOUT_BOUNDS
from isoclass.reports.pictures.subject import Choices
from isoclass.stats.signatures import Signatures
from isoclass.tools.plotting.inputs import PlotInputs

BANDS_NEEDED = {"map": 0, "profiles": 1, "scatter": 2}
FALSE_COLOUR = ("nir", "red", "green")
TRUE_COLOUR = ("red", "green", "blue")
COLOUR_SCHEMES = {"True colour": TRUE_COLOUR, "False colour": FALSE_COLOUR}
RGB_BY_BAND_COUNT = {1: (1, 1, 1), 2: (2, 1, 1), 3: (1, 2, 3)}
RGB_OF_MANY_BANDS = (4, 3, 2)
STDEV_OF_MAPPED = 2.0  # The extremes of a mapped class are stray pixels, whose boxes would cover the diagram.


def complete_choices(given: Choices, inputs: PlotInputs, roles: Mapping[str, int], is_page: bool) -> Choices:
    """Return the choices with defaults for those that were left open, and None for those that nothing drawn uses."""
    band_count = len(inputs.band_titles)
    show = _pictures_to_show(given, band_count, shows_all=is_page or inputs.stored is not None)
    default_rgb = _default_rgb(roles, band_count)

    rgb = None
    if "map" in show and inputs.image:
        rgb = given.rgb or default_rgb
    scatter = None
    stdev = None
    if "scatter" in show:
        shown_as_red, shown_as_green, _ = default_rgb  # In false colour, these are near infrared and red.
        scatter = given.scatter or (shown_as_green, shown_as_red)
        stdev = given.stdev or _default_stdev(inputs.stored)
    return replace(given, show=show, rgb=rgb, scatter=scatter, stdev=stdev)


def page_composites(rgb: tuple[int, ...] | None, roles: Mapping[str, int], band_count: int) -> list[tuple[int, ...]]:
    """Return the band numbers of the composites that a page offers: the user's, or else true and false colour."""
    if rgb:
        return [rgb]
    composites = [_band_numbers(roles, TRUE_COLOUR), _default_rgb(roles, band_count)]
    return [numbers for numbers in dict.fromkeys(composites) if numbers]


def composite_title(rgb: tuple[int, ...], roles: Mapping[str, int], band_titles: Sequence[str]) -> str:
    """Return what a composite of these band numbers is called, such as "True colour (B4, B3, B2)"."""
    titles = [band_titles[number - 1] for number in rgb]
    is_grey = len(set(rgb)) == 1
    if is_grey:
        return titles[0]
    for name, scheme in COLOUR_SCHEMES.items():
        if rgb == _band_numbers(roles, scheme):
            return f"{name} ({', '.join(titles)})"
    return f"RGB: {', '.join(titles)}"


def _band_numbers(roles: Mapping[str, int], wanted: tuple[str, ...]) -> tuple[int, ...] | None:
    """Return the numbers, from 1, of the bands that have the wanted roles, or None if some role has no band."""
    if not all(role in roles for role in wanted):
        return None
    return tuple(roles[role] + 1 for role in wanted)


def _pictures_to_show(given: Choices, band_count: int, shows_all: bool) -> tuple[str, ...]:
    """Return the pictures that were asked for, or else the map, or with `shows_all` all that the bands allow."""
    possible = [kind for kind, needed in BANDS_NEEDED.items() if band_count >= needed]
    if given.show:
        show = list(given.show)
    elif shows_all:
        show = list(possible)
    else:
        show = ["map"]
    if given.scatter:
        show.append("scatter")

    for kind in show:
        if kind in possible:
            continue
        if band_count:
            need = "two bands or more"
        else:
            need = "the classes' pixel values"
        raise UsageError(f"`show={kind}` needs {need}; give them by `image` or `signatures`")
    return tuple(dict.fromkeys(show))


def numbers_of(
    wanted: Sequence[int | str] | None, bands: Sequence[BandInfo], roles: Mapping[str, int], owner: str
) -> tuple[int, ...] | None:
    """Return the numbers, from 1, of the bands that a user gave by number, by name or by role, if any were given."""
    if not wanted:
        return None
    named_or_numbered: list[int | str] = []
    for band in wanted:
        if isinstance(band, str) and band.lower() in roles and find_band(band, bands) is None:
            named_or_numbered.append(roles[band.lower()] + 1)
        else:
            named_or_numbered.append(band)
    return tuple(position + 1 for position in positions_of(named_or_numbered, bands, owner))


def _default_rgb(roles: Mapping[str, int], band_count: int) -> tuple[int, ...]:
    """Return the band numbers of false colour, or else of true colour, or else a guess from the count of bands."""
    for colours in (FALSE_COLOUR, TRUE_COLOUR):
        numbers = _band_numbers(roles, colours)
        if numbers:
            return numbers
    return RGB_BY_BAND_COUNT.get(band_count, RGB_OF_MANY_BANDS)


def _default_stdev(stored: Signatures | None) -> float | None:
    """Return how many deviations boxes reach, or None if they run from each class's minimum to its maximum.

    Saved signatures get the boxes that `parallelepiped` would give them.
    """
    if stored is None:
        return STDEV_OF_MAPPED
    if all(member.minimum is not None for member in stored.members):
        return None
    return STDEV_WITHOUT_BOUNDS
