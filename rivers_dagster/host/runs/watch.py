"""Finding each run once as it reaches a status."""

import json
import time
from dataclasses import asdict, dataclass, field

import rivers as rs

from rivers_dagster.host.storage.run_records import (
    STATUSES,
    UNFINISHED,
    is_whole_run,
    runs_since,
    unfinished_runs,
)

# A run is stamped a moment before it is stored, so each look goes this far behind the last.
_OVERLAP_NS = 60 * 10**9


@dataclass
class RunWatch:
    since: int
    seen: list[str] = field(default_factory=list)
    """The runs created after `since` that earlier looks found."""
    waiting: list[str] = field(default_factory=list)
    """The runs that may yet reach the status."""
    elsewhere: dict[str, "RunWatch"] = field(default_factory=dict)
    """By its id, the watch on each other code location."""

    @classmethod
    def start(cls, storage: rs.Storage, status: str) -> "RunWatch":
        """A run that has already reached the status is never found."""
        watch = cls(time.time_ns() - _OVERLAP_NS, waiting=[run.run_id for run in unfinished_runs(storage)])
        watch.advance(storage, status)
        return watch

    @classmethod
    def from_cursor(cls, cursor: str) -> "RunWatch":
        watch = cls(**(fields := json.loads(cursor)))
        watch.elsewhere = {location: cls(**own) for location, own in fields.get("elsewhere", {}).items()}
        return watch

    @property
    def cursor(self) -> str:
        return json.dumps(asdict(self))

    def advance(self, storage: rs.Storage, status: str) -> list[rs.RunRecord]:
        """The runs that have reached the status, in Dagster's spelling, since the last call."""
        now, known = time.time_ns(), {*self.seen, *self.waiting}
        recent = runs_since(storage, self.since)
        # A long queue is read in one call.
        queued = (
            {run.run_id: run for run in unfinished_runs(storage, ("Queued",))}
            if len(self.waiting) > 20
            else {}
        )
        records = [*filter(None, (queued.get(each) or storage.get_run(each) for each in self.waiting))]
        records += [record for record in recent if record.run_id not in known]
        if recent:
            self.since = max(self.since, now - _OVERLAP_NS)
        self.seen = [record.run_id for record in recent if record.start_time > self.since]
        records = list(filter(is_whole_run, records))
        pending = (record for record in records if not _has_reached(record, status))
        self.waiting = [record.run_id for record in pending if record.status in UNFINISHED]
        reached = (record for record in records if _has_reached(record, status))
        return sorted(reached, key=lambda record: record.end_time or record.start_time)


def _has_reached(record: rs.RunRecord, status: str) -> bool:
    order, now = list(STATUSES.values()), STATUSES[record.status]
    return order.index(now) >= order.index(status) if status in order[: len(UNFINISHED)] else now == status
