"""The days of a month on which a cron fires."""

from calendar import monthrange
from datetime import datetime, timedelta
from functools import lru_cache

from croniter import croniter

from rivers_dagster.cron.model import LAST, Days


@lru_cache(maxsize=16384)
def days_in(days: Days, year: int, month: int) -> tuple[int, ...]:
    if month not in days.months or (days.years and year not in days.years):
        return ()
    length = monthrange(year, month)[1]
    if not days.by_date and not days.by_weekday:
        return tuple(range(1, length + 1))
    by_date = {length if date == LAST else date for date in days.dates if date <= length}
    for date in days.near_dates:
        if date <= length:
            by_date |= _matches(f"{length if date == LAST else date}W * *", year, month)
    weekdays = [
        *map(str, days.weekdays),
        *(f"L{day}" if n == LAST else f"{day}#{n}" for day, n in days.nth_weekdays),
    ]
    by_weekday = {day for weekday in weekdays for day in _matches(f"* * {weekday}", year, month)}
    return tuple(sorted(by_date & by_weekday if days.needs_both else by_date | by_weekday))


@lru_cache(maxsize=4096)
def _matches(day_fields: str, year: int, month: int) -> frozenset[int]:
    """Croniter gets one rule at a time, as it combines them as neither engine does."""
    dates = croniter(f"0 0 {day_fields}", datetime(year, month, 1) - timedelta(hours=1))
    found = set()
    while (date := dates.get_next(datetime)).month == month:
        found.add(date.day)
    return frozenset(found)
