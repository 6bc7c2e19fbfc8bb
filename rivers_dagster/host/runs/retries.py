"""Dagster's automatic retries of failed runs."""

from dataclasses import replace

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import failures, stages
from rivers_dagster.host.runs.run_requests import StoredRunRequest, request_id

_NUMBER, _PARENT, _ROOT = "dagster/retry_number", "dagster/parent_run_id", "dagster/root_run_id"


def will_retry(host: Host, record: rs.RunRecord) -> bool:
    tags, settings = host.run(record.run_id).tags, host.settings
    made = int(number) if (number := tags.get(_NUMBER, "")).isdecimal() else 0
    if record.status != "Failure" or made >= settings.retries(tags):
        return False
    if record.action not in (None, stages.ACTION_NAME) or not host.is_daemon_run(record):
        return False
    return settings.retries_step_failures(tags) or failures.run_error(host, record) is not None


def retry_request(host: Host, record: rs.RunRecord) -> StoredRunRequest:
    """For the assets that did not succeed, unless the run's `dagster/retry_strategy` is `ALL_STEPS`."""
    run, asked = host.run(record.run_id), host.request_of(record) or StoredRunRequest(record.job_name)
    done: set[str | None] = set()
    if run.tags.get("dagster/retry_strategy") != "ALL_STEPS":
        parts = failures.parts_of(host, record)
        events = [event for run_id in parts for event in host.storage.get_events_for_run(run_id)]
        done = {event.asset_key for event in events if event.event_type == "StepSuccess"}
        done -= {event.asset_key for event in events if event.event_type == "StepFailure"}
        for failure in failures.step_failures(host, record):
            done -= {*failure.assets, *failure.blocked}
    assets = [key for key in run.assets if key not in done] or list(run.assets)
    is_partitioned = any(getattr(host.catalog.nodes.get(key), "partitions", None) for key in assets)
    made = run.tags.get(_NUMBER, "")
    tags = {
        name: value for name, value in run.tags.items() if name not in ("dagster/backfill", "rivers/priority")
    }
    tags |= {_PARENT: run.id, _ROOT: run.tags.get(_ROOT, run.id)}
    return replace(
        asked,
        assets=assets,
        partition_key=record.partition_key.to_json() if record.partition_key and is_partitioned else None,
        tags=tags | {_NUMBER: str(int(made) + 1 if made.isdecimal() else 1)},
        launch_document=asked.launch_document if request_id(record) else record.config,
    )
