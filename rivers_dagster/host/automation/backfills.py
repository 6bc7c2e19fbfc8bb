"""The backfills that one automation sensor has started, followed until each is done."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rivers_dagster.errors import some
from rivers_dagster.evaluation.dagster.backfills import Backfill, BackfillFailed, Subsets, add
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon, Run
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.dagster.requests import PlannedRun
from rivers_dagster.evaluation.dagster.state import StateCodec
from rivers_dagster.host.automation.history import RunFollower

BACKFILL_TAG = "dagster/backfill"
FROM_CONDITION_TAG = "dagster/from_automation_condition"
MAX_OPEN_RUNS = 1000
"""Of one backfill. The rest of its runs are requested as these end."""

TaggedRun = tuple[PlannedRun, Mapping[str, str]]

_SETS = ("target", "requested", "materialized", "failed", "deferred")


class Progress(NamedTuple):
    left: Subsets
    """What some backfills have yet to materialize."""
    target: Subsets

    def extend(self, other: "Progress") -> None:
        for own, theirs in zip(self, other, strict=True):
            for record, bits in theirs.items():
                add(own, [record], bits)


class Backfills:
    def __init__(self, daemon: DagsterDaemon, follower: RunFollower, codec: StateCodec) -> None:
        self._daemon, self._follower, self._codec = daemon, follower, codec
        self.active: dict[str, Backfill] = {}
        self._tags: dict[str, Mapping[str, str]] = {}
        self._marked: Subsets = {}
        self.failures: dict[str, str] = {}
        """By its id, a message for each backfill that has failed since the caller last emptied this."""
        follower.on_update, follower.on_end = self._materialized, self._ended

    def dump(self) -> list[dict[str, Any]]:
        return [
            {"id": each.id, "started": each.started, "tags": self._tags[each.id]}
            | {"partitions": {record.key: self._codec.partitions_id(record) for record in each.target}}
            | {name: self.dump_subsets(getattr(each, name)) for name in _SETS}
            for each in self.active.values()
        ]

    def dump_subsets(self, subsets: Subsets) -> dict[str, Any]:
        return {record.key: self._codec.dump_set(record.space, bits) for record, bits in subsets.items()}

    def restore(self, stored: Sequence[Mapping[str, Any]]) -> None:
        """A backfill fails if one of its assets is gone, or has another kind of partitions."""
        for each in stored:
            records = {
                key: record
                for key, partitions in each["partitions"].items()
                if (record := self._daemon.records.get(key))
                and self._codec.partitions_id(record).partition(":")[0] == partitions.partition(":")[0]
            }
            if changed := sorted(each["partitions"].keys() - records.keys()):
                self._note_failure(each["id"], f"the definition of {some(changed)} has changed")
                continue
            subsets = (
                {records[key]: records[key].space.restore(data) for key, data in each[name].items()}
                for name in _SETS
            )
            self.start(Backfill(each["id"], each["started"], *subsets), each["tags"])

    def _note_failure(self, name: str, reason: object) -> None:
        self.failures[name] = f"The backfill {name} has failed, as it would in Dagster: {reason}."

    def start(self, backfill: Backfill, tags: Mapping[str, str]) -> None:
        self.active[backfill.id], self._tags[backfill.id] = backfill, tags

    def _of(self, run: Run) -> Backfill | None:
        return self.active.get(dict(run.tags).get(BACKFILL_TAG, "")) if self.active else None

    def _open_runs(self, backfill: Backfill) -> int:
        return sum(self._of(each.flight) is backfill for each in self._follower.open.values())

    def _materialized(self, run: Run, record: DagsterRecord, bits: int) -> None:
        if backfill := self._of(run):
            add(backfill.materialized, [record], bits)

    def _ended(self, run: Run) -> None:
        if backfill := self._of(run):
            for record, bits in run.parts.items():
                add(backfill.failed, [record] if record in backfill.target else [], bits)

    def in_progress(self) -> Progress:
        """A backfill ends here, once it has nothing left and its runs are over."""
        found = Progress({}, {})
        for backfill in list(self.active.values()):
            with self._daemon.catalog.as_of(backfill.started):
                left = backfill.in_progress()
            if not left and not self._open_runs(backfill):
                del self.active[backfill.id], self._tags[backfill.id]
            else:
                found.extend(Progress(left, backfill.target))
        return found

    def mark_in_progress(self, of_other_sensors: Progress, followers: Iterable[RunFollower]) -> None:
        """Tell the evaluator what these backfills, and those that rivers runs, have yet to do."""
        found = self.in_progress()
        found.extend(of_other_sensors)
        for run in (each.flight for follower in followers for each in follower.open.values()):
            tags = dict(run.tags)
            if BACKFILL_TAG in tags and FROM_CONDITION_TAG not in tags:
                for record, bits in run.parts.items():
                    is_left = not isinstance(record, CheckRecord) and (
                        record not in run.landed or bits & bits - 1
                    )
                    add(found.left, [record] if is_left else [], bits)
        for record in {*found.left, *found.target, *self._marked}:
            marks = found.left.get(record, 0), found.target.get(record, 0)
            if marks != (record.in_backfill, record.backfill_target):
                record.in_backfill, record.backfill_target = marks
                self._daemon.wake([record])
        self._marked = found.left | found.target

    def advance(self, backfills: Iterable[Backfill]) -> list[TaggedRun]:
        """The next runs of these backfills."""
        found: list[TaggedRun] = []
        for backfill in list(backfills):
            unfinished = self._open_runs(backfill)
            tags = {**self._tags[backfill.id], BACKFILL_TAG: backfill.id}
            try:
                with self._daemon.catalog.as_of(backfill.started):
                    found += ((run, tags) for run in backfill.next_runs(max(MAX_OPEN_RUNS - unfinished, 0)))
            except BackfillFailed as reason:
                self._note_failure(backfill.id, reason)
                del self.active[backfill.id], self._tags[backfill.id]
        return found
