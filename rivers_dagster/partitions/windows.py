"""Time partitions. The newest window has the lowest bit, so sets of recent windows are small integers."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from rivers_dagster.cron import CronError, parse, zone
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import TimeWindows
from rivers_dagster.partitions.clocks import widths
from rivers_dagster.partitions.spaces import (
    Space,
    Unsupported,
    check_size,
    stretches,
)

# Windows past the simulated time, for end offsets and for mappings that look ahead.
_SPARE = 3


class Windows(Space):
    partitioned = True

    def __init__(self, windows: TimeWindows, engine: Engine, since: float, until: float) -> None:
        # Whose clock, and which offset, the project's own code goes by when it fills a window.
        self._own = Windows(windows.origin, Engine.DAGSTER, since, until) if windows.origin else self
        self._own_offset = (windows.origin or windows).end_offset
        if engine is Engine.RIVERS:
            # rivers' keys follow the host's clock, which is taken to be UTC.
            windows = replace(windows, timezone="UTC", end_offset=1, exclusions=())
        self._windows, self._engine, self._zone = windows, engine, zone(windows.timezone)
        self.grain = windows.cron, windows.interval, windows.timezone
        self._edges = self._list_edges(until)
        self.size = len(self._edges) - 1
        self._count_by_end = self._count_before_end()
        self.growth = self._count_at(until, 0) - self._count_at(since, 0)
        self._included = ~self._excluded()
        self.due: float = 0
        """When `listed` next changes."""

    def _seconds(self, wall: datetime) -> float:
        return wall.replace(tzinfo=wall.tzinfo or self._zone).timestamp()

    def _list_edges(self, until: float) -> Sequence[float]:
        windows = self._windows
        start = self._seconds(windows.start)
        shortest, longest = widths(windows, self._engine)
        end = max(start, until) + longest * (_SPARE + max(windows.end_offset, 0))
        if windows.cron is None:
            check_size(ceil((end - start) / longest))
            return [start + longest * count for count in range(ceil((end - start) / longest))]
        ticks = timetable(windows.cron, windows.timezone, self._engine)
        first = ticks.after(ceil(start) - 1)
        if first is None:
            raise Unsupported(f"has partitions whose cron {windows.cron!r} never fires")
        if shortest == longest and windows.timezone == "UTC":
            check_size(int((end - first) // longest))
            return range(first, int(end), int(longest))
        edges = [first]
        while (done := edges[-1]) < end and (more := ticks.between(done, min(done + 366 * 86400, end))):
            edges += more
            check_size(len(edges))
        return edges

    def _count_before_end(self) -> int:
        if self._windows.end is None:
            return self.size
        end = self._seconds(self._windows.end)
        is_dagster = self._engine is Engine.DAGSTER  # it drops a window that the end cuts short
        return min(
            self.size, bisect_right(self._edges, end) - 1 if is_dagster else bisect_left(self._edges, end)
        )

    def _excluded(self) -> int:
        starts: list[float] = []
        for text in self._windows.exclusions:
            with suppress(ValueError):
                starts.append(self._seconds(datetime.fromisoformat(text)))
                continue
            try:
                ticks = timetable(text, self._windows.timezone, self._engine)
            except CronError:
                raise Unsupported(f"has partitions with the exclusion {text}") from None
            starts += ticks.between(self._edges[0] - 1, self._edges[-1])
        return sum({self._starting(start, start + 1) for start in starts})

    @property
    def defined(self) -> int:
        """The windows that exist or will."""
        return self._between(0, self._count_by_end) & self._included

    def refresh(self, now: float) -> None:
        passed = bisect_right(self._edges, now)
        self.listed = self._between(0, self._count_at(now, self._windows.end_offset)) & self._included
        self.due = self._edges[min(passed, self.size)]
        self._latest: dict[timedelta | None, int] = {}

    def _count_at(self, now: float, offset: int) -> int:
        return max(0, min(bisect_right(self._edges, now) - 1 + offset, self._count_by_end))

    def _between(self, first: int, end: int) -> int:
        """The windows numbered from `first` up to `end`, oldest first."""
        first, end = max(first, 0), min(end, self.size)
        return ((1 << end - first) - 1) << self.size - end if first < end else 0

    def _starting(self, start: float, end: float) -> int:
        return self._between(bisect_left(self._edges, start), bisect_left(self._edges, end))

    def key(self, position: int) -> str:
        start = datetime.fromtimestamp(self._edges[self.size - 1 - position], self._zone)
        cron, fmt = self._windows.cron, self._windows.fmt
        comes_twice = start.fold and cron and len(parse(cron, self._engine).hours) == 24
        return start.strftime(fmt + "%z" if comes_twice and "%z" not in fmt else fmt)

    def latest(self, lookback: timedelta | None = None) -> int:
        if lookback not in self._latest:
            self._latest[lookback] = self._look_back(lookback)
        return self._latest[lookback]

    def _look_back(self, lookback: timedelta | None) -> int:
        newest = self.listed & -self.listed
        if not lookback or not newest:
            return newest
        start, end = self.spans(newest)[0]
        anchor = end if self._engine is Engine.DAGSTER else start
        return self._starting(anchor - lookback.total_seconds(), end) & self.listed

    def latest_at(self, moment: float) -> int:
        listed = self._between(0, self._count_at(moment, self._windows.end_offset)) & self._included
        return listed & -listed

    def covers(self, bits: int, start: float, end: float) -> bool:
        """Whether `bits` hold every window that begins in this time, be it before the first."""
        before_first = 2 * self._edges[0] - self._edges[1]
        return start > before_first and not self._starting(start, end) & self._included & ~bits

    def current(self, since: float, now: float) -> int:
        filled, due = (self._own._count_at(each, min(self._own_offset, 1)) for each in (since, now))
        return self._between(min(filled, due - 1), due) & self.listed

    def built(self, now: float) -> int:
        return self._between(0, self._own._count_at(now, self._own_offset)) & self.listed

    def spans(self, bits: int) -> list[tuple[float, float]]:
        """The start and the end of each unbroken stretch of windows."""
        return [
            (self._edges[self.size - high], self._edges[self.size - low]) for low, high in stretches(bits)
        ]

    def dump(self, bits: int) -> Any:
        return self.spans(bits)

    def restore(self, data: Any) -> int:
        stretches = ((bisect_left(self._edges, start), bisect_left(self._edges, end)) for start, end in data)
        digits = bytearray(b"0" * (self.size + 1))
        for first, end in stretches:
            digits[first:end] = b"1" * (end - first)
        return int(digits[: self.size] or b"0", 2)

    def overlapping(self, start: float, end: float) -> int:
        if start >= end:
            return 0
        return self._between(bisect_right(self._edges, start) - 1, bisect_left(self._edges, end))

    def moved(self, moment: float, count: int, *, rounding: Callable[..., int]) -> float:
        """The edge `count` windows on from the one at `moment`.

        From between two edges, `bisect_right` rounds down and `bisect_left` up. Beyond the known windows,
        others are taken to be as long as the nearest.
        """
        edges = self._edges
        if not edges[0] <= moment <= edges[-1]:
            return moment + count * (edges[1] - edges[0])
        number = rounding(edges, moment) - (rounding is bisect_right) + count
        nearest = max(0, min(number, self.size))
        return edges[nearest] + (number - nearest) * (edges[1] - edges[0])
