"""Format times, durations, counts and lists for messages."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from rivers_dagster.cron import zone

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
_SHOWN = 3


def listed(items: Sequence[str]) -> str:
    if len(items) > _SHOWN + 1:
        return f"{', '.join(items[:_SHOWN])} and {len(items) - _SHOWN:,} more"
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def length(seconds: float) -> str:
    for unit, noun in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        amount = round(seconds / unit, 1)
        if amount >= 2 or seconds == unit:
            return count(round(amount), noun) if amount % 1 == 0 or unit == MINUTE else f"{amount} {noun}s"
    return count(round(seconds), "second")


def moment(seconds: float, timezone: str = "UTC", clock: str = "%H:%M") -> str:
    time = datetime.fromtimestamp(seconds, zone(timezone))
    return f"{time:{clock}} {timezone} on {time.day} {time:%b %Y}"


def times(moments: Sequence[float], timezone: str = "UTC", period: float = DAY) -> str:
    """The pattern in `moments`, to follow "at". `period` says whether their days matter."""
    return _times(tuple(moments), timezone, period)


@lru_cache(maxsize=1024)
def _times(moments: tuple[float, ...], timezone: str, period: float) -> str:
    local = [datetime.fromtimestamp(each, zone(timezone)) for each in moments]
    clocks = Counter(f"{time.hour:02}:{time.minute:02}" for time in local)
    if len(clocks) > _SHOWN + 1:
        minutes = sorted({clock[2:] for clock in clocks})
        if len(minutes) <= _SHOWN + 1 and len(clocks) == 24 * len(minutes):
            return f"{listed(minutes)} each hour ({timezone})"
        return f"{len(clocks):,} different times from {min(clocks)} to {max(clocks)} {timezone}"
    text = f"{listed(sorted(clocks))} {timezone}"
    if period >= 4 * WEEK and len({time.day for time in local}) == 1:
        return f"{text} on day {local[0].day} of the month"
    if period == WEEK and len({time.weekday() for time in local}) == 1:
        return f"{text} on {local[0]:%A}s"
    return text
