"""The order of a timeline's rows, and the clock of its axis."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime

from rivers_dagster.cadence.auditing import Audit
from rivers_dagster.cadence.study import Study
from rivers_dagster.cron import zone
from rivers_dagster.cron.clock_changes import clock_changes


class Clock:
    """The timeline's axis: wall time in the zone that all the slots share, or else in UTC."""

    def __init__(self, audit: Audit) -> None:
        study = first_study(audit)
        zones = {study.zones[key] for key in study.graph.assets if study.slotted(key)}
        self.name = zones.pop() if len(zones) == 1 else "UTC"
        moments = [
            study.start,
            study.end,
            *((audit.history.start, audit.history.end) if audit.history else ()),
        ]
        timezone, start = zone(self.name), int(min(moments))
        self._changes = list(clock_changes(timezone, start, int(max(moments))))
        offsets = (datetime.fromtimestamp(each, timezone).utcoffset() for each in (start, *self._changes))
        self._offsets = [int(offset.total_seconds()) if offset else 0 for offset in offsets]

    def wall(self, moments: Iterable[float]) -> list[int]:
        """Seconds since 1970 on this clock's face."""
        return [int(each) + self._offsets[bisect_right(self._changes, each)] for each in moments]


def first_study(audit: Audit) -> Study:
    return next(iter(audit.studies.values()))


def in_reading_order(study: Study) -> Sequence[str]:
    """Each asset as soon after its parents as it can be, so that a chain stays together."""
    graph, order = study.graph, []
    waiting = {key: len(parents) for key, parents in graph.parents.items()}
    ready = sorted((key for key, parents in waiting.items() if not parents), reverse=True)
    while ready:
        order.append(ready.pop())
        for child in sorted(graph.children[order[-1]], reverse=True):
            waiting[child] -= 1
            if not waiting[child]:
                ready.append(child)
    return order
