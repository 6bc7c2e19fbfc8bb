"""Calling the function of a Dagster run-status sensor for a rivers run."""

import inspect
from collections.abc import Mapping
from typing import Any

import dagster as dg
import rivers as rs
from dagster._core.definitions.resource_annotation import get_resource_args
from dagster._core.definitions.sensor_definition import get_context_param_name

from rivers_dagster.engines.dagster.hosted.runs import as_dagster_event, as_dagster_run
from rivers_dagster.host.history.run_events import STATUS_EVENTS, status_event
from rivers_dagster.host.history.runs import dagster_run
from rivers_dagster.host.instance import Host
from rivers_dagster.host.triggers.run_selectors import WatchedRuns


class RunWatcher:
    def __init__(self, sensor: dg.RunStatusSensorDefinition) -> None:
        # Dagster 1.12 keeps the sensor's arguments only in the closure of its function.
        self.arguments: Mapping[str, Any] = inspect.getclosurevars(sensor._raw_fn).nonlocals
        self.function = self.arguments["run_status_sensor_fn"]
        self.status: dg.DagsterRunStatus = self.arguments["run_status"]
        self.watched = WatchedRuns.of(
            self.status.name, self.arguments["monitored_jobs"], self.arguments["monitor_all_code_locations"]
        )

    def call(self, context: dg.SensorEvaluationContext, host: Host, record: rs.RunRecord) -> list[object]:
        """All that the function returns or yields."""
        run = as_dagster_run(dagster_run(host, record))
        resources = get_resource_args(self.function)
        arguments = {each.name: getattr(context.resources, each.name) for each in resources}
        with dg.RunStatusSensorContext(
            context.sensor_name,
            run,
            as_dagster_event(status_event(host, record, STATUS_EVENTS[self.status.name])),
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
