"""Dagster's event log storage, answered from rivers' history."""

import time
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from math import inf
from typing import Any

import dagster as dg
from dagster._core.event_api import EventRecordsResult
from dagster._core.storage.dagster_run import DagsterRunStatsSnapshot
from dagster._core.storage.event_log.base import (
    AssetCheckSummaryRecord,
    AssetEntry,
    AssetRecord,
    EventLogConnection,
    EventLogStorage,
)

from rivers_dagster.engines.dagster.hosted import check_results, events
from rivers_dagster.engines.dagster.hosted.events import Type
from rivers_dagster.engines.dagster.hosted.refusing import refuse, refusing_the_rest
from rivers_dagster.engines.dagster.hosted.runs import as_event_record
from rivers_dagster.host.history import run_events, types
from rivers_dagster.host.history.asset_events import AssetQuery, keys_of_all_locations
from rivers_dagster.host.history.bounds import Bounds, page_cursor
from rivers_dagster.host.history.runs import run_stats
from rivers_dagster.host.instance import Host

_ASSET_EVENTS = (Type.ASSET_MATERIALIZATION, Type.ASSET_OBSERVATION)


def _query(
    key: dg.AssetKey,
    kind: dg.DagsterEventType = Type.ASSET_MATERIALIZATION,
    partitions: Iterable[str] | None = None,
    bounds: Bounds | None = None,
) -> AssetQuery:
    return AssetQuery(
        key.to_user_string(), _own_type(kind), frozenset(map(str, partitions or ())), bounds or Bounds()
    )


def _own_type(kind: dg.DagsterEventType) -> types.DagsterEventType:
    if kind.name not in types.DagsterEventType.__members__:
        refuse(f"{kind.value} events")
    return types.DagsterEventType[kind.name]


def _page(
    records: list[dg.EventLogRecord], limit: int | None, cursor: str | None
) -> tuple[list[dg.EventLogRecord], str, bool]:
    return records, page_cursor(records[-1].storage_id if records else None, cursor), len(records) == limit


def _events_of_run(
    host: Host, asking_run: str, run_id: str, kinds: Collection[types.DagsterEventType]
) -> list[dg.EventLogRecord]:
    if (record := host.storage.get_run(run_id)) is None:
        return []
    of_assets = events.events_of_run(host.for_run(asking_run), record)
    return [
        *map(as_event_record, run_events.events_of_run(host, record, kinds)),
        *(each for each in of_assets if _own_type(each.event_type) in kinds),
    ]


