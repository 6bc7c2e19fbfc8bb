"""The crons of a simulation, each followed once however many trees hold it."""

from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf

from rivers_dagster.cron.ticks import Timetable, timetable
from rivers_dagster.engine import Engine


class Alarm:
    def __init__(self, ticks: Timetable) -> None:
        self.ticks = ticks
        self.sleepers: set[int] = set()
        """The ranks of the assets to wake."""
        self.rang = -inf
        """The last evaluation on which a tick of the cron had passed."""
        self.passed = -inf
        """That tick."""


class Alarms:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._alarms: dict[tuple[str, str | None], Alarm] = {}
        self._queue: list[tuple[float, int, Alarm]] = []

    def get(self, cron: str, timezone: str | None) -> Alarm:
        if (cron, timezone) not in self._alarms:
            alarm = self._alarms[cron, timezone] = Alarm(timetable(cron, timezone, self._engine))
            heappush(self._queue, (-inf, len(self._alarms), alarm))
        return self._alarms[cron, timezone]

    @property
    def due(self) -> float:
        return self._queue[0][0] if self._queue else inf

    def ring(self, previous: float, now: float) -> Iterator[Alarm]:
        """The alarms with a tick between two evaluations. Dagster counts one that falls on either."""
        inclusive = self._engine is Engine.DAGSTER
        due = []
        while self._queue and self._queue[0][0] <= now:
            due.append(heappop(self._queue))
        for _, number, alarm in due:
            passed = alarm.ticks.latest(now)
            if passed is not None and (passed > previous or (inclusive and passed == previous)):
                alarm.rang, alarm.passed = now, passed
                yield alarm
            following = now if inclusive and passed == now else alarm.ticks.after(now)
            heappush(self._queue, (inf if following is None else following, number, alarm))
