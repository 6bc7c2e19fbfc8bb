"""The filters and records of Dagster's instance, for ported code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.metadata import StoredValue
from rivers_dagster.host.runs.run_requests import RunConfig


class DagsterRunStatus(Enum):
    QUEUED = "QUEUED"
    NOT_STARTED = "NOT_STARTED"
    MANAGED = "MANAGED"
    STARTING = "STARTING"
    STARTED = "STARTED"
    SUCCESS = "SUCCESS"
    FAILURE = "FAILURE"
    CANCELING = "CANCELING"
    CANCELED = "CANCELED"


class DagsterEventType(str, Enum):  # noqa: UP042 (it prints as Dagster's does)
    """Those that rivers' history can tell."""

    ASSET_MATERIALIZATION = "ASSET_MATERIALIZATION"
    ASSET_OBSERVATION = "ASSET_OBSERVATION"
    STEP_START = "STEP_START"
    STEP_SUCCESS = "STEP_SUCCESS"
    STEP_FAILURE = "STEP_FAILURE"
    RUN_ENQUEUED = PIPELINE_ENQUEUED = "PIPELINE_ENQUEUED"
    RUN_STARTING = PIPELINE_STARTING = "PIPELINE_STARTING"
    RUN_START = PIPELINE_START = "PIPELINE_START"
    RUN_SUCCESS = PIPELINE_SUCCESS = "PIPELINE_SUCCESS"
    RUN_FAILURE = PIPELINE_FAILURE = "PIPELINE_FAILURE"
    RUN_CANCELED = PIPELINE_CANCELED = "PIPELINE_CANCELED"


@dataclass(frozen=True)
class RunsFilter:
    run_ids: Sequence[str] | None = None
    job_name: str | None = None
    statuses: Sequence[DagsterRunStatus] | None = None
    tags: Mapping[str, str | Sequence[str]] | None = None
    updated_after: datetime | None = field(default=None, kw_only=True)
    updated_before: datetime | None = field(default=None, kw_only=True)
    created_after: datetime | None = field(default=None, kw_only=True)
    created_before: datetime | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class AssetRecordsFilter:
    asset_key: object
    asset_partitions: Sequence[str] | None = None
    after_timestamp: float | None = None
    before_timestamp: float | None = None
    after_storage_id: int | None = None
    before_storage_id: int | None = None
    storage_ids: Sequence[int] | None = None


@dataclass(frozen=True)
class EventRecordsFilter:
    event_type: DagsterEventType
    asset_key: object = None
    asset_partitions: Sequence[str] | None = None
    after_cursor: int | None = None
    before_cursor: int | None = None
    after_timestamp: float | None = None
    before_timestamp: float | None = None
    storage_ids: Sequence[int] | None = None


@dataclass(frozen=True)
class RunStatusChangeRecordsFilter:
    event_type: DagsterEventType
    after_timestamp: float | None = None
    before_timestamp: float | None = None
    after_storage_id: int | None = None
    before_storage_id: int | None = None
    storage_ids: Sequence[int] | None = None
    job_names: Sequence[str] | None = None


@dataclass(frozen=True)
class DagsterRun:
    run_id: str
    job_name: str
    status: DagsterRunStatus
    tags: Mapping[str, str]
    run_config: RunConfig
    asset_selection: frozenset[AssetKey]

    @property
    def parent_run_id(self) -> str | None:
        return self.tags.get("dagster/parent_run_id")

    @property
    def root_run_id(self) -> str | None:
        return self.tags.get("dagster/root_run_id")

    @property
    def is_success(self) -> bool:
        return self.status is DagsterRunStatus.SUCCESS

    @property
    def is_failure(self) -> bool:
        return self.status is DagsterRunStatus.FAILURE

    @property
    def is_failure_or_canceled(self) -> bool:
        return self.is_failure or self.status is DagsterRunStatus.CANCELED

    @property
    def is_finished(self) -> bool:
        return self.is_success or self.is_failure_or_canceled


@dataclass(frozen=True)
class RunRecord:
    storage_id: int
    dagster_run: DagsterRun
    create_timestamp: datetime
    update_timestamp: datetime
    start_time: float | None = None
    end_time: float | None = None


