"""Sensors that watch an asset, or the runs of some jobs. Unlike rivers' own, they can request runs."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.host import asset_keys
from rivers_dagster.host.history.run_events import STATUS_EVENTS, status_event, step_failure_events
from rivers_dagster.host.history.runs import dagster_run
from rivers_dagster.host.history.types import AssetRecordsFilter, DagsterRunStatus
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.runs.watch import RunWatch
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.storage.key_values import DEFAULT_LOCATION
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.run_selectors import WatchedRuns
from rivers_dagster.host.triggers.ticks import (
    Tick,
    TickContext,
    TickFunction,
    WatchedAssets,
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
    status: str | DagsterRunStatus,
    monitored_jobs: Iterable[object] | None = None,
    monitor_all_code_locations: bool = False,
) -> Callable[[TickFunction], Tick]:
    """Dagster's `@run_status_sensor`. `monitored_jobs` are jobs, their names, or selectors."""
    name = status if isinstance(status, str) else status.name
    watched = WatchedRuns.of(name, monitored_jobs, monitor_all_code_locations)

    def decorate(function: TickFunction) -> Tick:
        def react(context: TickContext, host: Host, record: rs.RunRecord) -> SensorResult:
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

        def evaluate(context: TickContext) -> SensorResult:
            return watch_runs(context, watched, partial(react, context))

        return Tick(function, evaluate=evaluate, watches=watched)

    return decorate


def watch_runs(
    context: TickContext, watched: WatchedRuns, react: Callable[[Host, rs.RunRecord], SensorResult]
) -> SensorResult:
    """Call `react` once for each watched run that has reached the status, with the run's code location.

    The first tick only starts the watch.
    """
    if (status := watched.status) not in STATUS_EVENTS:
        raise RiversDagsterError(f"A rivers run is never {status}, so nothing can watch for that.")
    own, results, errors = context.instance, [], []
    listed = own.locations.listed(own) if watched.is_everywhere or watched.locations else []
    others = [each.host for each in listed if watched.is_everywhere or each.id in watched.locations]
    unknown = watched.locations - {own.location, *(each.id for each in listed)}
    # A deployment of one location need not give it an id, and then any name stands for it.
    aliases = unknown if own.location == DEFAULT_LOCATION and not listed else set()
    if not context.cursor:
        watch = RunWatch.start(own.storage, status)
        watch.elsewhere = {each.location: RunWatch.start(each.storage, status) for each in others}
        return SensorResult(skip_reason="Started to watch.", cursor=watch.cursor)
    watch = RunWatch.from_cursor(context.cursor)
    since = int((context.last_tick_completion_time or time.time()) * 1e9)
    for host in (own, *others):
        names = {None, own.location, *aliases} if host is own else {host.location}
        local = watch if host is own else watch.elsewhere.setdefault(host.location, RunWatch(since))
        for record in local.advance(host.storage, status):
            if not watched.selects(names, host.run(record.run_id).job_name or ASSET_JOB):
                continue
            try:
                results.append(react(host, record))
            except Exception as error:
                # Dagster moves on too: one run that the function cannot handle must not hide the later ones.
                context.log.exception("%s failed on the run %s", context.name, record.run_id)
                errors.append(
                    f"{context.name} failed on the run {record.run_id}. {type(error).__name__}: {error}"
                )
    if unknown := unknown - aliases:
        results.append(
            SensorResult(skip_reason=f"No code location on this store has the id {some(sorted(unknown))}.")
        )
    return replace(merge(results), cursor=watch.cursor, error="\n".join(errors) or None)
