"""How far Dagster's time windows lag behind rivers'.

rivers lists every window up to the open one, by the wall clock of the machine that it runs on. Dagster lists
`end_offset` windows past the last closed one, in the partitions' own timezone.
"""

import math
import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rivers_dagster import cron
from rivers_dagster.conditions import NEVER, Condition, Op
from rivers_dagster.cron.clock_changes import clock_changes
from rivers_dagster.engine import Engine
from rivers_dagster.graph import TimeWindows

_DAY = 86400
_SHARED_DIRECTIVES = frozenset("YymbBdaAHMS")


class Widths(NamedTuple):
    """The shortest and the longest window, in seconds of wall time."""

    least: float
    most: float


class Lag(NamedTuple):
    hidden: int
    """How many of rivers' newest windows Dagster does not list."""
    one_more: Condition = NEVER
    """True from a boundary in rivers until the same boundary in Dagster, when it hides another."""
    exact: bool = True


def _gaps(values: Sequence[int], period: int) -> list[int]:
    return [after - before for before, after in pairwise([*values, values[0] + period])]


def _days_apart(days: cron.Days) -> tuple[int, int]:
    every_month = len(days.months) == 12
    if every_month and not days.by_date and not days.nth_weekdays:
        gaps = _gaps(sorted(days.weekdays), 7) if days.weekdays else [1]
        return min(gaps), max(gaps)
    if not days.by_weekday and len(days.dates) == 1 and min(days.dates) <= 28:
        gaps = _gaps(sorted(days.months), 12)
        return 30 * min(gaps) - 2, 31 * max(gaps)
    return 1, 4 * 366


@lru_cache(maxsize=256)
def widths(windows: TimeWindows, engine: Engine) -> Widths:
    if windows.interval or not windows.cron:
        seconds = (windows.interval or timedelta(days=1)).total_seconds()
        return Widths(seconds, seconds)
    parsed = cron.parse(windows.cron, engine)
    times = [3600 * h + 60 * m + s for h in parsed.hours for m in parsed.minutes for s in parsed.seconds]
    gaps = [gap for days in _days_apart(parsed.days) for gap in _gaps(times, days * _DAY)]
    return Widths(min(gaps), max(gaps))


@lru_cache(maxsize=1024)
def keeps_format(windows: TimeWindows) -> bool:
    """False for formats that rivers refuses or reads otherwise, such as week numbers and offsets."""
    directives = set(re.findall("%(.)", windows.fmt))
    return directives <= _SHARED_DIRECTIVES and not set(",|") & set(windows.fmt)


def shown_cron(schedule: str, fmt: str) -> str:
    """rivers wants a key to give its window's start, so offsets that the format hides are left out."""
    if len(fields := schedule.split()) != 5:
        return schedule
    minute, hour, day, month, weekday = fields
    shown = set(re.findall("%(.)", fmt))
    if "d" not in shown:
        day, weekday = "1", "*"
    minute, hour = (minute if "M" in shown else "0"), (hour if "H" in shown else "0")
    return " ".join((minute, hour, day, month if shown & set("mbB") else "1", weekday))


def _host_zone() -> str:
    """rivers' crons need a name for the machine's timezone. Failing one, its present offset stands in."""
    name = (os.environ.get("TZ") or str(Path("/etc/localtime").resolve())).rpartition("zoneinfo/")[2]
    try:
        cron.zone(name)
    except cron.CronError:
        hours = round((datetime.now().astimezone().utcoffset() or timedelta()) / timedelta(hours=1))
        return f"Etc/GMT{-hours:+}" if hours else "UTC"
    return name


def boundaries(windows: TimeWindows) -> tuple[Condition, Condition]:
    """The cron leaves, in rivers' dialect, for a new window in rivers and in Dagster."""
    schedule = cron.rewrite(windows.cron or "", Engine.DAGSTER, Engine.RIVERS)
    # A format that rivers cannot keep is ported as one that shows the whole time.
    shown = shown_cron(schedule, windows.fmt) if keeps_format(windows) else schedule
    return (
        Condition(Op.CRON_TICK_PASSED, cron=shown, timezone=_host_zone()),
        Condition(Op.CRON_TICK_PASSED, cron=schedule, timezone=windows.timezone),
    )


