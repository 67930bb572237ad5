"""How a band of a composite sums up the scenes of a season. A model that remembers this can be applied to others."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

MEDIAN = "median"
PERCENTILES = "percentiles"
MONTHS_IN_PERIOD = {"month": 1, "quarter": 3}
RULE = re.compile(r"median|percentiles|month|quarter|[1-9]\d{0,2}d")
DAYS_IN_YEAR = 365.25
SAME_TIME_OF_YEAR = 0.5  # Periods of two years stand for each other if they begin within this share of their length.

Dates = tuple[date, date]  # the first day and the last


@dataclass(frozen=True)
class Summary:
    """The rule that made a band, and what part of the rule's result the band is."""

    rule: str  # median, percentiles, month, quarter, or a number of days such as 16d
    dates: Dates | None = None  # of its period; for the other rules, those that the scenes were chosen by, if any
    percentile: int | None = None

    @property
    def is_period(self) -> bool:
        """Whether the band is one of a series of periods."""
        return has_periods(self.rule)

    @property
    def suffix(self) -> str:
        """What follows the name of the scenes' band in the name of this one, as in red_p10 or red_2023-06."""
        if self.percentile is not None:
            return f"_p{self.percentile}"
        if not self.is_period or not self.dates:
            return ""
        first, _ = self.dates
        if self.rule == "month":
            return f"_{first:%Y-%m}"
        if self.rule == "quarter":
            return f"_{first.year}-Q{(first.month + 2) // 3}"
        return f"_{first}"

    def stands_for(self, other: "Summary") -> bool:
        """Return whether two bands are the same statistic, and if they are periods, of the same time of the year."""
        if self.rule != other.rule or self.percentile != other.percentile:
            return False
        if not self.is_period or not self.dates or not other.dates:
            return True
        first, last = self.dates
        days_apart = (other.dates[0] - first).days % DAYS_IN_YEAR
        days_apart = min(days_apart, DAYS_IN_YEAR - days_apart)
        length = (last - first).days + 1
        return days_apart < max(SAME_TIME_OF_YEAR * length, 1)

    def fields(self) -> dict[str, Any]:
        """Return the entries under which a file's tags or a model's JSON hold it."""
        fields: dict[str, Any] = {"composite": self.rule}
        if self.dates:
            fields["dates"] = dates_text(self.dates)
        if self.percentile is not None:
            fields["percentile"] = self.percentile
        return fields

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Summary | None":
        """Return the summary among some entries, or None if they have none. Raise ValueError if it is garbled."""
        if fields.get("composite") is None:
            return None
        rule = str(fields["composite"])
        dates = None
        if fields.get("dates") is not None:
            first, _, last = str(fields["dates"]).partition("/")
            dates = (date.fromisoformat(first), date.fromisoformat(last))
        percentile = None
        if rule == PERCENTILES:
            percentile = int(str(fields.get("percentile")))
        lacks_dates = has_periods(rule) and dates is None
        if not RULE.fullmatch(rule) or lacks_dates or (dates and dates[0] > dates[1]):
            raise ValueError("the rule or the dates of a composite's band are impossible")
        return cls(rule, dates, percentile)


def has_periods(rule: str) -> bool:
    """Return whether a rule gives a band for each period, and so needs the scenes' dates."""
    return rule not in (MEDIAN, PERCENTILES)


def dates_text(dates: Dates) -> str:
    """Return a range of dates as it is typed: 2023-03-01/2023-10-31."""
    first, last = dates
    return f"{first}/{last}"
