"""The days of a month on which a cron fires.

This is not left to croniter: it has neither rivers' syntax nor the rule by which each engine combines the
day of the month with the day of the week.
"""

from calendar import monthrange
from functools import lru_cache

from rivers_dagster.cron.model import LAST, Days

_SUNDAY, _SATURDAY = 0, 6


@lru_cache(maxsize=16384)
def days_in(days: Days, year: int, month: int) -> tuple[int, ...]:
    if month not in days.months or (days.years and year not in days.years):
        return ()
    monday_based, length = monthrange(year, month)
    weekdays = {date: (monday_based + date) % 7 for date in range(1, length + 1)}
    if not days.by_date and not days.by_weekday:
        return tuple(weekdays)
    dates, near = (
        {length if date == LAST else date for date in named if date <= length}
        for named in (days.dates, days.near_dates)
    )
    by_date = dates | {_nearest_working_day(date, weekdays[date], length) for date in near}
    by_weekday = {
        date
        for date, weekday in weekdays.items()
        if weekday in days.weekdays
        or (weekday, (date + 6) // 7) in days.nth_weekdays
        or ((weekday, LAST) in days.nth_weekdays and date + 7 > length)
    }
    return tuple(sorted(by_date & by_weekday if days.needs_both else by_date | by_weekday))


def _nearest_working_day(date: int, weekday: int, length: int) -> int:
    """It never leaves the month."""
    if weekday == _SATURDAY:
        return date - 1 if date > 1 else date + 2
    if weekday == _SUNDAY:
        return date + 1 if date < length else date - 2
    return date
