"""What a Dagster instance knows now of its assets, sensors and schedules."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import dagster as dg
from dagster._core.definitions.data_version import DATA_VERSION_TAG, extract_data_provenance_from_entry
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.scheduler.instigation import InstigatorState
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus
from dagster._core.storage.tags import RUN_KEY_TAG, SENSOR_NAME_TAG

from rivers_dagster.engines.dagster.condition_cursors import ConditionCursor
from rivers_dagster.engines.dagster.hosted.values import check_record
from rivers_dagster.errors import some
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus

_PAGE = 500
_PLANNED = AssetCheckExecutionRecordStatus.PLANNED


@dataclass(frozen=True, slots=True)
class Event:
    """A materialization, or an observation of a data version."""

    id: int
    time: float
    run_id: str
    partition: str | None
    is_observation: bool
    data_version: str | None
    code_version: str | None
    inputs: Mapping[str, str] | None
    """The data version of each parent that it was made from. None if Dagster did not record them."""
    original: dg.AssetMaterialization | dg.AssetObservation


@dataclass(frozen=True, slots=True)
class Trigger:
    """A sensor or a schedule."""

    name: str
    kind: str
    """SCHEDULE, or the type of a sensor: STANDARD, ASSET, MULTI_ASSET, RUN_STATUS and so on."""
    location: str
    switched_on: bool | None
    """None unless a person has overridden the default of its definition."""
    cursor: str | None
    ticked: float
    """When a sensor last ticked, or the time up to which a schedule's ticks were dealt with."""
    last_run_key: str | None = None


@dataclass(frozen=True, slots=True)
class Backfill:
    id: str
    target: str
    """Its assets or its job, for people."""


