"""Ticks of Dagster's own sensors and schedules."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import dagster as dg
import rivers as rs
from dagster._core.definitions.sensor_definition import SensorExecutionData
from dagster._core.execution.resources_init import get_transitive_required_resource_keys

from rivers_dagster.engines.dagster.hosted.check_sensors import job_of_checks
from rivers_dagster.engines.dagster.hosted.instance import HostedInstance, instance_ref
from rivers_dagster.engines.dagster.hosted.run_status import RunWatcher
from rivers_dagster.engines.dagster.hosted.runs import ASSET_JOB
from rivers_dagster.engines.dagster.hosted.values import AssetEvent, as_request, check_metadata
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.instance import Host
from rivers_dagster.host.triggers import requests
from rivers_dagster.host.triggers.event_sensors import watch_runs
from rivers_dagster.host.triggers.ticks import TickContext, merge

Context = TypeVar("Context", dg.SensorEvaluationContext, dg.ScheduleEvaluationContext)


class _TickLogger(logging.Logger):
    def __init__(self, parent: logging.Logger) -> None:
        super().__init__(parent.name)
        self.parent = parent

    def has_captured_logs(self) -> bool:
        return False


class Ticker:
    def __init__(self, repository: dg.RepositoryDefinition) -> None:
        self.repository = repository

    def _resources(
        self, trigger: dg.SensorDefinition | dg.ScheduleDefinition
    ) -> Mapping[str, dg.ResourceDefinition]:
        every = self.repository.get_top_level_resources()
        needed = get_transitive_required_resource_keys(trigger.required_resource_keys, every)
        return {key: every[key] for key in needed}

    def _equip(self, context: Context, tick: TickContext) -> Context:
        context._instance, context._logger = HostedInstance(tick.instance), _TickLogger(tick.log)  # type: ignore[assignment]
        return context

    def schedule(self, schedule: dg.ScheduleDefinition, tick: TickContext) -> requests.SensorResult:
        context = dg.ScheduleEvaluationContext(
            instance_ref(),
            tick.scheduled_execution_time,
            schedule_name=schedule.name,
            resources=self._resources(schedule),
            repository_def=self.repository,
        )
        with self._equip(context, tick):
            data = schedule.evaluate_tick(context)
        return requests.SensorResult(
            self._requests(data.run_requests, schedule.job_name, tick), data.skip_message
        )

    def sensor(self, sensor: dg.SensorDefinition, tick: TickContext) -> requests.SensorResult:
        context = dg.SensorEvaluationContext(
            instance_ref(),
            tick.last_tick_completion_time,
            tick.last_run_key,
            tick.cursor,
            repository_name=self.repository.name,
            repository_def=self.repository,
            sensor_name=sensor.name,
            resources=self._resources(sensor),
            last_sensor_start_time=tick.last_sensor_start_time,
        )
        with self._equip(context, tick):
            if isinstance(sensor, dg.RunStatusSensorDefinition):
                return self._watch(sensor, context, tick)
            data = sensor.evaluate_tick(context)
        tick.update_cursor(data.cursor)
        return replace(self._result(sensor, data.run_requests, data, tick), skip_reason=data.skip_message)

    def _result(
        self,
        sensor: dg.SensorDefinition,
        runs: Iterable[dg.RunRequest] | None,
        source: dg.SensorResult | SensorExecutionData,
        tick: TickContext,
    ) -> requests.SensorResult:
        changes = list(map(_change, source.dynamic_partitions_requests or ()))
        events = [as_request(_asset_event(each)) for each in source.asset_events or ()]
        if job := job_of_checks(sensor):
            runs = [run.with_replaced_attrs(job_name=job, asset_selection=None) for run in runs or ()]
        elif len(sensor.targets) == 1:
            job = sensor.targets[0].job_name
        return requests.SensorResult(self._requests(runs, job, tick), None, None, changes, events)

    def _requests(
        self, runs: Iterable[dg.RunRequest] | None, job: str | None, tick: TickContext
    ) -> list[requests.RunRequest]:
        found, checked = [], set[str]()
        for run in runs or ():
            name = run.job_name or job or ASSET_JOB
            request = self._request(run, name)
            if run.stale_assets_only:
                if not (stale := self._stale(run, name, tick.instance)):
                    continue
                request = replace(request, asset_selection=stale)
            found.append(request)
            # As in Dagster, the config of a request that will not launch is not checked.
            is_used = run.run_key and tick.is_run_key_used(run.run_key)
            if not is_used and (seen := repr((name, run.asset_selection, run.run_config))) not in checked:
                checked.add(seen)
                self._check_config(run, name)
        return found

    def _stale(self, run: dg.RunRequest, job: str, host: Host) -> list[str]:
        named = [key.to_user_string() for key in run.asset_selection or ()]
        states = host.storage.compute_staleness()
        return [key for key in named or host.jobs[job].assets if states[key][0] != "UpToDate"]

    def _check_config(self, run: dg.RunRequest, job: str) -> None:
        if run.asset_selection == [] or (job == ASSET_JOB and not run.asset_selection):
            return
        target = self.repository.get_job(job)
        target = (
            target.get_subset(asset_selection=set(run.asset_selection)) if run.asset_selection else target
        )
        dg.validate_run_config(target, run.run_config)

    def _request(self, run: dg.RunRequest, job: str) -> requests.RunRequest:
        if run.requires_backfill_daemon():
            raise RiversDagsterError(
                "rivers cannot launch a request for a backfill. Request the assets and partitions by name."
            )
        selection = run.asset_selection if run.asset_check_keys else run.asset_selection or None
        checks = None
        if run.asset_check_keys is not None:
            graph = self.repository.asset_graph
            usual = {check for key in selection or () for check in graph.get(key).check_keys}
            if set(run.asset_check_keys) != usual:
                checks = [key.to_user_string() for key in run.asset_check_keys]
        name, key = None if job == ASSET_JOB else job, run.partition_key and str(run.partition_key)
        return requests.RunRequest(
            run.run_key, run.run_config, run.tags, name, selection, asset_check_keys=checks, partition_key=key
        )

    def _watch(
        self, sensor: dg.RunStatusSensorDefinition, context: dg.SensorEvaluationContext, tick: TickContext
    ) -> requests.SensorResult:
        watcher = RunWatcher(sensor)

        def react(host: Host, record: rs.RunRecord) -> requests.SensorResult:
            items = watcher.call(context, host, record)
            return merge(self._reaction(sensor, context, item, tick) for item in items)

        return watch_runs(tick, watcher.watched, react)

    def _reaction(
        self,
        sensor: dg.RunStatusSensorDefinition,
        context: dg.SensorEvaluationContext,
        item: object,
        tick: TickContext,
    ) -> requests.SensorResult:
        if not isinstance(item, dg.SensorResult):
            item = dg.SensorResult([item] if isinstance(item, dg.RunRequest) else None)
        changes = item.dynamic_partitions_requests or []
        runs = sensor.resolve_run_requests(item.run_requests or [], context, None, changes)
        return self._result(sensor, runs, item, tick)


def _change(
    request: dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest,
) -> requests.AddPartitions | requests.DeletePartitions:
    adds = isinstance(request, dg.AddDynamicPartitionsRequest)
    kind = requests.AddPartitions if adds else requests.DeletePartitions
    return kind(request.partitions_def_name, request.partition_keys)


def _asset_event(event: AssetEvent | dg.AssetCheckEvaluation) -> AssetEvent:
    """A sensor may also report the result of a check."""
    if isinstance(event, dg.AssetMaterialization | dg.AssetObservation):
        return event
    return dg.AssetObservation(event.asset_key, metadata=check_metadata(event))
