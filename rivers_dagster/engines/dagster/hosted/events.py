"""rivers' asset events as Dagster's event records. An event's id is its time, in nanoseconds.

Each function takes the `Host` first, and runs in its process.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import dagster as dg
import rivers as rs
from dagster._core.events import AssetObservationData, StepMaterializationData

from rivers_dagster.engines.dagster.hosted.values import (
    DATA_VERSION,
    AssetEvent,
    as_request,
    restored,
)
from rivers_dagster.engines.dagster.metadata import dagster_metadata
from rivers_dagster.graph import MultiKeys
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import key_text, key_texts, rivers_key
from rivers_dagster.host.steps.model import SKIPPED
from rivers_dagster.host.storage.reported_events import OBSERVED, report

Type = dg.DagsterEventType


@dataclass(frozen=True)
class Query:
    key: str
    type: dg.DagsterEventType = Type.ASSET_MATERIALIZATION
    partitions: Sequence[str] | None = None
    after: int = 0
    before: int | None = None
    ids: Sequence[int] | None = None

    def accepts(self, record: dg.EventLogRecord) -> bool:
        return (
            record.event_type is self.type
            and self.after < record.storage_id < (self.before or record.storage_id + 1)
            and (not self.partitions or record.partition_key in self.partitions)
            and (not self.ids or record.storage_id in self.ids)
            and record.asset_key is not None
            and record.asset_key.to_user_string() == self.key
        )


def entry(event: dg.DagsterEvent, run_id: str, seconds: float) -> dg.EventLogEntry:
    return dg.EventLogEntry(None, logging.DEBUG, "", run_id, seconds, event.step_key, event.job_name, event)


def as_record(event: AssetEvent, run_id: str, nanoseconds: int) -> dg.EventLogRecord:
    data: Any
    if isinstance(event, dg.AssetMaterialization):
        kind, data = Type.ASSET_MATERIALIZATION, StepMaterializationData(event)
    else:
        kind, data = Type.ASSET_OBSERVATION, AssetObservationData(event)
    wrapped = dg.DagsterEvent(kind.value, "", event_specific_data=data)
    return dg.EventLogRecord(nanoseconds, entry(wrapped, run_id, nanoseconds / 1e9))


def event_of(record: dg.EventLogRecord) -> AssetEvent:
    event = record.asset_materialization or record.asset_observation
    assert event is not None
    return event


def _read(host: Host, stored: rs.StoredEvent | None) -> dg.EventLogRecord | None:
    if stored is None or stored.asset_key is None or stored.asset_key not in host.catalog.nodes:
        return None
    names = dict(stored.metadata)
    observed = OBSERVED in names or stored.event_type == "Observation"
    if SKIPPED in names or not (observed or stored.event_type == "Materialization"):
        return None
    metadata, own = restored(dagster_metadata((pair for pair in stored.metadata if pair[0] != OBSERVED), str))
    version = metadata.pop(DATA_VERSION).value if DATA_VERSION in metadata else stored.data_version
    tags = {**own, DATA_VERSION: version, "dagster/code_version": _code_version(host, stored)}
    tags |= {f"dagster/input_data_version/{key}": seen for key, seen in stored.input_data_versions}
    partitions = host.catalog.nodes[stored.asset_key].partitions
    partition = key_text(partitions, stored.partition_key) if partitions and stored.partition_key else None
    kind = dg.AssetObservation if observed else dg.AssetMaterialization
    known = {name: str(tag) for name, tag in tags.items() if tag is not None}
    key = dg.AssetKey.from_user_string(stored.asset_key)
    event = kind(key, metadata=metadata, partition=partition and str(partition), tags=known)
    return as_record(event, stored.run_id, stored.timestamp)


def _code_version(host: Host, stored: rs.StoredEvent) -> str | None:
    """rivers keeps it only for an asset's latest materialization."""
    key = stored.asset_key or ""
    record = host.storage.get_asset_record(key) if host.catalog.nodes[key].code_version else None
    return (
        record.last_materialization_code_version if record and record.last_run_id == stored.run_id else None
    )


@lru_cache(maxsize=64)
def _fresh(run_id: str) -> dict[str, list[dg.EventLogRecord]]:
    """What a run's steps have produced, newest first. rivers stores it only after the next step starts."""
    return {}


def remember(host: Host, run_id: str, records: Sequence[dg.EventLogRecord]) -> None:
    for record in records:
        _fresh(run_id).setdefault(event_of(record).asset_key.to_user_string(), []).insert(0, record)


def _stored(host: Host, query: Query) -> Iterator[dg.EventLogRecord]:
    """Newest first. rivers can only give an asset's newest events, so each pass asks for more."""
    done: set[str] = set()
    limit = 64
    while True:
        events = host.storage.get_events_for_asset(query.key, limit)
        for event in events:
            if event.timestamp <= query.after:
                return
            if event.id not in done and (record := _read(host, event)):
                yield record
            done.add(event.id)
        if len(events) < limit:
            return
        limit *= 8


def _latest(host: Host, query: Query) -> Iterator[dg.EventLogRecord]:
    """As `_stored`, but the first comes from an index, which is all that most callers want."""
    partitions, keys = host.catalog.nodes[query.key].partitions, query.partitions or ()
    first = None
    if query.type is Type.ASSET_MATERIALIZATION and len(keys) <= 1 and not isinstance(partitions, MultiKeys):
        partition = str(rivers_key(partitions, keys[0])) if partitions and keys else None
        if (stored := host.storage.get_latest_materialization(query.key, partition)) is None:
            return
        if first := _read(host, stored):
            yield first
    for record in _stored(host, query):
        if not first or (record.storage_id, record.partition_key) != (first.storage_id, first.partition_key):
            yield record


def history(host: Host, run_id: str, query: Query) -> Iterator[dg.EventLogRecord]:
    fresh = list(_fresh(run_id).get(query.key, ()))
    yield from fresh
    covered = {(record.event_type, record.partition_key) for record in fresh}
    if query.key in host.catalog.nodes:
        for record in _latest(host, query):
            if (record.event_type, record.partition_key) not in covered or record.run_id != run_id:
                yield record


def find(
    host: Host, run_id: str, query: Query, limit: int | None, ascending: bool = False
) -> list[dg.EventLogRecord]:
    """`run_id` is the run that asks, if any."""
    records = filter(query.accepts, history(host, run_id, query))
    return list(records)[::-1][:limit] if ascending else list(islice(records, limit))


def materialized_partitions(host: Host, run_id: str, key: str) -> set[str]:
    node = host.catalog.nodes.get(key)
    if node is None or node.partitions is None:
        return set()
    fresh = (record.partition_key for record in _fresh(run_id).get(key, ()) if record.asset_materialization)
    stored = key_texts(node.partitions, host.storage.get_materialized_partitions(key))
    return {*map(str, stored), *filter(None, fresh)}


def keys_with_events(host: Host, run_id: str) -> list[str]:
    stored = (record.asset_key for record in host.storage.get_asset_records() if record.last_event_id)
    return sorted({*stored, *_fresh(run_id)})


def events_of_run(host: Host, run_id: str) -> list[dg.EventLogRecord]:
    return list(filter(None, (_read(host, event) for event in host.storage.get_events_for_run(run_id))))


def record_outside_run(host: Host, event: AssetEvent) -> None:
    report(host, event.asset_key.to_user_string(), as_request(event))


def record_if_defined(host: Host, event: AssetEvent) -> None:
    """A nested run may make assets of its own, for which rivers has no place."""
    if event.asset_key.to_user_string() in host.catalog.nodes:
        record_outside_run(host, event)
