"""rivers' runs as Dagster's run storage."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster._core.events import EVENT_TYPE_TO_PIPELINE_RUN_STATUS, JobFailureData
from dagster._core.execution.plan.objects import StepFailureData, StepSuccessData
from dagster._core.storage.runs.base import RunStorage
from dagster_shared.error import SerializableErrorInfo

from rivers_dagster.engines.dagster.hosted.events import entry
from rivers_dagster.engines.dagster.hosted.refusing import refuse, refusing_the_rest
from rivers_dagster.host.history import types
from rivers_dagster.host.history.runs import find_runs
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.jobs import ASSET_JOB as ASSET_JOB


def lineage(tags: Mapping[str, str]) -> dict[str, Any]:
    """The arguments that tie a retry to its earlier runs. Dagster takes both or neither."""
    ids = {name: tags.get(f"dagster/{name}") for name in ("parent_run_id", "root_run_id")}
    return ids if all(ids.values()) else {}


def as_dagster_run(run: types.DagsterRun) -> dg.DagsterRun:
    made = dg.DagsterRun(
        job_name=run.job_name,
        run_id=run.run_id,
        run_config=run.run_config,
        asset_selection=frozenset(map(dg.AssetKey.from_user_string, run.asset_selection)),
        tags=run.tags,
        **lineage(run.tags),
    )
    # The constructor refuses a queued run that names no code location.
    return made._replace(status=dg.DagsterRunStatus[run.status.name])


def _as_run_record(record: types.RunRecord) -> dg.RunRecord:
    return dg.RunRecord(**{**vars(record), "dagster_run": as_dagster_run(record.dagster_run)})


def as_dagster_event(event: types.DagsterEvent) -> dg.DagsterEvent:
    """For an event of a run or a step."""
    given, data = event.event_specific_data, None
    match event.event_type:
        case types.DagsterEventType.STEP_FAILURE:
            data = StepFailureData(_as_error(given.error), None)
        case types.DagsterEventType.STEP_SUCCESS:
            data = StepSuccessData(0.0)  # type: ignore[assignment]
        case types.DagsterEventType.RUN_FAILURE:
            first = as_dagster_event(step) if (step := given.first_step_failure_event) else None
            data = JobFailureData(None, first_step_failure_event=first)  # type: ignore[assignment]
    return dg.DagsterEvent(
        event.event_type.value,
        event.job_name,
        event_specific_data=data,
        message=event.message,
        step_key=event.step_key,
    )


def _as_error(error: types.ErrorInfo | None) -> SerializableErrorInfo | None:
    if error is None:
        return None
    return SerializableErrorInfo(error.message, list(error.stack), error.cls_name, _as_error(error.cause))


def as_event_record(record: types.EventLogRecord) -> dg.EventLogRecord:
    event = as_dagster_event(record.event_log_entry.dagster_event)
    return dg.EventLogRecord(record.storage_id, entry(event, record.run_id, record.timestamp))


@refusing_the_rest
class HostedRuns(RunStorage):
    def __init__(self, host: Host) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.host = host
        self.nested: dict[str, dg.DagsterRun] = {}
        """The runs that the step or tick makes itself, as with `materialize`."""

    def add_run(self, dagster_run: dg.DagsterRun) -> dg.DagsterRun:
        if dagster_run.remote_job_origin:
            refuse("the launch of a run")
        self.nested[dagster_run.run_id] = dagster_run
        return dagster_run

    def handle_run_event(self, run_id: str, event: dg.DagsterEvent, update_timestamp: Any = None) -> None:
        if run_id not in self.nested:
            refuse("a change to the status of a run")
        if status := EVENT_TYPE_TO_PIPELINE_RUN_STATUS.get(event.event_type):
            self.nested[run_id] = self.nested[run_id].with_status(status)

    def has_job_snapshot(self, job_snapshot_id: str) -> bool:
        """Dagster asks before it stores one for a nested run, and nothing would read it."""
        return True

    def has_execution_plan_snapshot(self, execution_plan_snapshot_id: str) -> bool:
        return True

    def get_run_records(
        self,
        filters: dg.RunsFilter | None = None,
        limit: int | None = None,
        order_by: str | None = None,
        ascending: bool = False,
        cursor: str | None = None,
        bucket_by: Any = None,
    ) -> Sequence[dg.RunRecord]:
        if bucket_by or (filters and filters.snapshot_id):
            refuse("runs by bucket or by snapshot")
        if filters and filters.run_ids and self.nested.keys() >= set(filters.run_ids):
            now = datetime.now(UTC)
            return [dg.RunRecord(0, self.nested[each], now, now) for each in filters.run_ids]
        wanted: Any = filters or dg.RunsFilter()
        return list(map(_as_run_record, self.host.ask(find_runs, wanted, limit, order_by, ascending, cursor)))

    def get_runs(
        self,
        filters: dg.RunsFilter | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        bucket_by: Any = None,
        ascending: bool = False,
    ) -> Sequence[dg.DagsterRun]:
        records = self.get_run_records(filters, limit, None, ascending, cursor, bucket_by)
        return [record.dagster_run for record in records]

    def get_run_ids(
        self, filters: dg.RunsFilter | None = None, cursor: str | None = None, limit: int | None = None
    ) -> Sequence[str]:
        return [run.run_id for run in self.get_runs(filters, cursor, limit)]

    def get_runs_count(self, filters: dg.RunsFilter | None = None) -> int:
        return len(self.get_run_records(filters))

    def has_run(self, run_id: str) -> bool:
        return bool(self.get_run_records(dg.RunsFilter(run_ids=[run_id])))

    def add_run_tags(self, run_id: str, new_tags: Mapping[str, str]) -> None:
        if run := self.nested.get(run_id):
            self.nested[run_id] = run.with_tags({**run.tags, **new_tags})
        else:
            self.host.add_run_tags(run_id, dict(new_tags))
