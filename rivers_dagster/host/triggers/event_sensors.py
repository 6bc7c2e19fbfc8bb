"""Sensors that watch an asset, or the runs of some jobs. Unlike rivers' own, they can request runs."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host, Run
from rivers_dagster.host.runs import stages
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.storage.history import materialization_event
from rivers_dagster.host.storage.run_records import PARENT_TAG, STATUSES, is_whole_run, runs_since
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.ticks import Tick, TickContext, WatchedAssets, WatchedRuns, call, merge

_ENDED = ("SUCCESS", "FAILURE", "CANCELED")
# A run is stamped a moment before it is stored, so each tick looks this far behind the last.
_OVERLAP_NS = 60 * 10**9


def asset_tick(asset: object) -> Callable[[Callable[..., Any]], Tick]:
    """Dagster's `@asset_sensor`: the function gets the latest materialization since its last call."""

    def decorate(function: Callable[..., Any]) -> Tick:
        def evaluate(context: TickContext) -> SensorResult:
            host = context.instance
            (key,) = Selection.assets(asset).resolve(host.catalog)
            event = host.storage.get_latest_materialization(key)
            if event is None or event.timestamp <= int(context.cursor or 0):
                return SensorResult(skip_reason=f"No new materialization of {key}")
            seen = materialization_event(event, host.catalog.nodes[key].partitions)
            return replace(call(function, context, seen), cursor=str(event.timestamp))

        return Tick(function, evaluate=evaluate, watches=WatchedAssets(Selection.assets(asset)))

    return decorate


def run_status_tick(
    status: str, monitored_jobs: Iterable[Any] | None = None
) -> Callable[[Callable[..., Any]], Tick]:
    """Dagster's `@run_status_sensor`. `monitored_jobs` are jobs or their names."""
    jobs = [getattr(job, "name", job) for job in monitored_jobs or ()]

    def decorate(function: Callable[..., Any]) -> Tick:
        def react(context: TickContext, run: Run, record: rs.RunRecord) -> SensorResult:
            message = failure_message(context.instance, record) if status == "FAILURE" else ""
            event = SimpleNamespace(message=message, job_name=run.job_name)
            view = SimpleNamespace(
                run_id=run.id, job_name=run.job_name, tags=run.tags, run_config=run.run_config
            )
            context.details = {"dagster_run": view, "dagster_event": event, "failure_event": event}
            return call(function, context)

        evaluate = partial(watch_runs, status=status, jobs=jobs, react=react)
        return Tick(function, evaluate=evaluate, watches=WatchedRuns(status, jobs))

    return decorate


def watch_runs(
    context: TickContext,
    status: str,
    jobs: Collection[str],
    react: Callable[[TickContext, Run, rs.RunRecord], SensorResult],
) -> SensorResult:
    """Call `react` once for each run of `jobs`, or of any if there are none, that has reached `status`.

    The first tick only starts the watch.
    """
    if status not in STATUSES.values():
        raise RiversDagsterError(f"A rivers run is never {status}, so nothing can watch for that.")
    watch = _Watch(**json.loads(context.cursor)) if context.cursor else _Watch(time.time_ns(), [], [])
    host, results = context.instance, []
    for record in watch.advance(host.storage, status, first=not context.cursor):
        run = host.run(record.run_id)
        if not jobs or run.job_name in jobs:
            try:
                results.append(react(context, run, record))
            except Exception:
                # Dagster moves on too: one run that the function cannot handle must not hide the later ones.
                context.log.exception("%s failed on the run %s", context.name, run.id)
    return replace(merge(results), cursor=json.dumps(vars(watch)))


@dataclass
class _Watch:
    since: int
    seen: list[str]
    """The runs created after `since` that earlier ticks found."""
    waiting: list[str]
    """The runs that may yet reach the status."""

    def advance(self, storage: rs.Storage, status: str, first: bool) -> Iterator[rs.RunRecord]:
        now, known = time.time_ns(), {*self.seen, *self.waiting}
        recent = runs_since(storage, self.since)
        records = [*filter(None, map(storage.get_run, self.waiting))]
        records += [record for record in recent if record.run_id not in known]
        if first:
            under_way = (name for name, theirs in STATUSES.items() if theirs not in _ENDED)
            records = [run for name in under_way for run in storage.get_runs(10_000, name)]
            records = [record for record in records if not _has_reached(record, status)]
        self.since = max(self.since, now - _OVERLAP_NS)
        self.seen = [record.run_id for record in recent if record.start_time > self.since]
        self.waiting = []
        for record in filter(is_whole_run, records):
            if _has_reached(record, status):
                yield record
            elif STATUSES[record.status] not in _ENDED:
                self.waiting.append(record.run_id)


def _has_reached(record: rs.RunRecord, status: str) -> bool:
    order, now = list(STATUSES.values()), STATUSES[record.status]
    return now == status if status in _ENDED else order.index(now) >= order.index(status)


def step_failures(host: Host, run_id: str) -> dict[str, str]:
    """If the run only launched others, theirs."""
    record = host.storage.get_run(run_id)
    later = (
        runs_since(host.storage, record.start_time) if record and record.action == stages.ACTION_NAME else ()
    )
    runs = [run.run_id for run in later if dict(run.tags).get(PARENT_TAG) == run_id] or [run_id]
    events = (event for run in runs for event in host.storage.get_events_for_run(run))
    failed = (event for event in events if event.event_type == "StepFailure")
    errors = ((event.asset_key, dict(event.metadata).get("error")) for event in failed)
    return {key: error for key, error in errors if key and error}


def failure_message(host: Host, record: rs.RunRecord) -> str:
    name = host.run(record.run_id).job_name or record.run_id
    return f'Execution of run for "{name}" failed. Steps failed: {list(step_failures(host, record.run_id))}.'
