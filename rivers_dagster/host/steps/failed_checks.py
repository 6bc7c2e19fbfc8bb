"""Showing a failure in a run whose steps have all produced their assets, as when a check has failed.

rivers marks only the outputs that are missing as failed. But another process can add a step to a run, as
its Kubernetes pods do. So a worker runs one that raises the error, and exits before rivers ends the run.
"""

import os
import time
from collections.abc import Mapping
from multiprocessing.connection import Connection

import rivers as rs

from rivers_dagster.host.steps.records import StepFailure
from rivers_dagster.host.steps.tracebacks import named_error, with_frames

ENDPOINT = "RIVERS_SURREAL_ENDPOINT"
"""`rivers dev` and `rivers serve` set it. Without them there is no UI, and no way into the storage."""
_PATIENCE_SECONDS = 10


def add_failed_step(
    connection: "Connection[object, object]",
    environment: Mapping[str, str],
    run_id: str,
    failure: StepFailure,
) -> None:
    """Ends the worker that it is called in."""
    os.environ.update(environment, RIVERS_RUN_ID=run_id)  # which keeps the step out of the catalog
    storage, name = rs.Storage.connect(environment[ENDPOINT]), failure.step_key

    def fail() -> None:
        raise with_frames(named_error(failure.error_class or "Failed", failure.message), failure.traceback)

    def is_stored() -> bool:
        events = storage.get_events_for_asset(name, 16)
        has_failed = any(event.run_id == run_id and event.event_type == "StepFailure" for event in events)
        return has_failed and any(row.step_key == name for row in storage.get_run_logs(run_id))

    def leave(context: rs.HookContext) -> None:  # type: ignore[type-arg]
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline and not is_stored():
            time.sleep(0.02)
        os._exit(0)

    step = rs.Asset(name=name, hooks=[rs.Hook.failure(leave)])(fail)
    repository = rs.CodeRepository([step], default_executor=rs.Executor.in_process())
    repository.resolve(storage)
    repository.materialize(run_id_override=run_id, raise_on_error=False)
    os._exit(1)