@dataclass(frozen=True)
class RunStats:
    run_id: str
    steps_succeeded: int = 0
    steps_failed: int = 0
    materializations: int = 0
    enqueued_time: float | None = None
    launch_time: float | None = None
    start_time: float | None = None
    end_time: float | None = None


@dataclass(frozen=True)
class ErrorInfo:
    message: str
    stack: Sequence[str]
    cls_name: str | None
    cause: "ErrorInfo | None" = None

    def to_string(self) -> str:
        stack = "\nStack Trace:\n" + "".join(self.stack) if self.stack else ""
        cause = (
            f"\nThe above exception was caused by the following exception:\n{self.cause}"
            if self.cause
            else ""
        )
        return f"{self.message}{stack}{cause}"

    __str__ = to_string


@dataclass(frozen=True)
class StoredAssetEvent:
    asset_key: AssetKey
    partition: str | None
    metadata: Mapping[str, StoredValue]
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EventData:
    materialization: StoredAssetEvent | None = None
    asset_observation: StoredAssetEvent | None = None
    error: ErrorInfo | None = None
    first_step_failure_event: "DagsterEvent | None" = None


@dataclass(frozen=True)
class DagsterEvent:
    event_type: DagsterEventType
    job_name: str
    step_key: str | None = None
    message: str | None = None
    event_specific_data: EventData = EventData()

    @property
    def event_type_value(self) -> str:
        return self.event_type.value

    @property
    def is_step_failure(self) -> bool:
        return self.event_type is DagsterEventType.STEP_FAILURE

    @property
    def step_failure_data(self) -> EventData:
        return self.event_specific_data

    @staticmethod
    def asset_materialization() -> None:
        """In Dagster too this is a function, and not the event's data. Code that mistakes it fails alike."""

    step_materialization_data = job_failure_data = step_failure_data

    @property
    def _asset_event(self) -> StoredAssetEvent | None:
        return self.event_specific_data.materialization or self.event_specific_data.asset_observation

    @property
    def asset_key(self) -> AssetKey | None:
        return self._asset_event.asset_key if self._asset_event else None

    @property
    def partition(self) -> str | None:
        return self._asset_event.partition if self._asset_event else None


@dataclass(frozen=True)
class EventLogEntry:
    run_id: str
    timestamp: float
    dagster_event: DagsterEvent

    @property
    def dagster_event_type(self) -> DagsterEventType:
        return self.dagster_event.event_type

    @property
    def step_key(self) -> str | None:
        return self.dagster_event.step_key

    @property
    def job_name(self) -> str:
        return self.dagster_event.job_name

    @property
    def message(self) -> str:
        return self.dagster_event.message or ""

    @property
    def asset_materialization(self) -> StoredAssetEvent | None:
        return self.dagster_event.event_specific_data.materialization

    @property
    def asset_observation(self) -> StoredAssetEvent | None:
        return self.dagster_event.event_specific_data.asset_observation


@dataclass(frozen=True)
class EventLogRecord:
    storage_id: int
    event_log_entry: EventLogEntry

    @property
    def run_id(self) -> str:
        return self.event_log_entry.run_id

    @property
    def timestamp(self) -> float:
        return self.event_log_entry.timestamp

    @property
    def event_type(self) -> DagsterEventType:
        return self.event_log_entry.dagster_event_type

    @property
    def asset_key(self) -> AssetKey | None:
        return self.event_log_entry.dagster_event.asset_key

    @property
    def partition_key(self) -> str | None:
        return self.event_log_entry.dagster_event.partition

    @property
    def asset_materialization(self) -> StoredAssetEvent | None:
        return self.event_log_entry.asset_materialization

    @property
    def asset_observation(self) -> StoredAssetEvent | None:
        return self.event_log_entry.asset_observation


class AssetEntry(NamedTuple):
    asset_key: AssetKey
    last_materialization_record: EventLogRecord | None

    @property
    def last_materialization(self) -> EventLogEntry | None:
        return self.last_materialization_record.event_log_entry if self.last_materialization_record else None

    @property
    def last_run_id(self) -> str | None:
        return self.last_materialization.run_id if self.last_materialization else None


class AssetRecord(NamedTuple):
    asset_entry: AssetEntry


class EventRecordsResult(NamedTuple):
    records: Sequence[EventLogRecord]
    cursor: str
    has_more: bool
