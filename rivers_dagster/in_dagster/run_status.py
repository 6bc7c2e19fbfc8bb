"""rivers' run-status sensors, told of Dagster's runs."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.engines.rivers.run_status import run_status_context, stored_key
from rivers_dagster.in_dagster.batches import bundle, keys_of_run
from rivers_dagster.in_dagster.evaluating import Evaluator
from rivers_dagster.in_dagster.jobs import executed
from rivers_dagster.in_dagster.layout import Layout

_STATUSES = {
    "Success": dg.DagsterRunStatus.SUCCESS,
    "Failure": dg.DagsterRunStatus.FAILURE,
    "Canceled": dg.DagsterRunStatus.CANCELED,
}


def run_status_sensor(
    layout: Layout, evaluator: Evaluator, sensor: rs.Sensor, options: Mapping[str, Any]
) -> dg.SensorDefinition:
    status = next(name for name in _STATUSES if getattr(rs.RunStatus, name) == sensor.monitored_status)
    watched = sensor.monitored_jobs

    def react(context: dg.RunStatusSensorContext) -> None:
        run = _Run(layout, context)
        if run.nodes and (watched is None or run.job_name in watched):
            evaluator.call(
                sensor, context, lambda config: run_status_context(sensor.name, config, run.event(status))
            )

    return dg.RunStatusSensorDefinition(run_status=_STATUSES[status], run_status_sensor_fn=react, **options)


class _Run:
    def __init__(self, layout: Layout, context: dg.RunStatusSensorContext) -> None:
        self.layout = layout
        self.context = context
        self.run = context.dagster_run
        own = layout.jobs.get(self.run.job_name)
        job = own or layout.action_jobs.get(self.run.job_name)
        self.job_name = own.name if own else None
        self.action = job.action if job else None
        selection = self.run.asset_selection
        if selection:
            self.nodes = [name for name, key in layout.keys.items() if key in selection]
        elif job:
            self.nodes = executed(layout, job)
        else:
            # A run of some other job of the code location is none of this repository's business.
            self.nodes = list(layout.keys) if self.run.job_name.startswith("__") else []

    def event(self, status: str) -> dict[str, Any]:
        run, instance = self.run, self.context.instance
        record = instance.get_run_record_by_id(run.run_id)
        started, ended = (record.start_time, record.end_time) if record else (None, None)
        scheme = next(iter(self.layout.schemes_of(self.nodes)), None)
        key = stored_key(bundle(keys_of_run(run.tags, scheme, instance))) if scheme else None
        failures = list(self.failures(key)) if status == "Failure" else []
        return {
            "run": {
                "run_id": run.run_id,
                "job_name": self.job_name,
                "status": status,
                "start_time": int((started or ended or 0) * 1e9),
                "end_time": int(ended * 1e9) if ended else None,
                "tags": list(run.tags.items()),
                "node_names": self.nodes,
                "priority": int(run.tags.get("dagster/priority", 0)),
                "partition_key": key,
                "launched_by": self.origin(),
                "action": self.action,
            },
            "step_failures": failures,
            "launch_error": self.context.dagster_event.message
            if status == "Failure" and not failures
            else None,
        }

    def failures(self, key: object) -> Iterator[dict[str, object]]:
        instance, launchpad = self.context.instance, self.layout.launchpad
        verb = None if self.action == "observe" else self.action
        records = instance.get_records_for_run(
            self.run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE
        ).records
        for record in records:
            data: Any = record.event_log_entry.get_dagster_event().event_specific_data
            error = data.error.cause or data.error if data.error else None
            for name in self.nodes:
                if launchpad.op_name(name, verb) == record.event_log_entry.step_key:
                    yield {
                        "asset_name": name,
                        "partition_key": key,
                        "error": error.message.strip() if error else "",
                    }

    def origin(self) -> dict[str, str]:
        tags = self.run.tags
        if "dagster/auto_materialize" in tags or "dagster/from_automation_condition" in tags:
            return {"kind": "condition"}
        if "dagster/backfill" in tags:
            return {"kind": "backfill", "backfill_id": tags["dagster/backfill"]}
        launcher = tags.get("dagster/schedule_name") or tags.get("dagster/sensor_name")
        for (kind, name), mapped in self.layout.trigger_names.items():
            if mapped == launcher:
                return {"kind": kind, "name": name}
        return {"kind": "manual"}
