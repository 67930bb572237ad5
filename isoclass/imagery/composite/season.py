"""The dates of a composite: which scenes it takes, its periods, and which tiles are one observation."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import islice

from isoclass.bands.summary import MONTHS_IN_PERIOD, PERCENTILES, Dates, Summary, dates_text, has_periods
from isoclass.errors import FileError, UsageError
from isoclass.imagery.composite.scene import Scene
from isoclass.io.dates import Moment
from isoclass.limits import MAX_BANDS
from isoclass.runtime import journal
from isoclass.runtime.text import counted

PERCENTS = (10, 25, 50, 75, 90)
MEDIAN_PERCENT = 50
DEGREES_PER_HOUR = 15
RIVAL_SHARE = 0.25  # Another year that has this share of the best year's scenes may be the one that is meant.


class Season:
    """A rule, and the dates that it is applied to."""

    def __init__(self, rule: str, dates: Dates | None) -> None:
        """`dates` choose the scenes. A rule with periods must have them."""
        self.rule = rule
        self.dates = dates
        self.periods: list[Dates] = []
        if dates and has_periods(rule):
            self.periods = list(islice(_periods(rule, dates), MAX_BANDS + 1))  # More are refused with their bands.

    @property
    def percents(self) -> tuple[int, ...]:
        """The percentiles that are taken of each band, in each period."""
        if self.rule == PERCENTILES:
            return PERCENTS
        return (MEDIAN_PERCENT,)

    def summaries(self) -> list[list[Summary]]:
        """Return, for each period, the summaries that are made of each band. A rule without periods has one."""
        if self.periods:
            return [[Summary(self.rule, period)] for period in self.periods]
        if self.rule == PERCENTILES:
            return [[Summary(self.rule, self.dates, percent) for percent in PERCENTS]]
        return [[Summary(self.rule, self.dates)]]

    def includes(self, scene: Scene) -> bool:
        """Return whether a scene lies within the dates, if there are any."""
        if not self.dates:
            return True
        return scene.moment is not None and bool(_within([scene], self.dates))

    def period_of(self, scene: Scene) -> int:
        """Return the number, from 0, of a scene's period."""
        if not self.periods:
            return 0
        return bisect_right([first for first, _ in self.periods], _day(scene)) - 1

    def tell_of_empty_periods(self, scenes: Sequence[Scene]) -> None:
        """Say how many periods have no scene at all. It is a warning if they are most of them."""
        filled = {self.period_of(scene) for scene in scenes}
        empty = [first for number, (first, _) in enumerate(self.periods) if number not in filled]
        if not empty:
            return
        text = f"there is no scene in {len(empty)} of the {len(self.periods)} periods, such as that from {empty[0]}"
        if len(empty) > len(filled):
            journal.warn(f"{text}, so most are filled in from the others; add scenes, or take longer periods")
        else:
            journal.note(f"{text}; such a period is filled in from its neighbours")


def scenes_of(scenes: Sequence[Scene], dates: Dates) -> list[Scene]:
    """Return the scenes of these dates, with both ends. They must be in the order of time."""
    _require_dates(scenes, "`dates` cannot choose it")
    chosen = _within(scenes, dates)
    if not chosen:
        raise FileError(f"no scene lies within `dates`, since they are of {_span(scenes)}; choose other dates")
    return chosen


def within_dates(scenes: Sequence[Scene], dates: Dates) -> list[Scene]:
    """Return the scenes of these dates, and say how many others are left out."""
    chosen = scenes_of(scenes, dates)
    if len(chosen) < len(scenes):
        journal.note(f"left out for being of other dates: {counted(len(scenes) - len(chosen), 'scene')}")
    return chosen


def season_of(rule: str, dates: Dates | None, scenes: Sequence[Scene]) -> Season:
    """Return the season of some scenes. Where `dates` leave an end open, it is the first or the last scene's."""
    if not dates and not has_periods(rule):
        return Season(rule, None)
    _require_dates(scenes, f"it cannot be merged by `composite={rule}`")
    first, last = dates or (date.min, date.max)
    if first == date.min:
        first = _day(scenes[0])
    if last == date.max:
        last = _day(scenes[-1])
    return Season(rule, (first, last))


