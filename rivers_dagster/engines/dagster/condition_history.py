"""What the custom leaves ask of a Dagster instance. Each query is made once a tick, whichever asset asks.

Events are ordered by storage id, which, unlike a timestamp, never ties.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any
from weakref import WeakKeyDictionary, proxy

import dagster as dg
from dagster._core.definitions.events import AssetKeyPartitionKey
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES
from dagster._core.storage.tags import PARTITION_NAME_TAG

Slot = tuple[dg.AssetKey, str | None]
"""An asset, and a partition of it or None."""

_PAGE = 500
_PLANNED = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
_MATERIALIZED = dg.DagsterEventType.ASSET_MATERIALIZATION
_OBSERVED = dg.DagsterEventType.ASSET_OBSERVATION
_by_tick: "WeakKeyDictionary[object, History]" = WeakKeyDictionary()


def history(context: dg.AutomationContext[Any]) -> "History":
    view = context.asset_graph_view
    if view not in _by_tick:
        _by_tick[view] = History(proxy(view))
    return _by_tick[view]


class History:
    def __init__(self, view: Any) -> None:
        self.view = view
        self.instance: dg.DagsterInstance = view.instance
        self.runs: dict[str, dg.DagsterRun | None] = {}
        self.updates = cache(self._updates)
        self.failed_runs = cache(self._failed_runs)
        self.logged = cache(self._logged)

    def is_partitioned(self, key: dg.AssetKey) -> bool:
        return self.view.asset_graph.get(key).partitions_def is not None

    def latest(self, key: dg.AssetKey) -> dg.EventLogRecord | None:
        """The asset's last materialization or observation, of any partition. Dagster prefetches these."""
        queryer = self.view.get_inner_queryer_for_back_compat()
        record: dg.EventLogRecord | None = queryer.get_latest_materialization_or_observation_record(
            AssetKeyPartitionKey(key)
        )
        return record

    def _updates(self, key: dg.AssetKey) -> dict[str | None, int]:
        """The storage id of each partition's last update."""
        latest = self.latest(key)
        if latest is None or not self.is_partitioned(key):
            return {None: latest.storage_id} if latest else {}
        kind = _OBSERVED if self.view.asset_graph.get(key).is_observable else _MATERIALIZED
        return dict(self.instance.get_latest_storage_id_by_partition(key, kind).items())

    def last_runs(
        self, key: dg.AssetKey, partitions: Iterable[str | None]
    ) -> dict[str | None, dg.DagsterRun]:
        """The run that last updated each of these partitions. None is the asset as a whole."""
        wanted, latest, updates = set(partitions), self.latest(key), self.updates(key)
        run_ids: dict[str | None, str] = {None: latest.run_id} if latest and None in wanted else {}
        ids = [updates[partition] for partition in wanted - {None} if partition in updates]
        for start in range(0, len(ids), _PAGE):
            only = dg.AssetRecordsFilter(key, storage_ids=ids[start : start + _PAGE])
            records = self.instance.fetch_materializations(only, _PAGE).records
            run_ids |= {record.partition_key: record.run_id for record in records}
        self._load(run_ids.values())
        return {partition: run for partition, run_id in run_ids.items() if (run := self.runs[run_id])}

    def _load(self, run_ids: Iterable[str]) -> None:
        unknown = set(run_ids) - self.runs.keys()
        self.runs |= dict.fromkeys(unknown)
        new = sorted(filter(None, unknown))  # An event reported from outside has no run.
        for start in range(0, len(new), _PAGE):
            runs = self.instance.get_runs(dg.RunsFilter(run_ids=new[start : start + _PAGE]))
            self.runs |= {run.run_id: run for run in runs}

    @cached_property
    def running(self) -> dict[dg.AssetKey, set[str | None]]:
        """The partitions of each asset that are in a run that has not ended."""
        found = defaultdict(set)
        for run in self.instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)):
            for key, partition in self._targets(run):
                found[key].add(partition)
        return dict(found)

    def has_asset(self, run: dg.DagsterRun, key: dg.AssetKey) -> bool:
        return key in (run.asset_selection or {each for each, _ in self.logged(run.run_id, _PLANNED)})

    def _targets(self, run: dg.DagsterRun) -> set[Slot]:
        graph, partition = self.view.asset_graph, run.tags.get(PARTITION_NAME_TAG)
        keys = [key for key in run.asset_selection or () if graph.has(key)]
        if keys and (partition or not any(map(self.is_partitioned, keys))):
            return {(key, partition if self.is_partitioned(key) else None) for key in keys}
        # A whole job or a range of partitions: only the log lists them.
        return self.logged(run.run_id, _PLANNED)

    def _logged(self, run_id: str, *kinds: dg.DagsterEventType) -> set[Slot]:
        records = self.instance.get_records_for_run(run_id, of_type=set(kinds)).records
        events = [record.event_log_entry.get_dagster_event() for record in records]
        return {(event.asset_key, event.partition) for event in events if event.asset_key}

    def _failed_runs(self, after: int) -> dict[dg.AssetKey, list[tuple[int, str, str | None]]]:
        """For each asset: the storage id, the run and the partition of the failed runs that had it."""
        failures: list[dg.EventLogRecord] = []
        only = dg.RunStatusChangeRecordsFilter(dg.DagsterEventType.RUN_FAILURE, after_storage_id=after)
        page = self.instance.fetch_run_status_changes(only, _PAGE, ascending=True)
        failures += page.records
        while page.has_more:
            page = self.instance.fetch_run_status_changes(only, _PAGE, page.cursor, ascending=True)
            failures += page.records
        self._load(record.run_id for record in failures)
        found = defaultdict(list)
        for record in failures:
            run = self.runs[record.run_id]
            for key, partition in self._targets(run) if run else ():
                found[key].append((record.storage_id, record.run_id, partition))
        return dict(found)

    def failures(self, key: dg.AssetKey, cursor: str | None) -> tuple[dict[str | None, int], str]:
        """When each partition failed, if no update has come since, and the cursor to pass on the next tick.

        The cursor holds the last storage id seen and the failures so far, so that only new runs are read.
        """
        seen, known = json.loads(cursor) if cursor else (0, [])
        failed: dict[str | None, int] = dict(known)
        new = self.failed_runs(seen).get(key, ())
        updates = self.updates(key) if failed or new else {}
        for storage_id, run_id, partition in new:
            is_current = storage_id > updates.get(partition, 0)
            if is_current and (key, partition) not in self.logged(run_id, _MATERIALIZED, _OBSERVED):
                failed[partition] = storage_id
        current = {partition: at for partition, at in failed.items() if at > updates.get(partition, 0)}
        return current, json.dumps([self.view.last_event_id or 0, list(current.items())])
