"""What the evaluator knows of an asset or a check, as JSON data that outlasts a restart.

An entry has two parts. `cursor` is what Dagster keeps in its sensor's cursor. `facts` is what Dagster would
read from its event log, and is read from history again if it is missing. Empty values are left out.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from hashlib import sha256
from typing import Any

from rivers_dagster.conditions import Op
from rivers_dagster.evaluation.dagster import history
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon, Run
from rivers_dagster.evaluation.dagster.record import CheckRecord, DagsterRecord, Update
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.graph import DynamicKeys, MultiKeys, Partitions, TimeWindows
from rivers_dagster.partitions.links import union
from rivers_dagster.partitions.spaces import Space, stretches

Entry = dict[str, Any]

_SETS = ("built", "failed", "unread_failures", "last_partition")
_CHECK_SETS = ("passed", "rejected")
_PENDING_SETS = ("updated", "changed")


def partitions_id(partitions: Partitions | None) -> str:
    """Its part before the colon is the same for two definitions if Dagster's cursor fits both."""
    if partitions is None:
        return ""
    digest = sha256(repr(partitions).encode()).hexdigest()[:12]
    if isinstance(partitions, MultiKeys):
        kinds = (f"{name}={type(each).__name__[0]}" for name, each in partitions.dimensions)
        return f"{','.join(kinds).replace(':', '').replace('=D', '=S')}:{digest}"
    if isinstance(partitions, TimeWindows):
        return f"windows {digest}:"
    return f"keys:{digest}" if not isinstance(partitions, DynamicKeys) else f"keys:{partitions.name}"


