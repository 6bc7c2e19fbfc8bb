"""Calling the function of a Dagster run-status sensor for a rivers run."""

import inspect
from collections.abc import Mapping
from typing import Any

import dagster as dg
import rivers as rs
from dagster._core.definitions.resource_annotation import get_resource_args
from dagster._core.definitions.sensor_definition import get_context_param_name
from dagster._core.events import EVENT_TYPE_TO_PIPELINE_RUN_STATUS, JobFailureData

from rivers_dagster.engines.dagster.hosted.runs import as_run_record, failure_records
from rivers_dagster.host.instance import Host
from rivers_dagster.host.triggers.event_sensors import failure_message

_EVENT_TYPES = {status: kind for kind, status in EVENT_TYPE_TO_PIPELINE_RUN_STATUS.items()}


class RunWatcher:
    def __init__(self, sensor: dg.RunStatusSensorDefinition) -> None:
        # Dagster 1.12 keeps the sensor's arguments only in the closure of its function.
        self.arguments: Mapping[str, Any] = inspect.getclosurevars(sensor._raw_fn).nonlocals
        self.function = self.arguments["run_status_sensor_fn"]
        self.status: dg.DagsterRunStatus = self.arguments["run_status"]

    @property
    def jobs(self) -> list[str]:
        """Empty if every run counts, as it does for a selector of a whole code location."""
        watched = self.arguments["monitored_jobs"]
        names = [str(getattr(job, "job_name", getattr(job, "name", ""))) for job in watched]
        return names if all(names) and not self.arguments["monitor_all_code_locations"] else []

    def call(self, context: dg.SensorEvaluationContext, host: Host, record: rs.RunRecord) -> list[object]:
        """All that the function returns or yields."""
        run = as_run_record(host, record).dagster_run
        resources = get_resource_args(self.function)
        arguments = {each.name: getattr(context.resources, each.name) for each in resources}
        with dg.RunStatusSensorContext(
            context.sensor_name,
            run,
            self._event(host, record, run.job_name),
            context.instance,
            resource_defs=context.resource_defs,
            logger=context.log,
            partition_key=run.tags.get("dagster/partition"),
            repository_def=context.repository_def,
        ) as given:
            if name := get_context_param_name(self.function):
                arguments[name] = given
            returned = self.function(**arguments)
            return list(returned) if inspect.isgenerator(returned) or type(returned) is list else [returned]

    def _event(self, host: Host, record: rs.RunRecord, job: str) -> dg.DagsterEvent:
        kind = _EVENT_TYPES[self.status].value
        if self.status is not dg.DagsterRunStatus.FAILURE:
            return dg.DagsterEvent(kind, job)
        failures = (each.event_log_entry.dagster_event for each in failure_records(host, record.run_id))
        data = JobFailureData(None, first_step_failure_event=next(failures, None))
        return dg.DagsterEvent(kind, job, event_specific_data=data, message=failure_message(host, record))
