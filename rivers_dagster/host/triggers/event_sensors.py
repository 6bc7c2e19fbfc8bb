"""Sensors that watch an asset, or the runs of some jobs. Unlike rivers' own, they can request runs."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host import asset_keys
from rivers_dagster.host.history.run_events import STATUS_EVENTS, status_event, step_failure_events
from rivers_dagster.host.history.runs import dagster_run
from rivers_dagster.host.history.types import AssetRecordsFilter, DagsterRunStatus
from rivers_dagster.host.runs.job_references import NamedJob
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.runs.watch import RunWatch
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.ticks import (
    Tick,
    TickContext,
    TickFunction,
    WatchedAssets,
    WatchedRuns,
    call,
    merge,
)


def asset_tick(asset: object) -> Callable[[TickFunction], Tick]:
    """Dagster's `@asset_sensor`: the function gets the latest materialization since its last call."""
    watched = Selection.assets(asset)

    def decorate(function: TickFunction) -> Tick:
        def evaluate(context: TickContext) -> SensorResult:
            key = asset_keys.key(asset)
            seen = int(context.cursor) if context.cursor and context.cursor.isdecimal() else None
            wanted = AssetRecordsFilter(key, after_storage_id=seen)
            for record in context.instance.fetch_materializations(wanted, limit=1).records:
                return replace(call(function, context, record.event_log_entry), cursor=str(record.storage_id))
            return SensorResult(skip_reason=f"No new materialization of {key}")

        return Tick(function, evaluate=evaluate, watches=WatchedAssets(watched))

    return decorate


def run_status_tick(
    status: str | DagsterRunStatus, monitored_jobs: Iterable[NamedJob | str] | None = None
) -> Callable[[TickFunction], Tick]:
    """Dagster's `@run_status_sensor`. `monitored_jobs` are jobs or their names."""
    name = status if isinstance(status, str) else status.name
    jobs = [job if isinstance(job, str) else job.name for job in monitored_jobs or ()]

    def decorate(function: TickFunction) -> Tick:
        def react(context: TickContext, record: rs.RunRecord) -> SensorResult:
            host = context.instance
            run, event = dagster_run(host, record), status_event(host, record, STATUS_EVENTS[name])
            context.details = {
                "dagster_run": run,
                "dagster_event": event,
                "failure_event": event,
                "partition_key": run.tags.get("dagster/partition"),
                "get_step_failure_events": partial(step_failure_events, host, record),
                "for_run_failure": lambda: context,
            }
            return call(function, context)

        evaluate = partial(watch_runs, status=name, jobs=jobs, react=react)
        return Tick(function, evaluate=evaluate, watches=WatchedRuns(name, jobs))

    return decorate


def watch_runs(
    context: TickContext,
    status: str,
    jobs: Collection[str],
    react: Callable[[TickContext, rs.RunRecord], SensorResult],
) -> SensorResult:
    """Call `react` once for each run of `jobs`, or of any if there are none, that has reached `status`.

    The first tick only starts the watch.
    """
    if status not in STATUS_EVENTS:
        raise RiversDagsterError(f"A rivers run is never {status}, so nothing can watch for that.")
    host, results, errors = context.instance, [], []
    if not context.cursor:
        return SensorResult(
            skip_reason="Started to watch.", cursor=RunWatch.start(host.storage, status).cursor
        )
    watch = RunWatch.from_cursor(context.cursor)
    for record in watch.advance(host.storage, status):
        if not jobs or (host.run(record.run_id).job_name or ASSET_JOB) in jobs:
            try:
                results.append(react(context, record))
            except Exception as error:
                # Dagster moves on too: one run that the function cannot handle must not hide the later ones.
                context.log.exception("%s failed on the run %s", context.name, record.run_id)
                errors.append(
                    f"{context.name} failed on the run {record.run_id}. {type(error).__name__}: {error}"
                )
    return replace(merge(results), cursor=watch.cursor, error="\n".join(errors) or None)