class StateCodec:
    """Serves one load of a daemon."""

    def __init__(self, daemon: DagsterDaemon) -> None:
        self._daemon = daemon
        self._ids: dict[Space, str] = {}
        self.dump_set: Callable[[Space, int], Any] = lru_cache(maxsize=256)(
            lambda space, bits: space.dump(bits)
        )

    def partitions_id(self, record: DagsterRecord) -> str:
        if record.space not in self._ids:
            self._ids[record.space] = partitions_id(record.asset.partitions)
        return self._ids[record.space]

    def dump(self, record: DagsterRecord, with_facts: bool = True) -> Entry:
        entry: Entry = {"partitions": self.partitions_id(record)} if record.space.partitioned else {}
        if record.condition and not record.initial:
            entry["cursor"] = self._cursor(record)
        if record.updates or record.updated:
            updates = [
                [each.stamp, self.dump_set(record.space, each.bits), each.tags] for each in record.updates
            ]
            entry["pending"] = {"updates": updates, **self._sets(record, _PENDING_SETS)}
        return entry | {"facts": self._facts(record)} if with_facts else entry

    def _sets(self, record: DagsterRecord, names: tuple[str, ...]) -> Entry:
        return {name: self.dump_set(record.space, bits) for name in names if (bits := getattr(record, name))}

    def _cursor(self, record: DagsterRecord) -> Entry:
        latches = []
        for slot, value in record.latches.items():
            assert isinstance(slot, tuple)
            name, on = slot
            if value:
                dump = self._dump_result if name.startswith(Op.SINCE) else self.dump_set
                latches.append([name, on.key, value if isinstance(value, str) else [dump(on.space, value)]])
        if bits := record.previously_requested:
            return {"latches": latches, "previously_requested": self._dump_result(record.space, bits)}
        return {"latches": latches}

    def _dump_result(self, space: Space, bits: int) -> Any:
        """Dagster stores a node's true dynamic keys as ranges, which shows once a key is deleted."""
        if space.is_dynamic:
            ends = stretches(bits & space.listed)
            return {"ranges": [[space.key(high - 1), space.key(low)] for low, high in ends]}
        return self.dump_set(space, bits)

    def _facts(self, record: DagsterRecord) -> Entry:
        space, last = record.space, record.last_run
        facts: Entry = {
            "attempts": {run.id: self.dump_set(space, bits) for run, bits in record.attempts.items()},
            "planned": record.planned and not record.planned.ended and [record.planned.id, record.running],
            "versions": {space.key(position): version for position, version in record.versions.items()},
            "materialized_at": record.materialized_at,
        }
        if record.history.is_kept:
            facts["history"] = {
                space.key(position): each for position, each in record.history.entries.items()
            }
        if last:
            shared = [each.key for each in record.watchers if each in last.parts and last.names_its_assets]
            facts["last_run"] = [last.id, last.created, last.tags, shared]
        if isinstance(record, CheckRecord):
            facts["current"] = {run.id: self.dump_set(space, bits) for run, bits in record.current.items()}
            facts |= {"without_result": record.without_result, **self._sets(record, _CHECK_SETS)}
        return {name: value for name, value in facts.items() if value} | self._sets(record, _SETS)

    def restore(self, entries: Mapping[str, Entry], open_runs: Mapping[str, Run]) -> set[DagsterRecord]:
        """Returns the records whose facts were stored, and still hold."""
        records, known = self._daemon.records, set()

        @cache
        def fits(key: str) -> bool:
            stored = entries.get(key, {}).get("partitions", "")
            return (
                key in records
                and stored.partition(":")[0] == self.partitions_id(records[key]).partition(":")[0]
            )

        for key, entry in entries.items():
            if not fits(key):
                continue
            record = records[key]
            if record.condition and "cursor" in entry:
                self._restore_cursor(record, entry["cursor"], fits)
            if pending := entry.get("pending"):
                for stamp, data, tags in pending["updates"]:
                    record.updates.append(Update(stamp, record.space.restore(data), tuple(map(tuple, tags))))
                _restore_sets(record, pending, _PENDING_SETS)
                self._daemon.note_updated(record)
            if "facts" in entry and entry.get("partitions", "") == self.partitions_id(record):
                self._restore_facts(record, entry["facts"], open_runs)
                known.add(record)
        return known

    def _restore_cursor(self, record: DagsterRecord, cursor: Entry, fits: Callable[[str], bool]) -> None:
        record.initial = False
        if "previously_requested" in cursor:
            bits = _restore_result(record.space, cursor["previously_requested"])
            record.previously_requested, record.has_lost_request = bits or 0, bits is None
        for name, key, data in cursor["latches"]:
            if fits(key):
                on = self._daemon.records[key]
                record.latches[name, on] = (
                    data if isinstance(data, str) else _restore_result(on.space, data[0]) or 0
                )

    def _restore_facts(self, record: DagsterRecord, facts: Entry, open_runs: Mapping[str, Run]) -> None:
        space, records = record.space, self._daemon.records
        _restore_sets(record, facts, _SETS)
        record.materialized_at = facts.get("materialized_at")
        record.attempts = _by_run(record, facts.get("attempts", {}), open_runs)
        record.running = union(record.attempts.values())
        if "planned" in facts and facts["planned"][0] in open_runs:
            record.planned, record.running = open_runs[facts["planned"][0]], facts["planned"][1]
        for key, version in facts.get("versions", {}).items():
            if bits := space.bits([key]):
                record.versions[bits.bit_length() - 1] = version
        for key, entries in facts.get("history", {}).items():
            for at, version, ran_with, tags in entries if (bits := space.bits([key])) else ():
                entry = history.Entry(at, version, tuple(ran_with), tuple(map(tuple, tags)))
                record.history.add(bits.bit_length() - 1, entry)
        if "last_run" in facts:
            run, created, tags, shared = facts["last_run"]
            parts = {records[key]: 0 for key in shared if key in records}
            ended = Flight(parts, tuple(map(tuple, tags)), ended=True, id=run, created=created)
            record.last_run = open_runs.get(run, ended)
        if isinstance(record, CheckRecord):
            _restore_sets(record, facts, _CHECK_SETS)
            record.without_result = tuple(facts["without_result"]) if "without_result" in facts else None
            record.current = _by_run(record, facts.get("current", {}), open_runs)


def _restore_result(space: Space, data: Any) -> int | None:
    """None if the first or last key of some range is gone, in which case Dagster drops the whole set."""
    if not isinstance(data, dict):
        return space.restore(data)
    ranges = [[space.bits([key]) & space.listed for key in ends] for ends in data["ranges"]]
    if not all(map(all, ranges)):
        return None
    return union(2 * first - last for first, last in ranges if first >= last)


def _by_run(record: DagsterRecord, sets: Entry, open_runs: Mapping[str, Run]) -> dict[Run, int]:
    return {open_runs[run]: record.space.restore(data) for run, data in sets.items() if run in open_runs}


def _restore_sets(record: DagsterRecord, entry: Entry, names: tuple[str, ...]) -> None:
    for name in names:
        if name in entry:
            setattr(record, name, record.space.restore(entry[name]))
