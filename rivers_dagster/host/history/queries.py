"""The methods of Dagster's instance that ported steps, IO managers and ticks may call."""

from collections.abc import Collection, Iterable, Sequence

from rivers_dagster.host import asset_keys
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.history import asset_events, fresh_events, run_events, runs
from rivers_dagster.host.history.asset_events import ASSET_EVENT_TYPES, AssetQuery
from rivers_dagster.host.history.bounds import Bounds, page_cursor
from rivers_dagster.host.history.types import (
    AssetEntry,
    AssetRecord,
    AssetRecordsFilter,
    DagsterEventType,
    DagsterRun,
    EventLogEntry,
    EventLogRecord,
    EventRecordsFilter,
    EventRecordsResult,
    RunRecord,
    RunsFilter,
    RunStats,
    RunStatusChangeRecordsFilter,
)
from rivers_dagster.host.instance import Host
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.host.triggers.requests import AssetEvent

_ALL_RUNS = RunsFilter()


class Instance(Host):
    """The host of every repository is one of these."""

    def get_run_records(
        self,
        filters: RunsFilter | None = None,
        limit: int | None = None,
        order_by: str | None = None,
        ascending: bool = False,
        cursor: str | None = None,
    ) -> list[RunRecord]:
        return runs.find_runs(self, filters or _ALL_RUNS, limit, order_by, ascending, cursor)

    def get_runs(
        self,
        filters: RunsFilter | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        *,
        ascending: bool = False,
    ) -> list[DagsterRun]:
        return [each.dagster_run for each in self.get_run_records(filters, limit, None, ascending, cursor)]

    def get_run_ids(
        self, filters: RunsFilter | None = None, cursor: str | None = None, limit: int | None = None
    ) -> list[str]:
        return [run.run_id for run in self.get_runs(filters, cursor, limit)]

    def get_runs_count(self, filters: RunsFilter | None = None) -> int:
        return len(self.get_run_records(filters))

    def get_run_record_by_id(self, run_id: str) -> RunRecord | None:
        return next(iter(self.get_run_records(RunsFilter([run_id]))), None)

    def get_run_by_id(self, run_id: str) -> DagsterRun | None:
        return next(iter(self.get_runs(RunsFilter([run_id]))), None)

    def has_run(self, run_id: str) -> bool:
        return self.get_run_by_id(run_id) is not None

    def get_run_stats(self, run_id: str) -> RunStats:
        return runs.run_stats(self, run_id)

    def get_event_records(
        self, event_records_filter: EventRecordsFilter, limit: int | None = None, ascending: bool = False
    ) -> list[EventLogRecord]:
        wanted, bounds = event_records_filter, Bounds.of(event_records_filter)
        if wanted.event_type not in ASSET_EVENT_TYPES:
            return run_events.find_events(self, wanted.event_type, bounds, limit, ascending)
        keys = (
            [asset_keys.key(wanted.asset_key)]
            if wanted.asset_key
            else asset_events.keys_of_all_locations(self)
        )
        queries = (AssetQuery(key, wanted.event_type, wanted.asset_partitions, bounds) for key in keys)
        found = [event for query in queries for event in asset_events.find(self, query, limit, ascending)]
        found.sort(key=lambda event: event.storage_id, reverse=not ascending)
        return [asset_events.as_record(self, event) for event in found[:limit]]

    def fetch_materializations(
        self, records_filter: object, limit: int, cursor: str | None = None, ascending: bool = False
    ) -> EventRecordsResult:
        return self._fetch(DagsterEventType.ASSET_MATERIALIZATION, records_filter, limit, cursor, ascending)

    def fetch_observations(
        self, records_filter: object, limit: int, cursor: str | None = None, ascending: bool = False
    ) -> EventRecordsResult:
        return self._fetch(DagsterEventType.ASSET_OBSERVATION, records_filter, limit, cursor, ascending)

    def _fetch(
        self, kind: DagsterEventType, source: object, limit: int, cursor: str | None, ascending: bool
    ) -> EventRecordsResult:
        wanted = source if isinstance(source, AssetRecordsFilter) else AssetRecordsFilter(source)
        bounds = Bounds.of(wanted).past(cursor, ascending)
        query = AssetQuery(asset_keys.key(wanted.asset_key), kind, wanted.asset_partitions, bounds)
        found = asset_events.find(self, query, limit, ascending)
        return _page([asset_events.as_record(self, event) for event in found], limit, cursor)

    def fetch_run_status_changes(
        self,
        records_filter: DagsterEventType | RunStatusChangeRecordsFilter,
        limit: int,
        cursor: str | None = None,
        ascending: bool = False,
    ) -> EventRecordsResult:
        wanted = records_filter
        if isinstance(wanted, DagsterEventType):
            wanted = RunStatusChangeRecordsFilter(wanted)
        bounds = Bounds.of(wanted).past(cursor, ascending)
        found = run_events.find_events(self, wanted.event_type, bounds, limit, ascending, wanted.job_names)
        return _page(found, limit, cursor)

    def get_records_for_run(
        self,
        run_id: str,
        cursor: str | None = None,
        of_type: DagsterEventType | Collection[DagsterEventType] | None = None,
        limit: int | None = None,
        ascending: bool = True,
    ) -> EventRecordsResult:
        kinds = {of_type} if isinstance(of_type, DagsterEventType) else set(of_type or DagsterEventType)
        found: list[EventLogRecord] = []
        if record := self.storage.get_run(run_id):
            found += (asset_events.as_record(self, each) for each in asset_events.of_run(self, record))
            found += run_events.events_of_run(self, record, kinds)
        bounds = Bounds().past(cursor, ascending)
        found = [
            each
            for each in found
            if each.event_type in kinds and bounds.accepts(each.storage_id, each.timestamp)
        ]
        found.sort(key=lambda each: each.storage_id, reverse=not ascending)
        return _page(found[:limit], limit, cursor)

    def all_logs(
        self, run_id: str, of_type: DagsterEventType | Collection[DagsterEventType] | None = None
    ) -> list[EventLogEntry]:
        return [each.event_log_entry for each in self.get_records_for_run(run_id, of_type=of_type).records]

    def get_latest_materialization_event(self, asset_key: object) -> EventLogEntry | None:
        return next(
            (each.event_log_entry for each in self.fetch_materializations(asset_key, 1).records), None
        )

    def get_latest_materialization_events(
        self, asset_keys: Iterable[AssetKey]
    ) -> dict[AssetKey, EventLogEntry]:
        return {key: event for key in asset_keys if (event := self.get_latest_materialization_event(key))}

    def has_asset_key(self, asset_key: object) -> bool:
        return any(
            fetch(asset_key, 1).records for fetch in (self.fetch_materializations, self.fetch_observations)
        )

    def get_asset_records(self, asset_keys: Sequence[AssetKey] | None = None) -> list[AssetRecord]:
        every = (AssetKey(key) for key in self.catalog.nodes if key not in self.jobs)
        keys = filter(self.has_asset_key, every if asset_keys is None else asset_keys)
        latest = ((key, self.fetch_materializations(key, 1).records) for key in keys)
        return [AssetRecord(AssetEntry(key, next(iter(records), None))) for key, records in latest]

    def get_latest_materialization_code_versions(
        self, asset_keys: Iterable[AssetKey]
    ) -> dict[AssetKey, str | None]:
        records = {key: self.storage.get_asset_record(key) for key in asset_keys}
        made = [
            key for key in records if self.asking_run and fresh_events.of_asset(self, self.asking_run, key)
        ]
        stored = {key: one.last_materialization_code_version if one else None for key, one in records.items()}
        return stored | {key: self.catalog.nodes[key].code_version for key in made}

    def get_asset_keys(self, prefix: Sequence[str] | None = None, limit: int | None = None) -> list[AssetKey]:
        """Those that have an event."""
        every = (AssetKey(key) for key in asset_events.keys_of_all_locations(self) if key not in self.jobs)
        return sorted(key for key in every if key.has_prefix(prefix or ()) and self.has_asset_key(key))[
            :limit
        ]

    all_asset_keys = get_asset_keys

    def get_materialized_partitions(self, asset_key: object) -> set[str]:
        return asset_events.materialized_partitions(self, asset_keys.key(asset_key))

    def report_runless_asset_event(self, asset_event: AssetEvent) -> None:
        report(self, asset_keys.key(asset_event.asset_key), asset_event)


def _page(records: Sequence[EventLogRecord], limit: int | None, cursor: str | None) -> EventRecordsResult:
    last = records[-1].storage_id if records else None
    return EventRecordsResult(records, page_cursor(last, cursor), len(records) == limit)
