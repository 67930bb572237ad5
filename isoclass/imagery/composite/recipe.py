"""Merge scenes as those were merged that a model was trained on, by what its bands remember."""

from collections.abc import Sequence
from dataclasses import replace

from isoclass.bands.matching import StoredBands
from isoclass.bands.summary import MEDIAN, Dates
from isoclass.errors import FileError, UsageError
from isoclass.imagery.composite.common_bands import bands_behind
from isoclass.imagery.composite.scene import Scene
from isoclass.imagery.composite.season import same_dates_in_their_year, scenes_of
from isoclass.io.request import ImageRequest

DAYS_IN_YEAR = 365


def needs_merging(stored: StoredBands, scenes: Sequence[Scene]) -> bool:
    """Return whether the inputs are scenes to merge for a model, and not one image that has the model's bands.

    That image may be a composite that was written earlier, the band files of a scene, or for a median any one scene.
    """
    if any(band.info.summary for scene in scenes for band in scene.available):
        return False
    summary = stored.bands[0].summary
    assert summary
    if len(scenes) == 1 and summary.rule == MEDIAN:
        return False
    wanted = bands_behind(replace(stored, bands=[band for band in stored.bands if band.summary]))
    try:
        scenes[-1].matched_bands(wanted)
    except FileError:
        are_band_files = any(len(scene.available) == 1 for scene in scenes)
        return len(scenes) > 1 and not are_band_files  # Merging whole scenes will say which bands they lack.
    return True


def with_recipe_of(stored: StoredBands, request: ImageRequest, scenes: Sequence[Scene]) -> ImageRequest:
    """Return the request with a model's rule, and with the model's dates in the year of the scenes.

    The request's own dates replace the model's, unless they only choose the year.
    """
    summaries = [band.summary for band in stored.bands if band.summary]
    if not summaries:
        return request
    if len(summaries) < len(stored.bands):
        raise UsageError(
            f"{stored.source} was trained with further layers on its composite; open the scenes with them, by `with_`"
        )
    rule = summaries[0].rule
    if request.composite not in (None, rule):
        raise UsageError(f"{stored.source} was trained on `composite={rule}`; drop `composite`, or train anew")
    ends = [day for summary in summaries for day in summary.dates or ()]
    if not ends:
        return replace(request, composite=rule)
    trained = (min(ends), max(ends))
    if not request.dates:
        dates = same_dates_in_their_year(rule, trained, scenes, stored.source)
    elif _spans_a_year(request.dates) and not _spans_a_year(trained):
        dates = same_dates_in_their_year(rule, trained, scenes_of(scenes, request.dates), stored.source)
    else:
        dates = _without_leap_day(rule, request.dates, trained)
    return replace(request, composite=rule, dates=dates)


def _spans_a_year(dates: Dates) -> bool:
    """Return whether some dates last a year or more, and so name no season."""
    first, last = dates
    return (last - first).days + 1 >= DAYS_IN_YEAR


def _without_leap_day(rule: str, dates: Dates, trained: Dates) -> Dates:
    """Return the dates one day shorter, if a leap day would give them one more period of days than a model has."""
    first, last = dates
    excess = (last - first) - (trained[1] - trained[0])
    if rule.endswith("d") and excess.days == 1:
        return first, last - excess
    return dates
