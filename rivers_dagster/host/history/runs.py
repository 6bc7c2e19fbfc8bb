"""Runs, as Dagster's instance finds and describes them."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from heapq import merge
from itertools import chain, dropwhile, islice, takewhile
from math import inf

import rivers as rs

from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.history.types import DagsterRun, DagsterRunStatus, RunRecord, RunsFilter, RunStats
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import failures
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.runs.retries import will_retry
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import (
    CARRIED_TAG,
    STATUSES,
    is_whole_run,
    newest_runs,
    unfinished_runs,
)


def dagster_run(host: Host, record: rs.RunRecord) -> DagsterRun:
    run = host.run(record.run_id)
    tags = dict(run.tags)
    if record.status == "Failure" and host.settings.retries(tags):
        tags["dagster/will_retry"] = str(will_retry(host, record)).lower()
    status, assets = DagsterRunStatus[STATUSES[record.status]], frozenset(map(AssetKey, run.assets))
    return DagsterRun(record.run_id, run.job_name or ASSET_JOB, status, tags, run.run_config, assets)


def _record(host: Host, record: rs.RunRecord) -> RunRecord:
    start, end = record.start_time / 1e9, record.end_time and record.end_time / 1e9
    created, updated = (datetime.fromtimestamp(each, UTC) for each in (start, end or start))
    started = None if record.status in ("Queued", "NotStarted") else start
    return RunRecord(record.start_time, dagster_run(host, record), created, updated, started, end)


def _waiting(host: Host, request: StoredRunRequest) -> RunRecord:
    """A request that waits for its turn is a queued run to Dagster."""
    run = DagsterRun(
        request.id,
        request.job_name or ASSET_JOB,
        DagsterRunStatus.QUEUED,
        host.request_tags(request),
        request.run_config or {},
        frozenset(map(AssetKey, host.requested_assets(request))),
    )
    return RunRecord(time.time_ns(), run, now := datetime.now(UTC), now)


def is_dagster_run(record: rs.RunRecord) -> bool:
    return is_whole_run(record) and CARRIED_TAG not in dict(record.tags)


def save_checkpoint(host: Host) -> None:
    """rivers lists runs only by their start. This bounds the start of every run that ends from now on."""
    now = time.time_ns()
    oldest = min((run.start_time for run in unfinished_runs(host.storage)), default=now)
    key_values.write(host.storage, _checkpoint(host, now), min(oldest, now - 60 * 10**9))


def _checkpoint(host: Host, nanoseconds: float) -> str:
    return f"oldest-unfinished/{host.location}/{int(nanoseconds // (3600 * 10**9))}"


def runs_active_after(host: Host, after: float, status: str | None = None) -> Iterator[rs.RunRecord]:
    """Newest first, the runs that had not ended at that time, in nanoseconds."""
    oldest = key_values.read(host.storage, _checkpoint(host, after - 3600 * 10**9), 0)
    runs = takewhile(lambda run: run.start_time >= oldest, newest_runs(host.storage, status))
    return (run for run in runs if (run.end_time or inf) > after and is_dagster_run(run))


def _candidates(host: Host, wanted: RunsFilter) -> Iterable[rs.RunRecord]:
    """Newest first, by all that the rivers record itself can tell."""
    created_after, updated_after = (
        _nanoseconds(each, 0) for each in (wanted.created_after, wanted.updated_after)
    )
    created_before, updated_before = (
        _nanoseconds(each, inf) for each in (wanted.created_before, wanted.updated_before)
    )
    names = {status.name for status in wanted.statuses or ()}
    statuses = [status for status, name in STATUSES.items() if name in names]

    def listed(status: str | None) -> Iterator[rs.RunRecord]:
        since = max(created_after, updated_after)
        runs = runs_active_after(host, since, status) if updated_after else newest_runs(host.storage, status)
        return filter(is_dagster_run, takewhile(lambda run: run.start_time > created_after, runs))

    runs: Iterable[rs.RunRecord]
    if wanted.run_ids:
        runs = sorted(
            filter(None, map(host.storage.get_run, wanted.run_ids)), key=lambda run: -run.start_time
        )
    elif len(statuses) > 1:
        found = {run.run_id: run for status in statuses for run in listed(status)}
        runs = sorted(found.values(), key=lambda run: -run.start_time)
    else:
        runs = listed(next(iter(statuses), None)) if statuses or not names else ()
    return (
        run
        for run in runs
        if created_after < run.start_time < created_before
        and updated_after < (run.end_time or run.start_time) < updated_before
        and (wanted.job_name is None or run.job_name in (wanted.job_name, None))
    )


def _nanoseconds(moment: datetime | None, default: float) -> float:
    """Dagster stores times in UTC, and so reads one that has no zone."""
    return default if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e9


def _accepts(wanted: RunsFilter, run: DagsterRun) -> bool:
    tags = (wanted.tags or {}).items()
    return (
        wanted.job_name in (None, run.job_name)
        and (not wanted.statuses or run.status.name in {status.name for status in wanted.statuses})
        and (not wanted.run_ids or run.run_id in wanted.run_ids)
        and all(run.tags.get(name) in ([value] if isinstance(value, str) else value) for name, value in tags)
    )


def find_runs(
    host: Host,
    wanted: RunsFilter,
    limit: int | None = None,
    order_by: str | None = None,
    ascending: bool = False,
    cursor: str | None = None,
) -> list[RunRecord]:
    """`wanted` may be Dagster's own filter."""
    is_past = wanted.created_before or wanted.updated_before
    waiting = [] if is_past else [_waiting(host, each) for each in reversed(host.waiting_requests())]
    # Any location finds a run by its id.
    hosts = [host] if wanted.run_ids else host.every_location()
    stored = (map(partial(_record, each), _candidates(each, wanted)) for each in hosts)
    found = chain(waiting, merge(*stored, key=lambda each: -each.storage_id))
    records: Iterable[RunRecord] = found
    if order_by or ascending:
        column = order_by if order_by and order_by != "id" else "storage_id"
        records = sorted(found, key=lambda each: getattr(each, column) or 0, reverse=not ascending)
    if cursor and (last := host.storage.get_run(cursor)):
        sign = -1 if ascending else 1
        records = (each for each in records if sign * each.storage_id < sign * last.start_time)
    elif cursor:
        records = islice(dropwhile(lambda each: each.dagster_run.run_id != cursor, records), 1, None)
    return list(islice((record for record in records if _accepts(wanted, record.dagster_run)), limit))


def run_stats(host: Host, run_id: str) -> RunStats:
    if (record := host.storage.get_run(run_id)) is None:
        return RunStats(run_id)
    events = [
        each for part in failures.parts_of(host, record) for each in host.storage.get_events_for_run(part)
    ]
    times = {event.event_type: event.timestamp / 1e9 for event in host.storage.get_events_for_run(run_id)}
    succeeded = {each.asset_key or "" for each in events if each.event_type == "StepSuccess"}
    failed = {each.step_key for each in failures.step_failures(host, record)}
    return RunStats(
        run_id,
        len({failures.step_key(host, key) for key in succeeded} - failed),
        len(failed),
        sum(each.event_type == "Materialization" for each in events),
        times.get("RunQueued"),
        times.get("RunDequeued"),
        None if record.status == "Queued" else times.get("RunDequeued", record.start_time / 1e9),
        record.end_time and record.end_time / 1e9,
    )
