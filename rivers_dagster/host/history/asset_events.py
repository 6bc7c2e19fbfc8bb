"""An asset's materializations and observations, each with an id of its own."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from heapq import merge
from itertools import groupby, islice
from math import inf

import rivers as rs

from rivers_dagster.graph import MultiKeys
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.history import fresh_events, types
from rivers_dagster.host.history.bounds import Bounds
from rivers_dagster.host.history.fresh_events import FreshEvent
from rivers_dagster.host.history.types import DagsterEventType
from rivers_dagster.host.instance import Host
from rivers_dagster.host.metadata import StoredValue
from rivers_dagster.host.partitions.definitions import describe, key_text, key_texts, rivers_key
from rivers_dagster.host.runs.failures import parts_of, step_key
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.reported_events import OBSERVED, is_placeholder
from rivers_dagster.host.storage.run_records import CARRIED_TAG, UNFINISHED

ASSET_EVENT_TYPES = (DagsterEventType.ASSET_MATERIALIZATION, DagsterEventType.ASSET_OBSERVATION)

_ids_in_run: dict[tuple[str, str, int], Mapping[str | None, int]] = {}


@dataclass(frozen=True)
class FoundEvent:
    storage_id: int
    timestamp: float
    key: str
    type: DagsterEventType
    partition: str | None
    stored: rs.StoredEvent | FreshEvent


@dataclass(frozen=True)
class AssetQuery:
    key: str
    type: DagsterEventType = DagsterEventType.ASSET_MATERIALIZATION
    partitions: Collection[str] | None = None
    bounds: Bounds = field(default_factory=Bounds)

    def accepts(self, kind: object, partition: str | None, storage_id: int, timestamp: float) -> bool:
        is_wanted = kind == self.type and (not self.partitions or partition in self.partitions)
        return is_wanted and self.bounds.accepts(storage_id, timestamp)


def carried_ids_key(location: str, asset: str) -> str:
    """Holds `ids`, Dagster's for each partition or under "", with `time`, that of the newest, and `until`."""
    return f"carried-events/{location}/{asset}"


