"""The backfills that one automation sensor has started, followed until each is done."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rivers_dagster.evaluation.dagster.backfills import Backfill, Subsets, add
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon, Run
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord
from rivers_dagster.evaluation.dagster.requests import PlannedRun
from rivers_dagster.evaluation.dagster.state import StateCodec
from rivers_dagster.host.automation.history import RunFollower

BACKFILL_TAG = "dagster/backfill"
MAX_OPEN_RUNS = 1000
"""Of one backfill. The rest of its runs are requested as these end."""

_SETS = ("target", "requested", "materialized", "failed")


class Backfills:
    def __init__(self, daemon: DagsterDaemon, follower: RunFollower, codec: StateCodec) -> None:
        self._daemon, self._follower, self._codec = daemon, follower, codec
        self.active: dict[str, Backfill] = {}
        self._tags: dict[str, Mapping[str, str]] = {}
        self._marked: Subsets = {}
        follower.on_update, follower.on_end = self._materialized, self._ended

    def dump(self) -> list[dict[str, Any]]:
        return [
            {"id": each.id, "tags": self._tags[each.id]}
            | {"partitions": {record.key: self._codec.partitions_id(record) for record in each.target}}
            | {name: self.dump_subsets(getattr(each, name)) for name in _SETS}
            for each in self.active.values()
        ]

    def dump_subsets(self, subsets: Subsets) -> dict[str, Any]:
        return {record.key: self._codec.dump_set(record.space, bits) for record, bits in subsets.items()}

    def restore(self, stored: Sequence[Mapping[str, Any]]) -> None:
        """An asset that is gone, or has another kind of partitions, leaves its backfill."""
        for each in stored:
            records = {
                key: record
                for key, partitions in each["partitions"].items()
                if (record := self._daemon.records.get(key))
                and self._codec.partitions_id(record).partition(":")[0] == partitions.partition(":")[0]
            }
            subsets = (
                {
                    records[key]: records[key].space.restore(data)
                    for key, data in each[name].items()
                    if key in records
                }
                for name in _SETS
            )
            self.start(Backfill(each["id"], *subsets), each["tags"])

    def start(self, backfill: Backfill, tags: Mapping[str, str]) -> None:
        self.active[backfill.id], self._tags[backfill.id] = backfill, tags

    def _of(self, run: Run) -> Backfill | None:
        return self.active.get(dict(run.tags).get(BACKFILL_TAG, "")) if self.active else None

    def _materialized(self, run: Run, record: DagsterRecord, bits: int) -> None:
        if backfill := self._of(run):
            add(backfill.materialized, [record], bits)

    def _ended(self, run: Run) -> None:
        if backfill := self._of(run):
            for record, bits in run.parts.items():
                add(backfill.failed, [record] if record in backfill.target else [], bits)

    def in_progress(self) -> Subsets:
        found: Subsets = {}
        for backfill in list(self.active.values()):
            if not (left := backfill.in_progress()):
                del self.active[backfill.id], self._tags[backfill.id]
            for record, bits in left.items():
                add(found, [record], bits)
        return found

    def mark_in_progress(self, of_other_sensors: Subsets, followers: Iterable[RunFollower]) -> None:
        """Tell the evaluator what these backfills, and those that rivers runs, have yet to do."""
        found = self.in_progress()
        for record, bits in of_other_sensors.items():
            add(found, [record], bits)
        for run in (each.flight for follower in followers for each in follower.open.values()):
            if BACKFILL_TAG in dict(run.tags) and not self._of(run):
                for record, bits in run.parts.items():
                    is_left = not isinstance(record, CheckRecord) and (
                        record not in run.landed or bits & bits - 1
                    )
                    add(found, [record] if is_left else [], bits)
        changed = [each for each in {*found, *self._marked} if each.in_backfill != found.get(each, 0)]
        for record in changed:
            record.in_backfill = found.get(record, 0)
        self._daemon.wake(changed)
        self._marked = found

    def next_runs(self) -> Iterator[tuple[PlannedRun, Mapping[str, str]]]:
        """Each with its tags."""
        for backfill in self.active.values():
            unfinished = sum(self._of(each.flight) is backfill for each in self._follower.open.values())
            for run in backfill.next_runs(max(MAX_OPEN_RUNS - unfinished, 0)):
                yield run, {**self._tags[backfill.id], BACKFILL_TAG: backfill.id}
