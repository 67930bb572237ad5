"""Part the bands of a cube into its dates, by their names, such as "red 2023-06-01"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from isoclass.bands.info import BandInfo
from isoclass.imagery.naming import is_a_name
from isoclass.imagery.stored import StoredBand
from isoclass.io.dates import Moment, find_date
from isoclass.runtime import journal

B = TypeVar("B", bound=StoredBand)


def by_date(bands: Sequence[B], name: str) -> list[tuple[Moment, list[B]]]:
    """Return the moment and the bands of each step, with the dates taken out of their names. Without dates, none.

    A name that comes again at one moment begins another step, as where two tiles share their time.
    """
    steps: dict[tuple[Moment, int], list[B]] = {}
    times_seen: dict[tuple[Moment, str], int] = {}
    undated = []
    for band in bands:
        dated = find_date(band.info.name or "")
        if not dated or band.info.summary:
            undated.append(band.info.name or "a band")
            continue
        repeat = times_seen.get(dated, 0)
        times_seen[dated] = repeat + 1
        steps.setdefault((dated.moment, repeat), []).append(replace(band, info=_renamed(band.info, dated.rest)))
    if steps and undated:
        journal.note(f"{name}: set aside for having no date: {', '.join(undated)}; stack such a layer by `with_`")
    return [(moment, step_bands) for (moment, _), step_bands in steps.items()]


def _renamed(info: BandInfo, name: str) -> BandInfo:
    """Return the description of a band of one step, which has no place among the bands of the others."""
    if is_a_name(name):
        return replace(info, name=name, place=None)
    return replace(info, name=None, place=None)
