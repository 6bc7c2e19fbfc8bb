"""The events of runs and their steps, as Dagster's event log has them."""

from collections.abc import Collection, Iterator
from math import inf

import rivers as rs

from rivers_dagster.host.history.bounds import Bounds
from rivers_dagster.host.history.runs import runs_active_after
from rivers_dagster.host.history.types import (
    DagsterEvent,
    DagsterEventType,
    ErrorInfo,
    EventData,
    EventLogEntry,
    EventLogRecord,
)
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import failures
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.steps.records import StepFailure

Type = DagsterEventType

STATUS_EVENTS = {
    "QUEUED": Type.RUN_ENQUEUED,
    "STARTING": Type.RUN_STARTING,
    "STARTED": Type.RUN_START,
    "SUCCESS": Type.RUN_SUCCESS,
    "FAILURE": Type.RUN_FAILURE,
    "CANCELED": Type.RUN_CANCELED,
}
_ENDS = {Type.RUN_SUCCESS: "Success", Type.RUN_FAILURE: "Failure", Type.RUN_CANCELED: "Canceled"}
_MESSAGES = {
    Type.RUN_START: 'Started execution of run for "{}".',
    Type.RUN_SUCCESS: 'Finished execution of run for "{}".',
    Type.RUN_CANCELED: 'Execution of run for "{}" canceled.',
    Type.STEP_START: 'Started execution of step "{}".',
    Type.STEP_SUCCESS: 'Finished execution of step "{}".',
    Type.STEP_FAILURE: 'Execution of step "{}" failed.',
}


def status_event(host: Host, record: rs.RunRecord, kind: DagsterEventType) -> DagsterEvent:
    job = host.run(record.run_id).job_name or ASSET_JOB
    if kind is not Type.RUN_FAILURE:
        return DagsterEvent(kind, job, None, _MESSAGES.get(kind, "").format(job) or None)
    data = EventData(first_step_failure_event=next(iter(step_failure_events(host, record)), None))
    return DagsterEvent(kind, job, None, failures.failure_message(host, record), data)


def step_failure_events(host: Host, record: rs.RunRecord) -> list[DagsterEvent]:
    job = host.run(record.run_id).job_name or ASSET_JOB
    return [_step_failure(job, failure) for failure in failures.step_failures(host, record)]


def _step_failure(job: str, failure: StepFailure) -> DagsterEvent:
    """Dagster wraps an error of the user's in one of its own, but not one of its own making."""
    step = failure.step_key
    error = ErrorInfo(
        f"{failure}\n", failure.traceback.splitlines(keepends=True), failure.error_class or None
    )
    if not failure.error_class.startswith("Dagster") and failure.error_class not in (
        "",
        "Failure",
        "WorkerDied",
    ):
        wrapper = "DagsterExecutionStepExecutionError"
        said = f'dagster._core.errors.{wrapper}: Error occurred while executing op "{step}":\n'
        error = ErrorInfo(said, [], wrapper, error)
    message = _MESSAGES[Type.STEP_FAILURE].format(step)
    return DagsterEvent(Type.STEP_FAILURE, job, step, message, EventData(error=error))


def events_of_run(
    host: Host, record: rs.RunRecord, kinds: Collection[DagsterEventType]
) -> list[EventLogRecord]:
    """Oldest first. Asset events are not among them."""
    found = [
        EventLogRecord(at, EventLogEntry(record.run_id, at / 1e9, event))
        for at, event in _timed_events(host, record, kinds)
    ]
    return sorted(found, key=lambda each: each.storage_id)


def _timed_events(
    host: Host, record: rs.RunRecord, kinds: Collection[DagsterEventType]
) -> Iterator[tuple[int, DagsterEvent]]:
    for kind, status in _ENDS.items():
        if kind in kinds and record.status == status:
            yield record.end_time or record.start_time, status_event(host, record, kind)
    if _ENDS.keys() >= set(kinds):
        return
    run_ids = dict.fromkeys([record.run_id, *failures.parts_of(host, record)])
    events = [event for run_id in run_ids for event in host.storage.get_events_for_run(run_id)]
    first = {event.event_type: event.timestamp for event in reversed(events)}
    starts = {Type.RUN_ENQUEUED: first.get("RunQueued"), Type.RUN_STARTING: first.get("RunDequeued")}
    starts[Type.RUN_START] = first["StepStart"] - 1 if "StepStart" in first else None
    yield from ((at, status_event(host, record, kind)) for kind, at in starts.items() if at and kind in kinds)
    yield from _step_events(host, record, events, kinds)


def _step_events(
    host: Host, record: rs.RunRecord, events: list[rs.StoredEvent], kinds: Collection[DagsterEventType]
) -> Iterator[tuple[int, DagsterEvent]]:
    """rivers has these events for each asset, and Dagster for each step."""
    job = host.run(record.run_id).job_name or ASSET_JOB
    steps = (
        event
        for event in events
        if event.asset_key in host.catalog.nodes and event.event_type.startswith("Step")
    )
    times = {
        (event.event_type, failures.step_key(host, event.asset_key or "")): event.timestamp for event in steps
    }
    failed = failures.step_failures(host, record)
    for number, failure in enumerate(failed if Type.STEP_FAILURE in kinds else ()):
        own = (times.get(("StepFailure", failures.step_key(host, key))) for key in failure.assets)
        if at := next(filter(None, own), record.end_time):
            yield at - len(failed) + number, _step_failure(job, failure)
    names = {"StepStart": Type.STEP_START, "StepSuccess": Type.STEP_SUCCESS}
    for number, ((name, step), at) in enumerate(sorted(times.items())):
        if (
            name in names
            and names[name] in kinds
            and (name == "StepStart" or ("StepFailure", step) not in times)
        ):
            # The steps of one level may start at the same instant.
            yield at + number, DagsterEvent(names[name], job, step, _MESSAGES[names[name]].format(step))


def find_events(
    host: Host,
    kind: DagsterEventType,
    bounds: Bounds,
    limit: int | None,
    ascending: bool,
    job_names: Collection[str] | None = None,
) -> list[EventLogRecord]:
    """Runs are visited in the order in which their events could come, until no later one can count."""
    sign = 1 if ascending else -1

    def earliest(run: rs.RunRecord) -> float:
        end = run.end_time or (run.start_time if kind in _ENDS else inf)
        return sign * (run.start_time if ascending and kind not in _ENDS else end)

    found: list[EventLogRecord] = []
    hosts = host.every_location()
    runs = ((each, run) for each in hosts for run in runs_active_after(each, bounds.oldest, _ENDS.get(kind)))
    for owner, run in sorted(runs, key=lambda pair: earliest(pair[1])):
        if (
            limit is not None
            and len(found) >= limit
            and (not found or sign * found[-1].storage_id < earliest(run))
        ):
            break
        if run.start_time < min(bounds.before, bounds.before_time * 1e9):
            events = (
                each
                for each in events_of_run(owner, run, [kind])
                if bounds.accepts(each.storage_id, each.timestamp)
            )
            found += (each for each in events if not job_names or each.event_log_entry.job_name in job_names)
            found = sorted(found, key=lambda each: sign * each.storage_id)[:limit]
    return found