def same_dates_in_their_year(rule: str, trained: Dates, scenes: Sequence[Scene], model_name: str) -> Dates:
    """Return the dates that a model was trained on, moved by whole years to where the scenes are."""
    _require_dates(scenes, f"it cannot be fitted into the season of {model_name}")
    first, last = trained
    shifts = range(_day(scenes[0]).year - last.year, _day(scenes[-1]).year - first.year + 1)
    candidates = [_moved(rule, trained, years) for years in sorted(shifts, key=abs)]
    counts = {dates: len(_within(scenes, dates)) for dates in candidates}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        raise FileError(
            f"{model_name} was trained on {dates_text(trained)}, and the scenes are of {_span(scenes)}, which is "
            "another time of the year; give scenes of that season, or train on these"
        )
    for dates, count in counts.items():
        lies_apart = dates[1] < best[0] or dates[0] > best[1]
        if lies_apart and count >= RIVAL_SHARE * counts[best]:
            raise UsageError(
                f"the scenes hold the season of {model_name} in more than one year; "
                f"choose one, as by `dates={dates_text(best)}` or `dates={dates_text(dates)}`"
            )
    return best


def passes(scenes: Sequence[Scene], longitude: float) -> list[list[Scene]]:
    """Group the scenes that one platform took on one local solar day. A scene without a date stands alone."""
    groups: dict[object, list[Scene]] = {}
    for scene in scenes:
        key: object = scene
        if scene.moment:
            key = (scene.platform, _solar_day(scene.moment, longitude))
        groups.setdefault(key, []).append(scene)
    return list(groups.values())


def _solar_day(moment: Moment, longitude: float) -> date:
    """Return the day at a longitude, by the sun. A date that has no time of day stays as it is."""
    if moment.clock is None:
        return moment.day
    solar_time = datetime.combine(moment.day, moment.clock) + timedelta(hours=longitude / DEGREES_PER_HOUR)
    return solar_time.date()


def _require_dates(scenes: Sequence[Scene], consequence: str) -> None:
    """Refuse a scene that has no date."""
    for scene in scenes:
        if scene.moment is None:
            raise FileError(
                f"{scene.name} has no date of its own in its metadata or its name, so {consequence}; "
                "begin its name with one, as 2023-06-01, or merge all the scenes by median or percentiles"
            )


def _periods(rule: str, dates: Dates) -> Iterator[Dates]:
    """Yield the periods that cover some dates. Months and quarters follow the calendar; days count from the first."""
    start, last = dates
    months = MONTHS_IN_PERIOD.get(rule)
    if months:
        start = date(start.year, start.month - (start.month - 1) % months, 1)
    while start <= last:
        if months:
            years, month = divmod(start.month - 1 + months, 12)
            following = date(start.year + years, month + 1, 1)
        else:
            following = start + timedelta(int(rule.removesuffix("d")))
        yield start, following - timedelta(1)
        start = following


def _moved(rule: str, dates: Dates, years: int) -> Dates:
    """Return the same dates in another year. Periods of days keep their number, though a leap day come between."""
    first, last = dates
    moved_first = _in_year(first, first.year + years)
    if has_periods(rule) and rule not in MONTHS_IN_PERIOD:
        return moved_first, moved_first + (last - first)
    day_after = last + timedelta(1)
    return moved_first, _in_year(day_after, day_after.year + years) - timedelta(1)


def _in_year(day: date, year: int) -> date:
    """Return the same day of another year, in which 29 February may be 1 March."""
    return date(year, day.month, 1) + timedelta(day.day - 1)


def _within(scenes: Sequence[Scene], dates: Dates) -> list[Scene]:
    first, last = dates
    return [scene for scene in scenes if first <= _day(scene) <= last]


def _span(scenes: Sequence[Scene]) -> str:
    return dates_text((_day(scenes[0]), _day(scenes[-1])))


def _day(scene: Scene) -> date:
    assert scene.moment
    return scene.moment.day
