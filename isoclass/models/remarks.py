"""What a user should be told about a map that has just been made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from isoclass.errors import IsoclassError, NoValidPixel
from isoclass.imagery.cover import cloud_share
from isoclass.imagery.gaps import warn_of_large_gaps
from isoclass.imagery.sampling import in_scan_order
from isoclass.imagery.source import Source
from isoclass.legend.classes import MapClass
from isoclass.limits import NODATA
from isoclass.maps.class_image import Counts
from isoclass.runtime import journal
from isoclass.stats.fit import LOW_FIT, FitMeasure
from isoclass.stats.signatures import Signatures

LONG_SEASON = 120  # days
FEWEST_DATES = 4  # for any rule but the median to tell more
OVERCAST = 0.95  # the share of cloud that is no longer ordinary


def remark_on_nodata(source: Source, counts: Counts) -> None:
    """Say what was taken for fill, and warn where cloud or gaps leave little of the image."""
    fill_count = counts.tallies["fill"]
    if fill_count:
        journal.note(f"{fill_count} pixels are taken for fill that the files do not declare; `nodata=none` keeps them")

    valid_count = counts.areas.pixels[:NODATA].sum()
    cloud_count = counts.tallies["cloud"]
    cloudy_or_valid = cloud_count + valid_count
    if valid_count and cloud_count / cloudy_or_valid >= OVERCAST:
        percent = int(100 * cloud_count / cloudy_or_valid)
        journal.warn(f"{source.name} is {percent}% cloud, which is masked; `keep_clouds` classifies it too")

    provenance = source.provenance
    is_one_product = len(provenance.inputs) == 1 and provenance.products and not provenance.further_layers
    if not is_one_product:  # The bands of one product have the same gaps.
        gap_count = counts.areas.pixels[NODATA] - counts.tallies["masked"]
        if counts.sightings:  # The report says how much no scene saw.
            gap_count -= counts.sightings.never
        warn_of_large_gaps(source, gap_count, valid_count)


def suggest_other_rules(source: Source) -> None:
    """Mention the rules that keep the seasons apart, if the image is the median of a long season."""
    merger = source.provenance.merger
    dates = source.provenance.dates
    if not merger or merger.rule != "median" or len(dates) < FEWEST_DATES:
        return
    from datetime import date

    days = (date.fromisoformat(dates[-1]) - date.fromisoformat(dates[0])).days
    if days >= LONG_SEASON:
        journal.note(
            f"a median over {days} days hides how the covers change; "
            "`composite=percentiles` or `composite=month` often maps them better"
        )


def remark_on_empty_classes(
    source: Source, classes: Sequence[MapClass], counts: Counts, remedy: str, in_series: bool
) -> None:
    """Name the classes that got no pixel, in a warning that ends with `remedy`.

    It is only a note for a part of an image, or for one scene `in_series` with others, which may well lack a class.
    """
    empty = [str(map_class) for map_class in classes if not counts.areas.pixels[map_class.id]]
    if not empty:
        return
    text = f"{source.name}: no pixel went to {', '.join(empty)}"
    is_a_part = source.extent != source.whole or counts.tallies["masked"]
    if is_a_part or in_series:
        journal.note(text)
    else:
        journal.warn(f"{text}; {remedy}")


def fitting_share(source: Source, signatures: Signatures, counts: Counts) -> float | None:
    """Return the share of the pixels that fit some class, and warn if that is low."""
    pixels: np.ndarray = in_scan_order(counts.lattice)  # a sample, which was taken while the map was made
    if not pixels.size:
        return None
    share = FitMeasure(signatures.in_units_of(source.bands)).share(pixels)
    if share < LOW_FIT:
        journal.warn(
            f"only {share:.0%} of the pixels of {source.name} fit some class; check for other units, another season, "
            "cloud, or covers that have no class"
        )
    return share


@contextmanager
def blaming_cloud(source: Source) -> Iterator[None]:
    """Add the share of cloud to the message of an error from the enclosed work, if the image is overcast."""
    try:
        yield
    except NoValidPixel:
        raise  # It names its own cause.
    except IsoclassError as error:
        share = cloud_share(source)
        if share < OVERCAST:
            raise
        raise type(error)(f"{error}. It is {int(100 * share)}% cloud, which `keep_clouds` keeps") from error