class AssetHistory:
    def __init__(self, host: Host, key: str) -> None:
        self._host, self._key = host, key
        node = host.catalog.nodes.get(key)
        self._partitions = describe(node.partitions) if node and node.partitions else None
        self._carried = cache(lambda: key_values.read(host.storage, carried_ids_key(host.location, key)))
        self._run = cache(host.storage.get_run)

    def newest_first(self, query: AssetQuery) -> Iterable[FoundEvent]:
        fresh = [event for event in self.unstored() if _accepts(query, event)]
        stored = _other_than(self._host, fresh, self._stored_newest_first(query))
        return merge(fresh, stored, key=lambda event: -event.storage_id)

    def unstored(self) -> list[FoundEvent]:
        """Those of the run that asks, newest first, which rivers has yet to store."""
        host, run_id = self._host, self._host.asking_run
        if not (run_id and (fresh := dict(fresh_events.of_asset(host, run_id, self._key)))):
            return []
        run, record = host.run(run_id).id, self._run(run_id)
        for event in self._scan((record.start_time if record else 0) - 1):
            if host.run(event.stored.run_id).id == run and _type_of(fresh.get(event.partition)) is event.type:
                del fresh[event.partition]
        events = sorted(fresh.items(), key=lambda pair: (pair[1].timestamp, pair[0] or ""), reverse=True)
        return [
            FoundEvent(one.timestamp - rank, one.timestamp / 1e9, self._key, kind, partition, one)
            for rank, (partition, one) in enumerate(events)
            if (kind := _type_of(one))
        ]

    def _stored_newest_first(self, query: AssetQuery) -> Iterator[FoundEvent]:
        """The first comes from an index, which is all that most callers want."""
        wanted, first = list(query.partitions or ()), None
        is_indexed = len(wanted) <= 1 and not (wanted and isinstance(self._partitions, MultiKeys))
        if query.type is DagsterEventType.ASSET_MATERIALIZATION and is_indexed:
            partition = str(rivers_key(self._partitions, wanted[0])) if self._partitions and wanted else None
            latest = self._host.storage.get_latest_materialization(self._key, partition)
            if latest is None or latest.timestamp <= query.bounds.oldest:
                return
            first = self._indexed(latest, is_of_partition=partition is not None)
            if first and _accepts(query, first):
                yield first
        for event in self._scan(query.bounds.oldest):
            if _accepts(query, event) and not (first and event.storage_id == first.storage_id):
                yield event

    def _indexed(self, stored: rs.StoredEvent, is_of_partition: bool) -> FoundEvent | None:
        """None if another event of the same instant may have a higher id."""
        run = self._run(stored.run_id) if self._partitions else None
        if not (run and run.partition_key and self._partitions):
            return next(self.identified([stored]), None)
        if len(key_texts(self._partitions, [run.partition_key])) == 1 or self._is_carried(stored):
            return next(self.identified([stored]), None)
        if not is_of_partition:
            return None
        name, found = (stored.run_id, self._key, stored.timestamp), next(self.identified([stored]), None)
        if (ids := _ids_in_run.get(name)) is None:
            events = self._host.storage.get_events_for_run(stored.run_id)
            ties = [each for each in events if (each.asset_key, each.timestamp) == name[1:]]
            ids = {each.partition: each.storage_id for each in self.identified(ties)}
            if run.status not in UNFINISHED:
                if len(_ids_in_run) > 64:
                    _ids_in_run.clear()
                _ids_in_run[name] = ids
        return found and replace(found, storage_id=ids.get(found.partition, found.storage_id))

    def _scan(self, oldest: int) -> Iterator[FoundEvent]:
        """By id. Carried events have the lowest, wherever they stand in rivers' history."""
        carried: dict[int, FoundEvent] = {}
        for event in self.identified(self._stored(oldest)):
            if self._is_carried(event.stored):
                carried.setdefault(event.storage_id, event)
            else:
                yield event
        yield from (carried[storage_id] for storage_id in sorted(carried, reverse=True))

    def _stored(self, oldest: int) -> Iterator[rs.StoredEvent]:
        """rivers can only give an asset's newest events, so each pass asks for more."""
        limit, newest = 64, inf
        while True:
            events = self._host.storage.get_events_for_asset(self._key, limit)
            # The limit may have cut off some events of the last instant.
            cut = max(oldest, events[-1].timestamp) if len(events) == limit else oldest
            yield from (each for each in events if cut < each.timestamp <= newest)
            if cut == oldest:
                return
            limit, newest = limit * 8, min(cut, newest)

    def identified(self, events: Iterable[rs.StoredEvent]) -> Iterator[FoundEvent]:
        """A run of several partitions stores their events at one instant. Their ids count down from that."""
        for timestamp, group in groupby(events, lambda event: event.timestamp):
            ties = [(self._partition(each), kind, each) for each in group if (kind := _type(each))]
            ties.sort(key=lambda tie: tie[0] or "", reverse=True)
            for rank, (partition, kind, stored) in enumerate(ties):
                storage_id, seconds = timestamp - rank, timestamp / 1e9
                if self._is_carried(stored):
                    storage_id, seconds = (
                        self._carried()["ids"].get(partition or "", 0),
                        self._carried()["time"],
                    )
                yield FoundEvent(storage_id, seconds, self._key, kind, partition, stored)

    def _partition(self, stored: rs.StoredEvent) -> str | None:
        has_key = self._partitions and stored.partition_key
        return key_text(self._partitions, stored.partition_key) if has_key else None  # type: ignore[arg-type]

    def _is_carried(self, stored: rs.StoredEvent | FreshEvent) -> bool:
        if not (carried := self._carried()) or stored.timestamp > (carried["until"] or inf):
            return False
        run = self._run(stored.run_id)
        return run is not None and CARRIED_TAG in dict(run.tags)


def _accepts(query: AssetQuery, event: FoundEvent) -> bool:
    return query.accepts(event.type, event.partition, event.storage_id, event.timestamp)