class InstanceState:
    """Assets go by their keys, as in `a/b`."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self._instance = instance
        self._log = instance.event_log_storage
        self._last_runs: dict[dg.AssetKey, str | None] = {}

    @cached_property
    def keys(self) -> Mapping[str, dg.AssetKey]:
        return {key.to_user_string(): key for key in self._instance.all_asset_keys()}

    def latest(self, names: Collection[str], external: Collection[str]) -> dict[str, Event]:
        """Each asset's newest event. Observations count if it is `external` or was never materialized."""
        found = {}
        for page in _pages([self.keys[name] for name in names if name in self.keys]):
            for record in self._instance.get_asset_records(page):
                key, latest = record.asset_entry.asset_key, record.asset_entry.last_materialization_record
                self._last_runs[key] = record.asset_entry.last_run_id
                events = [_event(latest)] if latest else []
                if not events or key.to_user_string() in external:
                    observed = self._instance.fetch_observations(key, limit=1).records
                    events += (event for event in map(_event, observed) if event.data_version)
                if events:
                    found[key.to_user_string()] = max(events, key=lambda event: event.id)
        return found

    def partitions(self, name: str, latest: Event) -> Mapping[str, int]:
        """The id of each partition's newest event, of the kind that `latest` is."""
        return self._log.get_latest_storage_id_by_partition(self.keys[name], _type(latest))

    def data_versions(self, name: str, latest: Event, before: int | None = None) -> dict[str, str]:
        """Of each partition that has one; with `before`, as they were just before the event with that id."""
        tags = self._log.get_latest_tags_by_partition(
            self.keys[name], _type(latest), [DATA_VERSION_TAG], before_cursor=before
        )
        return {partition: found[DATA_VERSION_TAG] for partition, found in tags.items()}

    def failed_partitions(self, name: str) -> dict[str, int]:
        """Those whose newest attempt was in a run that failed, with the id of that attempt."""
        attempts = self._log.get_latest_asset_partition_materialization_attempts_without_materializations(
            self.keys[name]
        )
        failed = self._failed({run_id for run_id, _ in attempts.values()})
        return {partition: attempt for partition, (run_id, attempt) in attempts.items() if run_id in failed}

    def failure(self, name: str, latest: Event | None) -> int | None:
        """The id of an unpartitioned asset's newest attempt, if that failed."""
        # This spares a query for nearly every asset: no run has touched it since the one that made it.
        if latest and self._last_runs.get(self.keys[name]) == latest.run_id:
            return None
        planned = self._instance.get_latest_planned_materialization_info(self.keys[name])
        if planned and planned.storage_id > (latest.id if latest else 0) and self._failed({planned.run_id}):
            return planned.storage_id
        return None

    def _failed(self, run_ids: Collection[str]) -> set[str]:
        filters = (
            dg.RunsFilter(page, statuses=[dg.DagsterRunStatus.FAILURE]) for page in _pages(list(run_ids))
        )
        return {run_id for each in filters for run_id in self._instance.get_run_ids(each)}

    def check_results(self, checks: Collection[tuple[str, str]]) -> Iterator[CheckRecord]:
        """The latest of each, given as its asset and its name. One that was skipped has none."""
        keys = [
            dg.AssetCheckKey(self.keys.get(asset) or dg.AssetKey.from_user_string(asset), name)
            for asset, name in checks
        ]
        for page in _pages(keys if self._log.supports_asset_checks else []):
            records = self._log.get_latest_asset_check_execution_by_key(page)
            failed = self._failed({each.run_id for each in records.values() if each.status is _PLANNED})
            for key, record in records.items():
                if record.status is not _PLANNED and record.event and record.evaluation:
                    result, at = check_record(record.evaluation), record.event.timestamp
                elif record.run_id in failed:
                    asset, at = key.asset_key.to_user_string(), record.create_timestamp
                    result = CheckRecord(asset, key.name, CheckStatus.EXECUTION_FAILED)
                else:
                    continue
                yield replace(result, partition=record.partition, run_id=record.run_id, timestamp=at)

    def unfinished_runs(self) -> int:
        status = dg.DagsterRunStatus
        live = [status.QUEUED, status.STARTING, status.STARTED, status.CANCELING]
        return self._instance.get_runs_count(dg.RunsFilter(statuses=live))

    def unfinished_backfills(self) -> Iterator[Backfill]:
        for each in self._instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])):
            assets = sorted(key.to_user_string() for key in each.asset_selection or ())
            count = f", {len(each.partition_names):,} partitions" if each.partition_names else ""
            yield Backfill(
                each.backfill_id, f"{some(assets) if assets else each.job_name or 'assets'}{count}"
            )

    def pool_limits(self) -> dict[str, int]:
        """Those that were set in Dagster's UI or by its command, and not by `dagster.yaml`."""
        pools = self._log.get_pool_limits() if self._log.supports_global_concurrency_limits else ()
        return {pool.name: pool.limit for pool in pools if not pool.from_default}

    def dynamic_keys(self, name: str) -> Sequence[str]:
        return self._instance.get_dynamic_partitions(name)

    def triggers(self) -> Iterator[Trigger]:
        for state in self._instance.all_instigator_state():
            data: Any = state.instigator_data
            sensor_type = getattr(data, "sensor_type", None)
            is_sensor = state.instigator_type.value == "SENSOR"
            yield Trigger(
                state.instigator_name,
                (sensor_type.value if sensor_type else "STANDARD") if is_sensor else "SCHEDULE",
                state.origin.repository_origin.code_location_origin.location_name,
                {"RUNNING": True, "STOPPED": False}.get(state.status.value),
                getattr(data, "cursor", None),
                (getattr(data, "last_tick_timestamp", None) or 0)
                if is_sensor
                else self._scheduled_until(state),
                getattr(data, "last_run_key", None),
            )

    def _scheduled_until(self, state: InstigatorState) -> float:
        ticks = self._instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=1)
        # Dagster would make a tick again that it had only begun.
        times = [tick.timestamp - (tick.status.name == "STARTED") for tick in ticks]
        data = state.instigator_data
        known = (getattr(data, name, None) for name in ("start_timestamp", "last_iteration_timestamp"))
        return max([*times, *filter(None, known)], default=0)

    def condition_cursor(self, text: str) -> ConditionCursor:
        return ConditionCursor(self._instance, text)

    def run_keys(self, sensor: str, location: str | None) -> set[str]:
        """Dagster takes a key as used for as long as the run that has it exists."""
        wanted, keys, cursor = dg.RunsFilter(tags={SENSOR_NAME_TAG: sensor}), set(), None
        while runs := self._instance.get_runs(wanted, cursor, limit=4 * _PAGE):
            cursor = runs[-1].run_id
            for run in runs:
                origin = run.remote_job_origin
                if RUN_KEY_TAG in run.tags and (
                    not (location and origin) or origin.location_name == location
                ):
                    keys.add(run.tags[RUN_KEY_TAG])
        return keys


def _pages(items: list[Any]) -> Iterator[list[Any]]:
    return (items[start : start + _PAGE] for start in range(0, len(items), _PAGE))


def _type(event: Event) -> dg.DagsterEventType:
    types = dg.DagsterEventType
    return types.ASSET_OBSERVATION if event.is_observation else types.ASSET_MATERIALIZATION


def _event(record: dg.EventLogRecord) -> Event:
    event: Any = record.asset_materialization or record.asset_observation
    made_from = extract_data_provenance_from_entry(record.event_log_entry)
    return Event(
        record.storage_id,
        record.timestamp,
        record.run_id,
        event.partition,
        record.asset_materialization is None,
        (event.tags or {}).get(DATA_VERSION_TAG),
        made_from and made_from.code_version,
        made_from
        and {key.to_user_string(): each.value for key, each in made_from.input_data_versions.items()},
        event,
    )
