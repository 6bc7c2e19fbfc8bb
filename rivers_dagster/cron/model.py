"""What a cron expression means, whichever engine's dialect it was written in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rivers_dagster.errors import RiversDagsterError

LAST = -1
"""Stands for the last day of a month, or the last such weekday in it."""

_LONGEST_MONTH = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class CronError(RiversDagsterError):
    """A cron expression or a time zone that the engine cannot use."""


class NoEquivalent(CronError):
    """A valid cron expression that the other engine has no way to say."""


class Unreadable(Exception):
    """Why an expression is refused, as a clause."""


class Field(NamedTuple):
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()

    @property
    def everything(self) -> range:
        return range(self.low, self.high + 1)


SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of the month", 1, 31)
MONTH = Field(
    "month", 1, 12, ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
)
WEEKDAY = Field("day of the week", 0, 6, ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"))
YEAR = Field("year", 1, 5000)


@dataclass(frozen=True, slots=True)
class Days:
    """The dates on which a cron fires. An empty set of days does not narrow them."""

    months: frozenset[int]
    dates: frozenset[int] = frozenset()
    """Days of the month, or `LAST`."""
    near_dates: frozenset[int] = frozenset()
    """Days of the month that move to the nearest working day: `15W`."""
    weekdays: frozenset[int] = frozenset()
    """Sunday is 0."""
    nth_weekdays: frozenset[tuple[int, int]] = frozenset()
    """(weekday, which of them in the month)."""
    needs_both: bool = False
    """The day of the month and the day of the week must both match, where one is usually enough."""
    years: frozenset[int] = frozenset()

    @property
    def by_date(self) -> bool:
        return bool(self.dates or self.near_dates)

    @property
    def by_weekday(self) -> bool:
        return bool(self.weekdays or self.nth_weekdays)

    @property
    def dates_exist(self) -> bool:
        """False if the only dates are such as 31 April."""
        longest = max(_LONGEST_MONTH[month - 1] for month in self.months)
        return min(self.dates | self.near_dates, default=1) <= longest


@dataclass(frozen=True, slots=True)
class Cron:
    """Two expressions that fire at the same wall-clock times parse to equal values."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days

    @classmethod
    def of(cls, seconds: Iterable[int], minutes: Iterable[int], hours: Iterable[int], days: Days) -> Self:
        return cls(tuple(sorted(seconds)), tuple(sorted(minutes)), tuple(sorted(hours)), _simplest(days))


def _simplest(days: Days) -> Days:
    """The one form that `days` shares with every other way to say them."""
    nth = days.nth_weekdays
    weekdays = days.weekdays | {day for day, _ in nth if all((day, which) in nth for which in range(1, 6))}
    days = replace(
        days, weekdays=weekdays, nth_weekdays=frozenset(pair for pair in nth if pair[0] not in weekdays)
    )
    every_date, every_weekday = days.dates.issuperset(DAY.everything), len(weekdays) == 7
    every_day = (every_date or every_weekday) and not days.needs_both
    if every_date or every_day or (days.by_weekday and not days.needs_both and not days.dates_exist):
        days = replace(days, dates=frozenset(), near_dates=frozenset())
    if every_weekday or every_day:
        days = replace(days, weekdays=frozenset(), nth_weekdays=frozenset())
    return replace(days, needs_both=days.needs_both and days.by_date and days.by_weekday)
