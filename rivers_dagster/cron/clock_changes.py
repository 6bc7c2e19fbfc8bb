"""What each engine does with a wall-clock time that the clocks skip or repeat."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, tzinfo

from rivers_dagster.cron.model import Cron
from rivers_dagster.engine import Engine

# Dagster assumes that clocks change only in these hours. In Santiago they change at midnight.
_DAGSTER_CHANGE_HOURS = (1, 2, 3)
_WEEK = 7 * 86400


def instants(wall: datetime, cron: Cron, engine: Engine) -> tuple[int, ...]:
    """When `engine` fires for one of `cron`'s wall-clock times: never, once or twice."""
    first, second = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
    if first == second:
        return (first,)
    assert wall.tzinfo
    skipped = first > second
    if engine is Engine.RIVERS:
        return (_change_between(wall.tzinfo, second, first) if skipped else first,)
    if len(cron.hours) == 24:
        return () if skipped else (first, second)
    if skipped:
        return (_change_between(wall.tzinfo, second, first) if wall.hour in _DAGSTER_CHANGE_HOURS else first,)
    return (second if wall.hour in _DAGSTER_CHANGE_HOURS or not _has_dagster_shortcut(cron) else first,)


def _has_dagster_shortcut(cron: Cron) -> bool:
    """Dagster computes plain daily, weekly and monthly crons apart from the rest."""
    days = cron.days
    if len(cron.minutes) > 1 or len(cron.hours) > 1 or len(days.months) < 12 or days.nth_weekdays:
        return False
    return not days.dates or (not days.weekdays and len(days.dates) == 1 and 1 <= min(days.dates) <= 28)


def _offset(timezone: tzinfo, moment: int) -> object:
    return datetime.fromtimestamp(moment, timezone).utcoffset()


def _change_between(timezone: tzinfo, before: int, after: int) -> int:
    """The first second with the offset that holds at `after`."""
    new = _offset(timezone, after)
    return before + bisect_left(
        range(before, after), True, key=lambda moment: _offset(timezone, moment) == new
    )


def clock_changes(timezone: tzinfo, start: int, end: int) -> Iterator[int]:
    """The instants between `start` and `end` at which the clocks of `timezone` change."""
    for before in range(start, end, _WEEK):
        after = min(before + _WEEK, end)
        if _offset(timezone, before) != _offset(timezone, after):
            yield _change_between(timezone, before, after)
