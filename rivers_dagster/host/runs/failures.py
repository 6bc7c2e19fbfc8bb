"""Why a run failed, as Dagster tells it."""

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import stages
from rivers_dagster.host.runs.jobs import ASSET_JOB
from rivers_dagster.host.runs.launcher import LAUNCH_ERROR_TAG
from rivers_dagster.host.steps import part_runs, records
from rivers_dagster.host.steps.errors import UPSTREAM_FAILED
from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import PARENT_TAG, runs_since


def save_run_error(host: Host, run_id: str, message: str) -> None:
    key_values.write(host.storage, f"run-error/{run_id}", message)


def run_error(host: Host, record: rs.RunRecord) -> str | None:
    """What ended the run, if that was not the failure of a step."""
    if error := key_values.read(host.storage, f"run-error/{record.run_id}"):
        return str(error)
    events = host.storage.get_events_for_run(record.run_id)
    refusals = (dict(each.metadata).get("error") for each in events if each.event_type == "RunLaunchFailed")
    refusal = next(refusals, dict(record.tags).get(LAUNCH_ERROR_TAG))
    return refusal and f"The run could not be launched: {refusal}"


def parts_of(host: Host, record: rs.RunRecord) -> list[str]:
    """The ids of the rivers runs that executed the run's steps, or recorded their outputs."""
    if record.action != stages.ACTION_NAME:
        return [record.run_id, *part_runs.recorded_for(host, record.run_id)]
    later = runs_since(host.storage, record.start_time)
    return [run.run_id for run in later if dict(run.tags).get(PARENT_TAG) == record.run_id]


def step_failures(host: Host, record: rs.RunRecord) -> list[StepFailure]:
    """A step that was only cut short, or held back by another, has not failed."""
    parts = parts_of(host, record)
    if recorded := [failure for run_id in parts for failure in records.step_failures(host, run_id)]:
        return recorded
    if record.status != "Failure" or run_error(host, record):
        return []
    # rivers can fail a step without calling it, as when it cannot load an input.
    events = (
        event for run_id in parts or [record.run_id] for event in host.storage.get_events_for_run(run_id)
    )
    errors = {
        event.asset_key: dict(event.metadata).get("error", "")
        for event in events
        if event.event_type == "StepFailure" and event.asset_key
    }
    return [
        StepFailure(step_key(host, key), (key,), "", error)
        for key, error in errors.items()
        if not error.endswith(UPSTREAM_FAILED)
    ]


def step_key(host: Host, key: str) -> str:
    return str(getattr(host.catalog.nodes.get(key), "op_name", None) or key.replace("/", "__"))


def failure_message(host: Host, record: rs.RunRecord) -> str:
    if error := run_error(host, record):
        return error
    steps = list(dict.fromkeys(failure.step_key for failure in step_failures(host, record)))
    job = host.run(record.run_id).job_name or ASSET_JOB
    return f'Execution of run for "{job}" failed. Steps failed: {steps}.'
