"""rivers' runs as Dagster's run storage."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import dropwhile, islice
from typing import Any

import dagster as dg
import rivers as rs
from dagster._core.events import EVENT_TYPE_TO_PIPELINE_RUN_STATUS
from dagster._core.execution.plan.objects import StepFailureData
from dagster._core.storage.runs.base import RunStorage
from dagster_shared.error import SerializableErrorInfo

from rivers_dagster.engines.dagster.hosted.events import entry
from rivers_dagster.engines.dagster.hosted.refusing import refuse, refusing_the_rest
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.jobs import ASSET_JOB as ASSET_JOB
from rivers_dagster.host.storage.run_records import STATUSES, is_whole_run
from rivers_dagster.host.triggers.event_sensors import step_failures


def as_run_record(host: Host, record: rs.RunRecord) -> dg.RunRecord:
    run = host.run(record.run_id)
    dagster_run = dg.DagsterRun(
        job_name=run.job_name or ASSET_JOB,
        run_id=record.run_id,
        run_config=run.run_config,
        asset_selection=frozenset(map(dg.AssetKey.from_user_string, run.assets)),
        status=dg.DagsterRunStatus[STATUSES[record.status]],
        tags=run.tags,
    )
    start, end = record.start_time / 1e9, record.end_time and record.end_time / 1e9
    return dg.RunRecord(
        storage_id=record.start_time,
        dagster_run=dagster_run,
        create_timestamp=datetime.fromtimestamp(start, UTC),
        update_timestamp=datetime.fromtimestamp(end or start, UTC),
        start_time=None if record.status in ("Queued", "NotStarted") else start,
        end_time=end,
    )


def _newest_first(storage: rs.Storage, filters: dg.RunsFilter) -> Iterator[rs.RunRecord]:
    if filters.run_ids or filters.statuses:
        wanted = {status.name for status in filters.statuses or ()}
        statuses = [name for name, theirs in STATUSES.items() if theirs in wanted and not filters.run_ids]
        runs = [run for status in statuses for run in _all(storage, status)]
        runs += filter(None, map(storage.get_run, filters.run_ids or ()))
        return iter(sorted(runs, key=lambda run: -run.start_time))
    return _all(storage, None)


def _all(storage: rs.Storage, status: str | None) -> Iterator[rs.RunRecord]:
    done: set[str] = set()
    limit = 32
    while True:
        runs = storage.get_runs(limit, status)
        yield from (run for run in runs if run.run_id not in done)
        if len(runs) < limit:
            return
        done.update(run.run_id for run in runs)
        limit *= 8


def _accepts(filters: dg.RunsFilter, record: dg.RunRecord) -> bool:
    run, created, updated = record.dagster_run, record.create_timestamp, record.update_timestamp
    bounds = [
        (filters.created_after, created),
        (created, filters.created_before),
        (filters.updated_after, updated),
        (updated, filters.updated_before),
    ]
    return (
        filters.job_name in (None, run.job_name)
        and (not filters.statuses or run.status in filters.statuses)
        and all(
            run.tags.get(k) in ([v] if isinstance(v, str) else v) for k, v in (filters.tags or {}).items()
        )
        and all(low.timestamp() < high.timestamp() for low, high in bounds if low and high)
    )


def find_runs(
    host: Host,
    filters: dg.RunsFilter,
    limit: int | None,
    order_by: str | None,
    ascending: bool,
    cursor: str | None,
) -> list[dg.RunRecord]:
    runs = (run for run in _newest_first(host.storage, filters) if filters.run_ids or is_whole_run(run))
    records: Iterator[dg.RunRecord] = (as_run_record(host, run) for run in runs)
    if order_by or ascending:
        column = order_by if order_by and order_by != "id" else "storage_id"
        ordered = sorted(records, key=lambda each: getattr(each, column) or 0, reverse=not ascending)
        records = iter(ordered)
    if cursor:
        records = islice(dropwhile(lambda each: each.dagster_run.run_id != cursor, records), 1, None)
    return list(islice((record for record in records if _accepts(filters, record)), limit))


def failure_records(host: Host, run_id: str) -> list[dg.EventLogRecord]:
    record = host.storage.get_run(run_id)
    at, job = (record.end_time or 0) if record else 0, host.run(run_id).job_name or ASSET_JOB
    found = []
    for key, message in step_failures(host, run_id).items():
        if not message.endswith("upstream dependency failed"):
            data = StepFailureData(SerializableErrorInfo(message, [], "StepFailed"), None)
            step = dg.AssetKey.from_user_string(key).to_python_identifier()
            event = dg.DagsterEvent(
                "STEP_FAILURE",
                job,
                event_specific_data=data,
                message=f'Execution of step "{step}" failed.',
                step_key=step,
            )
            found.append(dg.EventLogRecord(at, entry(event, run_id, at / 1e9)))
    return found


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
        return self.host.ask(find_runs, filters or dg.RunsFilter(), limit, order_by, ascending, cursor)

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
