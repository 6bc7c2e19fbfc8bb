"""Dagster's time windows: which ones it lists, what they are called and when they start and end."""

import re
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from rivers_dagster.cron import parse, zone
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import TimeWindows


class TimeWindow(NamedTuple):
    """Both moments are aware, and `end` is not part of the window."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Grid:
    """The windows of one definition. A window is known by its start, in POSIX seconds."""

    windows: TimeWindows

    @property
    def cron(self) -> str:
        if self.windows.cron is None:
            raise RiversDagsterError("Partitions that are set by an interval have no Dagster meaning.")
        return self.windows.cron

    def after(self, moment: float) -> int:
        return self._found(timetable(self.cron, self.windows.timezone, Engine.DAGSTER).after(moment))

    def containing(self, moment: float) -> int:
        return self._found(timetable(self.cron, self.windows.timezone, Engine.DAGSTER).latest(moment))

    def _found(self, tick: int | None) -> int:
        if tick is None:
            raise RiversDagsterError(f"The partitions' cron {self.cron!r} never fires.")
        return tick

    def shift(self, start: int, count: int) -> int:
        for _ in range(abs(count)):
            start = self.after(start) if count > 0 else self.containing(start - 1)
        return start

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, zone(self.windows.timezone))

    def seconds(self, moment: datetime) -> float:
        return moment.replace(tzinfo=moment.tzinfo or zone(self.windows.timezone)).timestamp()

    @cached_property
    def first(self) -> int:
        return self.after(self.seconds(self.windows.start) - 1)

    @cached_property
    def end(self) -> int | None:
        """The end of the last window that there will ever be. One cut short does not count."""
        return self.containing(self.seconds(self.windows.end)) if self.windows.end else None

    def listed_until(self, now: float | None = None) -> int:
        """The end of the last window that Dagster lists at that time."""
        until = self.shift(self.containing(time.time() if now is None else now), self.windows.end_offset)
        return until if self.end is None else min(until, self.end)

    def starts(self, low: float, high: float) -> list[int]:
        """The windows that start at or after `low` and before `high`."""
        return timetable(self.cron, self.windows.timezone, Engine.DAGSTER).between(low - 1, high - 1)

    def key(self, start: int) -> str:
        moment = self.moment(start)
        # Dagster tells the second pass of a repeated hour from the first by its offset.
        repeated = moment.fold and len(parse(self.cron, Engine.DAGSTER).hours) == 24
        return moment.strftime(self.windows.fmt + ("%z" if repeated and "%z" not in self.windows.fmt else ""))

    def start_of(self, key: str) -> int:
        """The window called `key`, listed yet or not."""
        fmt = self.windows.fmt
        for form in (fmt, fmt + "%z"):
            try:
                start = self.after(self.seconds(datetime.strptime(key, form)) - 1)
            except (ValueError, re.error):
                continue
            if self.key(start) == key:
                return start
        example = self.key(self.first)
        raise RiversDagsterError(f"{key!r} names no time window. The first one is {example!r}.")


@lru_cache(maxsize=1024)
def grid(windows: TimeWindows) -> Grid:
    return Grid(windows)
