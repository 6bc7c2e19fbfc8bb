"""The instants at which a cron fires on each engine. All times are POSIX seconds."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import product

from rivers_dagster.cron.clock_changes import instants
from rivers_dagster.cron.dates import days_in
from rivers_dagster.cron.dialects import parse
from rivers_dagster.cron.model import Cron
from rivers_dagster.cron.zones import zone
from rivers_dagster.engine import Engine

_DAY = 86400
_EPOCH = date(1970, 1, 1)
# The calendar repeats within 40 years, so a cron with no tick in that time has none at all.
_HORIZON_MONTHS = 40 * 12


class Timetable:
    def __init__(self, cron: Cron, timezone: tzinfo, engine: Engine) -> None:
        self.cron = cron
        self.timezone = timezone
        self.engine = engine
        self._clock = [h * 3600 + m * 60 + s for h, m, s in product(cron.hours, cron.minutes, cron.seconds)]
        self._day = lru_cache(maxsize=2048)(self._plan_day)

    def after(self, moment: float) -> int | None:
        """The first tick later than `moment`."""
        for day in self._dates(moment, 1):
            midnight, offsets = self._day(day)
            index = bisect_right(offsets, moment - midnight)
            if index < len(offsets):
                return midnight + offsets[index]
        return None

    def latest(self, moment: float) -> int | None:
        """The last tick no later than `moment`."""
        for day in self._dates(moment, -1):
            midnight, offsets = self._day(day)
            if index := bisect_right(offsets, moment - midnight):
                return midnight + offsets[index - 1]
        return None

    def between(self, start: float, end: float) -> list[int]:
        """The ticks later than `start` and no later than `end`."""
        ticks: list[int] = []
        for day in self._dates(start, 1):
            midnight, offsets = self._day(day)
            if midnight > end + _DAY:
                break
            # A tick moved out of a skipped hour can land on the next day's first.
            since = ticks[-1] if ticks else start
            low, high = bisect_right(offsets, since - midnight), bisect_right(offsets, end - midnight)
            ticks += [midnight + offset for offset in offsets[low:high]]
        return ticks

    def _dates(self, moment: float, direction: int) -> Iterator[date]:
        """The local dates with ticks, going one way from just behind `moment`."""
        first = _EPOCH + timedelta(days=moment // _DAY - direction)
        start = first.year * 12 + first.month - 1
        for count in range(start, start + direction * _HORIZON_MONTHS, direction):
            year, month = divmod(count, 12)
            if not date.min.year < year < date.max.year:
                return
            for day in days_in(self.cron.days, year, month + 1)[::direction]:
                if count != start or (day - first.day) * direction >= 0:
                    yield date(year, month + 1, day)

    def _plan_day(self, day: date) -> tuple[int, list[int]]:
        """The start of a local date, and the seconds from then to each of its ticks."""
        wall = datetime(day.year, day.month, day.day, tzinfo=self.timezone)
        midnight = int(wall.timestamp())
        if wall.utcoffset() == wall.replace(hour=23, minute=59, fold=1).utcoffset():
            return midnight, self._clock
        walls = (wall + timedelta(seconds=offset) for offset in self._clock)
        ticks = {tick for time in walls for tick in instants(time, self.cron, self.engine)}
        return midnight, sorted(tick - midnight for tick in ticks)


@lru_cache(maxsize=4096)
def timetable(expression: str, timezone: str | None, engine: Engine) -> Timetable:
    """Raises `CronError` for an expression or a time zone that `engine` cannot use."""
    return Timetable(parse(expression, engine), zone(timezone), engine)