def _start(boundary: Condition, season: datetime) -> float:
    """When a month's first window starts, in seconds from its first midnight in UTC."""
    parsed = cron.parse(boundary.cron or "", Engine.RIVERS)
    days = min(parsed.days.dates, default=1) - 1
    offset = season.astimezone(cron.zone(boundary.timezone)).utcoffset() or timedelta()
    return days * _DAY + parsed.hours[0] * 3600 + parsed.minutes[0] * 60 - offset.total_seconds()


def _delays(rivers: Condition, dagster: Condition) -> list[float]:
    seasons = [datetime(datetime.now().year, month, 15, tzinfo=UTC) for month in (1, 7)]
    return [_start(dagster, season) - _start(rivers, season) for season in seasons]


def has_ended(windows: TimeWindows) -> bool:
    """Once `end` has passed in every timezone, both engines list up to it."""
    return bool(windows.end and windows.end < datetime.now() - timedelta(days=2))


def lag(windows: TimeWindows) -> Lag:
    if has_ended(windows):
        return Lag(0)
    usual = 1 - windows.end_offset
    found = _lag_of_boundaries(windows, *boundaries(windows)) if windows.cron else Lag(0)
    if usual + found.hidden < 0:
        return Lag(0, exact=False)
    exact = found.exact and not windows.end and not windows.exclusions
    return Lag(usual + found.hidden, found.one_more, exact)


@lru_cache(maxsize=256)
def _lag_of_boundaries(windows: TimeWindows, rivers: Condition, dagster: Condition) -> Lag:
    width = widths(windows, Engine.DAGSTER).least
    behind = [delay / width for delay in _delays(rivers, dagster)]
    floors, ceilings = {math.floor(each) for each in behind}, {math.ceil(each) for each in behind}
    if floors == ceilings and len(floors) == 1:
        return Lag(min(floors))
    # A latch starts false, so say it in the way that is right for most of a window.
    if len(floors) == 1 and (len(ceilings) > 1 or max(behind) % 1 <= 0.5):
        return Lag(min(floors), rivers.since(dagster))
    if len(ceilings) == 1:
        return Lag(min(ceilings) - 1, ~dagster.since(rivers))
    # Summer time moves the lag by a whole window. Late is safer than early.
    is_hourly = width == 3600 and (dagster.cron or "").endswith(" * * * *")
    if is_hourly and floors == ceilings and max(floors) - min(floors) == 1:
        return Lag(min(floors), ~_is_hours_behind(min(floors), rivers, dagster), exact=False)
    return Lag(max(ceilings), exact=False)


def _is_hours_behind(hours: int, rivers: Condition, dagster: Condition) -> Condition:
    """Whether Dagster's clock is that far behind, and not an hour more. Which hours are even tells."""

    def at(boundary: Condition, chosen: Iterable[int]) -> Condition:
        minute = (boundary.cron or "").split()[0]
        return replace(boundary, cron=f"{minute} {','.join(map(str, chosen))} * * *")

    def together(difference: int, but: Collection[int] = ()) -> Condition:
        even, odd = (
            at(dagster, (hour for hour in range(first, 24, 2) if hour not in but))
            & at(rivers, range((first + difference) % 2, 24, 2))
            for first in (0, 1)
        )
        return even | odd

    # Keeping the old lag for an hour after the clocks go forward passes over the hour that they skip.
    zone, now = cron.zone(dagster.timezone), int(time.time())
    walls = (datetime.fromtimestamp(change, zone) for change in clock_changes(zone, now, now + 366 * _DAY))
    return together(hours, {wall.hour for wall in walls if not wall.fold}).since(together(hours + 1))
