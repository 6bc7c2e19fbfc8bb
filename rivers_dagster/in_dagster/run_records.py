"""Converting a Dagster run to a rivers `RunRecord` or run-status event."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.private_api import step_errors
from rivers_dagster.engines.rivers.run_status import run_status_context, stored_key
from rivers_dagster.in_dagster.batches import bundle, keys_of_run
from rivers_dagster.in_dagster.layout import Layout

STATUSES = {
    "Queued": dg.DagsterRunStatus.QUEUED,
    "NotStarted": dg.DagsterRunStatus.NOT_STARTED,
    "Success": dg.DagsterRunStatus.SUCCESS,
    "Failure": dg.DagsterRunStatus.FAILURE,
    "Canceled": dg.DagsterRunStatus.CANCELED,
}


class Run:
    def __init__(self, layout: Layout, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
        self._layout = layout
        self._instance = instance
        self._run = run
        own = layout.jobs.get(run.job_name)
        job = own or layout.action_jobs.get(run.job_name)
        self._action = job.action if job else None
        self.job_name = own.name if own else None
        if run.asset_selection:
            self.nodes = [name for name, key in layout.keys.items() if key in run.asset_selection]
        elif job:
            self.nodes = layout.executed(job)
        else:
            # A run of some other job of the code location is none of this repository's business.
            self.nodes = list(layout.keys) if run.job_name.startswith("__") else []

    def record(self) -> rs.RunRecord:
        status = next((name for name, each in STATUSES.items() if each is self._run.status), "Started")
        record: rs.RunRecord = run_status_context(
            "", None, {"run": self._fields(status), "step_failures": []}
        ).run
        return record

    def event(self, status: str, message: str | None) -> dict[str, Any]:
        """For a run-status sensor. `message` is Dagster's for the end of the run."""
        fields = self._fields(status)
        failures = list(self._failures(fields["partition_key"])) if status == "Failure" else []
        launch_error = message if status == "Failure" and not failures else None
        return {"run": fields, "step_failures": failures, "launch_error": launch_error}

    def _fields(self, status: str) -> dict[str, Any]:
        run = self._run
        record = self._instance.get_run_record_by_id(run.run_id)
        created, ended = (record.create_timestamp.timestamp(), record.end_time) if record else (0, None)
        scheme = next(iter(self._layout.schemes_of(self.nodes)), None)
        return {
            "run_id": run.run_id,
            "job_name": self.job_name,
            "status": status,
            "start_time": int(created * 1e9),
            "end_time": int(ended * 1e9) if ended else None,
            "tags": list(run.tags.items()),
            "node_names": self.nodes,
            "priority": int(run.tags.get("dagster/priority", 0)),
            "partition_key": scheme and stored_key(bundle(keys_of_run(run.tags, scheme, self._instance))),
            "launched_by": self._origin(),
            "action": self._action,
        }

    def _failures(self, key: object) -> Iterator[dict[str, object]]:
        return ({"asset_name": name, "partition_key": key, "error": error} for name, error in self.errors())

    def errors(self) -> Iterator[tuple[str, str]]:
        """Each asset of a failed step, with the error's message."""
        verb = None if self._action == "observe" else self._action
        for step_key, error in step_errors(self._instance, self._run.run_id):
            for name in self.nodes:
                if self._layout.launchpad.op_name(name, verb) == step_key:
                    yield name, error

    def _origin(self) -> dict[str, str]:
        tags = self._run.tags
        if "dagster/asset_evaluation_id" in tags:
            return {"kind": "condition"}
        if "dagster/backfill" in tags:
            return {"kind": "backfill", "backfill_id": tags["dagster/backfill"]}
        launcher = tags.get("dagster/schedule_name") or tags.get("dagster/sensor_name")
        for (kind, name), mapped in self._layout.trigger_names.items():
            if mapped == launcher:
                return {"kind": kind, "name": name}
        return {"kind": "manual"}
