"""rivers' asset events as Dagster's event records.

Each function takes the `Host` first, and runs in its process.
"""

import logging
from collections.abc import Iterator, Sequence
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
from rivers_dagster.host.history import asset_events
from rivers_dagster.host.history.asset_events import AssetHistory, AssetQuery, FoundEvent, of_run
from rivers_dagster.host.history.fresh_events import FreshEvent
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.failures import step_key
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.storage.reported_events import OBSERVED, report

Type = dg.DagsterEventType


def accepts(query: AssetQuery, record: dg.EventLogRecord) -> bool:
    return query.accepts(record.event_type, record.partition_key, record.storage_id, record.timestamp)


def entry(event: dg.DagsterEvent, run_id: str, seconds: float) -> dg.EventLogEntry:
    return dg.EventLogEntry(None, logging.DEBUG, "", run_id, seconds, event.step_key, event.job_name, event)


def as_record(
    event: AssetEvent,
    run_id: str,
    storage_id: int,
    seconds: float | None = None,
    job: str = "",
    step: str | None = None,
) -> dg.EventLogRecord:
    data: Any
    if isinstance(event, dg.AssetMaterialization):
        kind, data = Type.ASSET_MATERIALIZATION, StepMaterializationData(event)
    else:
        kind, data = Type.ASSET_OBSERVATION, AssetObservationData(event)
    wrapped = dg.DagsterEvent(kind.value, job, event_specific_data=data, step_key=step)
    return dg.EventLogRecord(storage_id, entry(wrapped, run_id, seconds or storage_id / 1e9))


def event_of(record: dg.EventLogRecord) -> AssetEvent:
    event = record.asset_materialization or record.asset_observation
    assert event is not None
    return event


def _read(host: Host, found: FoundEvent) -> dg.EventLogRecord:
    host = host.owner_of(found.key)
    stored, observed = found.stored, found.type.value == Type.ASSET_OBSERVATION.value
    metadata, own = restored(dagster_metadata((pair for pair in stored.metadata if pair[0] != OBSERVED), str))
    version = metadata.pop(DATA_VERSION).value if DATA_VERSION in metadata else stored.data_version
    tags = {**own, DATA_VERSION: version, "dagster/code_version": _code_version(host, stored)}
    tags |= {f"dagster/input_data_version/{key}": seen for key, seen in stored.input_data_versions}
    kind = dg.AssetObservation if observed else dg.AssetMaterialization
    known = {name: str(tag) for name, tag in tags.items() if tag is not None}
    key, partition = dg.AssetKey.from_user_string(found.key), found.partition and str(found.partition)
    event = kind(key, metadata=metadata, partition=partition, tags=known)
    run, step = host.run(stored.run_id), step_key(host, found.key)
    return as_record(event, run.id, found.storage_id, found.timestamp, run.job_name or ASSET_JOB, step)


def _code_version(host: Host, stored: rs.StoredEvent | FreshEvent) -> str | None:
    """rivers keeps it only for an asset's latest materialization."""
    key = stored.asset_key or ""
    if isinstance(stored, FreshEvent):
        return host.catalog.nodes[key].code_version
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


def history(host: Host, run_id: str, query: AssetQuery) -> Iterator[dg.EventLogRecord | FoundEvent]:
    """Newest first, with what the run that asks has produced and rivers may not have stored."""
    fresh = list(_fresh(run_id).get(query.key, ()))
    yield from (record for record in fresh if accepts(query, record))
    covered = {(record.event_type, record.partition_key) for record in fresh}
    if query.key in (owner := host.for_run(run_id).owner_of(query.key)).catalog.nodes:
        for found in AssetHistory(owner, query.key).newest_first(query):
            is_covered = (Type(found.type.value), found.partition) in covered
            if not (is_covered and host.run(found.stored.run_id).id == host.run(run_id).id):
                yield found


def find(
    host: Host, run_id: str, query: AssetQuery, limit: int | None, ascending: bool = False
) -> list[dg.EventLogRecord]:
    """`run_id` is the run that asks, if any."""
    every = history(host, run_id, query)
    page = list(every)[::-1][:limit] if ascending else islice(every, limit)
    return [_read(host, each) if isinstance(each, FoundEvent) else each for each in page]


def materialized_partitions(host: Host, run_id: str, key: str) -> set[str]:
    fresh = (record.partition_key for record in _fresh(run_id).get(key, ()) if record.asset_materialization)
    stored = asset_events.materialized_partitions(host.for_run(run_id), key)
    return {*map(str, stored), *filter(None, fresh)}


def keys_with_events(host: Host, run_id: str) -> list[str]:
    records = (record for each in host.every_location() for record in each.storage.get_asset_records())
    stored = (record.asset_key for record in records if record.last_event_id)
    return sorted({*stored, *_fresh(run_id)})


def events_of_run(host: Host, record: rs.RunRecord) -> list[dg.EventLogRecord]:
    return [_read(host, found) for found in of_run(host, record) if found.key in host.catalog.nodes]


def record_outside_run(host: Host, event: AssetEvent) -> None:
    report(host, event.asset_key.to_user_string(), as_request(event))


def record_if_defined(host: Host, event: AssetEvent) -> None:
    """A nested run may make assets of its own, for which rivers has no place."""
    if event.asset_key.to_user_string() in host.catalog.nodes:
        record_outside_run(host, event)
