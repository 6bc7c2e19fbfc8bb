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
    def __init__(self) -> None:
        self._alarms: dict[tuple[str, str | None, Engine], Alarm] = {}
        self._queue: list[tuple[float, int, Alarm]] = []

    def get(self, cron: str, timezone: str | None, engine: Engine) -> Alarm:
        key = cron, timezone, engine
        if key not in self._alarms:
            self._alarms[key] = Alarm(timetable(*key))
            heappush(self._queue, (-inf, len(self._alarms), self._alarms[key]))
        return self._alarms[key]

    @property
    def due(self) -> float:
        return self._queue[0][0] if self._queue else inf

    def ring(self, previous: float, now: float) -> Iterator[Alarm]:
        """The alarms with a tick between two evaluations. Dagster counts one that falls on either."""
        due = []
        while self._queue and self._queue[0][0] <= now:
            due.append(heappop(self._queue))
        for _, number, alarm in due:
            passed, inclusive = alarm.ticks.latest(now), alarm.ticks.engine is Engine.DAGSTER
            if passed is not None and (passed > previous or (inclusive and passed == previous)):
                alarm.rang, alarm.passed = now, passed
                yield alarm
            following = now if inclusive and passed == now else alarm.ticks.after(now)
            heappush(self._queue, (inf if following is None else following, number, alarm))
