"""rivers' time windows as a Dagster definition with the same keys."""

import re
from datetime import UTC, datetime, timedelta

import dagster as dg

from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import TimeWindows

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y"}


def write_windows(windows: TimeWindows) -> dg.TimeWindowPartitionsDefinition | None:
    """None if Dagster has no cron for the grid, cannot read the keys back, or would list none of them yet."""
    fmt = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), windows.fmt)
    cron = _cron(windows)
    if cron is None:
        return None
    ticks = timetable(cron, None, Engine.DAGSTER)
    start = ticks.after(_seconds(windows.start) - 1)
    end = ticks.after(_seconds(windows.end) - 1) if windows.end else None
    if start is None or not _reads_back(_moment(start), fmt):
        return None
    # rivers lists a window once it has begun, and every window before an end, even one in the future. The
    # offset is part of the definition's identity, so it is counted from the start and not from today.
    now = datetime.now(UTC).timestamp()
    is_ahead = end is not None and end > now
    if is_ahead and start > now:
        return None
    return dg.TimeWindowPartitionsDefinition(
        start=_moment(start),
        end=_moment(end) if end else None,
        cron_schedule=cron,
        fmt=fmt,
        timezone="UTC",
        end_offset=len(ticks.between(start, end)) if end and is_ahead else 1,
    )


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def _reads_back(moment: datetime, fmt: str) -> bool:
    try:
        return datetime.strptime(moment.strftime(fmt), fmt) == moment
    except ValueError:
        return False


def _cron(windows: TimeWindows) -> str | None:
    if windows.interval:
        return _interval_as_cron(windows.start, windows.interval)
    try:
        return rewrite(str(windows.cron), Engine.RIVERS, Engine.DAGSTER)
    except CronError:
        return None


def _interval_as_cron(start: datetime, interval: timedelta) -> str | None:
    minutes, rest = divmod(interval, timedelta(minutes=1))
    if rest or start.second or start.microsecond:
        return None
    if minutes == 7 * 24 * 60:
        return f"{start.minute} {start.hour} * * {start.isoweekday() % 7}"
    if 60 % minutes == 0:
        return f"{_every(minutes, start.minute, 60)} * * * *"
    if minutes % 60 == 0 and 24 * 60 % minutes == 0:
        return f"{start.minute} {_every(minutes // 60, start.hour, 24)} * * *"
    return None


def _every(step: int, through: int, size: int) -> str:
    return "*" if step == 1 else ",".join(map(str, range(through % step, size, step)))