@refusing_the_rest
class HostedEventLog(EventLogStorage):
    """Serves one step, or one tick."""

    def __init__(self, host: Host, run_id: str = "", nested: Container[str] = ()) -> None:
        """`nested` has the ids of the runs that the step or tick makes itself."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.host = host
        self._nested = nested
        self.run_id = run_id
        self.emitted: list[dg.EventLogRecord] = []
        """The asset events of this step, which rivers has yet to hear of."""
        self._emitted_for: dict[str, list[dg.EventLogRecord]] = defaultdict(list)
        self.reads_partition_versions = True

    @property
    def is_persistent(self) -> bool:
        return False

    def store_event(self, event: dg.EventLogEntry) -> None:
        if asset_event := event.asset_materialization or event.asset_observation:
            if event.run_id in self._nested:
                self.host.ask(events.record_if_defined, asset_event)
            elif event.run_id:
                self.emitted.append(events.as_record(asset_event, self.run_id, time.time_ns()))
                self._emitted_for[asset_event.asset_key.to_user_string()].append(self.emitted[-1])
            else:
                self.host.ask(events.record_outside_run, asset_event)

    def _find(self, query: AssetQuery, limit: int | None, ascending: bool = False) -> list[dg.EventLogRecord]:
        own = [record for record in self._emitted_for[query.key] if events.accepts(query, record)]
        if not ascending and limit is not None and len(own) >= limit:
            return own[::-1][:limit]
        stored = self.host.ask(events.find, self.run_id, query, limit, ascending)
        return (stored + own if ascending else own[::-1] + stored)[:limit]

    def _last(self, key: dg.AssetKey) -> dg.EventLogRecord | None:
        return next(iter(self._find(_query(key), 1)), None)

    def _fetch(
        self, kind: dg.DagsterEventType, source: Any, limit: int, cursor: str | None, ascending: bool
    ) -> EventRecordsResult:
        source = dg.AssetRecordsFilter(source) if isinstance(source, dg.AssetKey) else source
        bounds = Bounds.of(source).past(cursor, ascending)
        records = self._find(
            _query(source.asset_key, kind, source.asset_partitions, bounds), limit, ascending
        )
        return EventRecordsResult(*_page(records, limit, cursor))

    def fetch_run_status_changes(
        self, records_filter: Any, limit: int, cursor: str | None = None, ascending: bool = False
    ) -> EventRecordsResult:
        kind = _own_type(getattr(records_filter, "event_type", records_filter))
        bounds, jobs = (
            Bounds.of(records_filter).past(cursor, ascending),
            getattr(records_filter, "job_names", None),
        )
        found = self.host.ask(run_events.find_events, kind, bounds, limit, ascending, jobs)
        return EventRecordsResult(*_page(list(map(as_event_record, found)), limit, cursor))

    def fetch_materializations(
        self, records_filter: Any, limit: int, cursor: str | None = None, ascending: bool = False
    ) -> EventRecordsResult:
        return self._fetch(Type.ASSET_MATERIALIZATION, records_filter, limit, cursor, ascending)

    def fetch_observations(
        self, records_filter: Any, limit: int, cursor: str | None = None, ascending: bool = False
    ) -> EventRecordsResult:
        return self._fetch(Type.ASSET_OBSERVATION, records_filter, limit, cursor, ascending)

    def get_event_records(
        self, event_records_filter: dg.EventRecordsFilter, limit: int | None = None, ascending: bool = False
    ) -> Sequence[dg.EventLogRecord]:
        wanted, bounds = event_records_filter, Bounds.of(event_records_filter)
        if wanted.event_type not in _ASSET_EVENTS:
            kind = _own_type(wanted.event_type)
            return list(
                map(as_event_record, self.host.ask(run_events.find_events, kind, bounds, limit, ascending))
            )
        found = []
        for key in (
            [wanted.asset_key]
            if wanted.asset_key
            else map(dg.AssetKey.from_user_string, self.host.ask(keys_of_all_locations))
        ):
            found += self._find(
                _query(key, wanted.event_type, wanted.asset_partitions, bounds), limit, ascending
            )
        return sorted(found, key=lambda record: record.storage_id, reverse=not ascending)[:limit]

    def get_records_for_run(
        self,
        run_id: str,
        cursor: str | None = None,
        of_type: Any = None,
        limit: int | None = None,
        ascending: bool = True,
    ) -> EventLogConnection:
        given = {of_type} if isinstance(of_type, Type) else of_type
        kinds = set(map(_own_type, given) if given else types.DagsterEventType)
        bounds, every = (
            Bounds().past(cursor, ascending),
            self.host.ask(_events_of_run, self.run_id, run_id, kinds),
        )
        found = [record for record in every if bounds.accepts(record.storage_id, record.timestamp)]
        found.sort(key=lambda record: record.storage_id, reverse=not ascending)
        return EventLogConnection(*_page(found[:limit], limit, cursor))

    def get_stats_for_run(self, run_id: str) -> DagsterRunStatsSnapshot:
        return DagsterRunStatsSnapshot(**vars(self.host.ask(run_stats, run_id)), expectations=0)

    def get_asset_records(self, asset_keys: Sequence[dg.AssetKey] | None = None) -> Sequence[AssetRecord]:
        records = []
        for key in self.all_asset_keys() if asset_keys is None else asset_keys:
            if last := self._last(key):
                entry = AssetEntry(asset_key=key, last_materialization_record=last, last_run_id=last.run_id)
                records.append(AssetRecord(storage_id=last.storage_id, asset_entry=entry))
        return records

    def get_latest_materialization_events(
        self, asset_keys: Iterable[dg.AssetKey]
    ) -> Mapping[dg.AssetKey, dg.EventLogEntry | None]:
        return {key: last.event_log_entry for key in asset_keys if (last := self._last(key))}

    def get_latest_asset_check_execution_by_key(
        self, check_keys: Sequence[dg.AssetCheckKey], partition_filter: Any = None
    ) -> Mapping[dg.AssetCheckKey, Any]:
        if partition_filter is not None:
            refuse("the results of checks by partition")
        found = {key: self.host.ask(check_results.newest, key) for key in check_keys}
        return {key: record for key, record in found.items() if record}

    def get_asset_check_summary_records(
        self, asset_check_keys: Sequence[dg.AssetCheckKey]
    ) -> Mapping[dg.AssetCheckKey, AssetCheckSummaryRecord]:
        found = self.get_latest_asset_check_execution_by_key(asset_check_keys)
        return {
            key: AssetCheckSummaryRecord(
                asset_check_key=key,
                last_check_execution_record=found.get(key),
                last_run_id=found[key].run_id if key in found else None,
                last_completed_check_execution_record=found.get(key),
            )
            for key in asset_check_keys
        }

    def all_asset_keys(self) -> Sequence[dg.AssetKey]:
        return list(map(dg.AssetKey.from_user_string, self.host.ask(events.keys_with_events, self.run_id)))

    def has_asset_key(self, asset_key: dg.AssetKey) -> bool:
        return any(self._find(_query(asset_key, kind), 1) for kind in _ASSET_EVENTS)

    def get_materialized_partitions(
        self, asset_key: dg.AssetKey, before_cursor: int | None = None, after_cursor: int | None = None
    ) -> set[str]:
        key = asset_key.to_user_string()
        if before_cursor is None and after_cursor is None:
            return self.host.ask(events.materialized_partitions, self.run_id, key)
        return set(
            self._by_partition(_query(asset_key, bounds=Bounds(after_cursor or 0, before_cursor or inf)))
        )

    def _by_partition(self, query: AssetQuery) -> dict[str, dg.EventLogRecord]:
        records = self._find(query, 1 if len(query.partitions or ()) == 1 else None)
        return {record.partition_key: record for record in reversed(records) if record.partition_key}

    def get_latest_storage_id_by_partition(
        self,
        asset_key: dg.AssetKey,
        event_type: dg.DagsterEventType,
        partitions: set[str] | None = None,
        after_cursor: int | None = None,
    ) -> Mapping[str, int]:
        query = _query(asset_key, event_type, partitions, Bounds(after_cursor or 0))
        return {partition: record.storage_id for partition, record in self._by_partition(query).items()}

    def get_latest_tags_by_partition(
        self,
        asset_key: dg.AssetKey,
        event_type: dg.DagsterEventType,
        tag_keys: Sequence[str],
        asset_partitions: Sequence[str] | None = None,
        before_cursor: int | None = None,
        after_cursor: int | None = None,
    ) -> Mapping[str, Mapping[str, str]]:
        if not self.reads_partition_versions or asset_partitions == []:
            return {}
        query = _query(
            asset_key, event_type, asset_partitions, Bounds(after_cursor or 0, before_cursor or inf)
        )
        tags = {key: events.event_of(record).tags or {} for key, record in self._by_partition(query).items()}
        return {
            key: {n: own[n] for n in tag_keys if n in own}
            for key, own in tags.items()
            if own.keys() & tag_keys
        }

    def get_dynamic_partitions(self, partitions_def_name: str) -> Sequence[str]:
        return self.host.get_dynamic_partitions(partitions_def_name)

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return self.host.has_dynamic_partition(partitions_def_name, str(partition_key))

    def add_dynamic_partitions(self, partitions_def_name: str, partition_keys: Sequence[str]) -> None:
        self.host.add_dynamic_partitions(partitions_def_name, list(partition_keys))

    def delete_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> None:
        self.host.delete_dynamic_partition(partitions_def_name, partition_key)