def _type(stored: rs.StoredEvent) -> DagsterEventType | None:
    if stored.event_type not in ("Materialization", "Observation", "ActionCompleted") or is_placeholder(
        stored
    ):
        return None
    if OBSERVED in dict(stored.metadata) or stored.event_type == "Observation":
        return DagsterEventType.ASSET_OBSERVATION
    return DagsterEventType.ASSET_MATERIALIZATION if stored.event_type == "Materialization" else None


def _type_of(fresh: FreshEvent | None) -> DagsterEventType | None:
    return ASSET_EVENT_TYPES[not fresh.output.is_materialization] if fresh else None


def find(host: Host, query: AssetQuery, limit: int | None, ascending: bool = False) -> list[FoundEvent]:
    events = AssetHistory(host.owner_of(query.key), query.key).newest_first(query)
    return list(events)[::-1][:limit] if ascending else list(islice(events, limit))


def materialized_partitions(host: Host, key: str) -> set[str]:
    host = host.owner_of(key)
    node = host.catalog.nodes.get(key)
    if node is None or node.partitions is None:
        return set()
    fresh = fresh_events.of_asset(host, host.asking_run, key) if host.asking_run else {}
    made = (
        partition for partition, one in list(fresh.items()) if partition and one.output.is_materialization
    )
    return {*made, *key_texts(node.partitions, host.storage.get_materialized_partitions(key))}


def keys_of_all_locations(host: Host) -> list[str]:
    return list({*host.catalog.nodes}.union(*(each.assets for each in host.locations.listed(host))))


def of_run(host: Host, record: rs.RunRecord) -> list[FoundEvent]:
    """Its asset events."""
    is_asking = host.asking_run and host.run(host.asking_run).id == record.run_id
    keys = host.run(record.run_id).assets if is_asking else ()
    fresh = [event for key in keys for event in AssetHistory(host, key).unstored()]
    events = (each for part in parts_of(host, record) for each in host.storage.get_events_for_run(part))
    known = sorted((each for each in events if each.asset_key), key=lambda each: each.asset_key or "")
    by_asset = groupby(known, lambda each: each.asset_key or "")
    stored = (found for key, own in by_asset for found in AssetHistory(host, key).identified(own))
    return [*fresh, *_other_than(host, fresh, stored)]


def _other_than(
    host: Host, fresh: Iterable[FoundEvent], stored: Iterable[FoundEvent]
) -> Iterable[FoundEvent]:
    """rivers may store an event between two reads."""

    def identity(event: FoundEvent) -> object:
        return host.run(event.stored.run_id).id, event.key, event.type, event.partition

    taken = set(map(identity, fresh))
    return (event for event in stored if identity(event) not in taken) if taken else stored


def as_record(host: Host, event: FoundEvent) -> types.EventLogRecord:
    stored, host = event.stored, host.owner_of(event.key)
    metadata = {name: StoredValue(_decoded(text)) for name, text in stored.metadata if name != OBSERVED}
    tags = {"dagster/data_version": stored.data_version} if stored.data_version else {}
    details = types.StoredAssetEvent(AssetKey(event.key), event.partition, metadata, tags)
    is_update = event.type is DagsterEventType.ASSET_MATERIALIZATION
    data = (
        types.EventData(materialization=details) if is_update else types.EventData(asset_observation=details)
    )
    run = host.run(stored.run_id)  # which may be one that the event's own run was part of
    job = run.job_name or ASSET_JOB
    described = types.DagsterEvent(event.type, job, step_key(host, event.key), event_specific_data=data)
    return types.EventLogRecord(event.storage_id, types.EventLogEntry(run.id, event.timestamp, described))


def _decoded(text: str) -> object:
    """rivers stores a value as `{"Int": {"value": 1}}`, and none as `"Null"`."""
    if not isinstance(stored := json.loads(text), dict):
        return None
    ((kind, fields),) = stored.items()
    value = fields.get("value", fields or None)
    return json.loads(value) if kind == "Json" else value
