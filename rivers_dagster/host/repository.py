"""Jobs, schedules and sensors, joined to the assets of one repository."""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import rivers as rs

from rivers_dagster.host import asset_keys
from rivers_dagster.host.assets import launch_dialog
from rivers_dagster.host.automation.sensor import ConditionSensor
from rivers_dagster.host.history.queries import Instance
from rivers_dagster.host.names import SEPARATOR, Names
from rivers_dagster.host.runs import stages
from rivers_dagster.host.runs.job_references import plain_name
from rivers_dagster.host.runs.jobs import ANY_JOB, AssetJob, partitions_of
from rivers_dagster.host.runs.monitor import Monitor
from rivers_dagster.host.runs.settings import RunSettings
from rivers_dagster.host.runtime import RESOURCE, Runtime
from rivers_dagster.host.selection import Catalog, Described, Selection
from rivers_dagster.host.steps.threads import with_thread_limit
from rivers_dagster.host.triggers.requests import RunRequest
from rivers_dagster.host.triggers.resolution import Target
from rivers_dagster.host.triggers.schedules import partitioned_schedule
from rivers_dagster.host.triggers.ticks import OpenResources, Tick
from rivers_dagster.host.triggers.to_rivers import monitor_sensor, rivers_schedule, rivers_sensor
from rivers_dagster.host.triggers.trigger import Trigger
from rivers_dagster.host.workers.client import is_server
from rivers_dagster.rivers_internals.logs import keep_tracebacks
from rivers_dagster.rivers_internals.recorder import records

_SHARED = ("name", "default_status", "description", "tags", "eval_mode", "eval_timeout")


class Automation:
    def __init__(
        self,
        nodes: Mapping[str, Described],
        jobs: Iterable[AssetJob | rs.Job] = (),
        schedules: Iterable[rs.Schedule | partitioned_schedule] = (),
        sensors: Iterable[rs.Sensor | ConditionSensor] = (),
        open_resources: OpenResources = lambda names: nullcontext({}),
        actionless: Collection[str] = (),
        separator: str = SEPARATOR,
    ) -> None:
        """`actionless` are the keys of rivers' own external assets, which can have no actions."""
        self.catalog = Catalog(nodes, observed=actionless)
        self.open_resources = open_resources
        self.schedules = list(schedules)
        sensors = list(sensors)
        self.sensors = [each for each in sensors if not isinstance(each, ConditionSensor)]
        self.condition_sensors = [each for each in sensors if isinstance(each, ConditionSensor)]
        implied = (each.job for each in self.schedules if isinstance(each, partitioned_schedule))
        self.jobs = {job.name: job for job in (*implied, *jobs)}
        planned = ((name, _as_asset_job(job, nodes)) for name, job in self.jobs.items())
        plans = {name: job.plan(self.catalog) for name, job in planned if job}
        self.names = Names(nodes.keys(), separator)
        self.host = Instance(self.catalog, plans, self.names)
        self.runtime = Runtime.of(self.host)
        self.actionless = actionless
        self._monitor: Monitor | None = None
        self._starting = threading.Lock()
        self._staged = {
            name: stages.listed(self.catalog, plan.assets) or self._any_asset()
            for name, plan in plans.items()
            if len(partitions_of(self.catalog, plan.assets)) != 1
        }
        """The assets that rivers lists for each job that is no plain run."""
        self.host.job_names, self.host.staged_jobs = self.jobs.keys(), self._staged.keys()
        selected = {key for sensor in self.sensors for key in self._target(sensor).assets or ()}
        mixed = selected if None in partitions_of(self.catalog, selected) else ()
        self._has_stages = {key for key in mixed if nodes[key].partitions}.union(*self._staged.values())

    def trigger_names(self) -> list[str]:
        triggers = (*self.schedules, *self.sensors, *self.condition_sensors)
        return [
            each.schedule_name if isinstance(each, partitioned_schedule) else each.name for each in triggers
        ]

    def _any_asset(self) -> list[str]:
        """rivers wants an asset even for a job or a sensor that has none."""
        return [min(self.catalog.nodes.keys() - self.actionless, default=ANY_JOB)]

    def actions(self, key: str) -> list[rs.AssetAction]:
        """The actions that the asset must be built with."""
        return [stages.ACTION] if key in self._has_stages else []

    def repository(
        self,
        assets: Sequence[Any],
        resources: Mapping[str, object] | None = None,
        run_settings: RunSettings | None = None,
        **options: Any,
    ) -> rs.CodeRepository:
        keep_tracebacks()
        host = self.host
        if ANY_JOB in self._has_stages or (self.sensors and not self.catalog.nodes):
            assets = [*assets, rs.Asset(name=ANY_JOB, actions=[stages.ACTION])(_nothing)]
        host.settings = run_settings or RunSettings()
        host.runs_on_kubernetes = bool((backend := options.get("run_backend")) and backend.is_kubernetes())
        host.run_queue = options.setdefault("run_queue", host.settings.run_queue(host.runs_on_kubernetes))
        host.pools, host.limited_pools = _pools(assets), list(options.get("pool_limits") or ())
        if (limit := host.settings.default_pool_limit) is not None:
            pools = (pool for own in host.pools.values() for pool in own)
            options["pool_limits"] = dict.fromkeys(pools, limit) | (options.get("pool_limits") or {})
        monitors = [monitor_sensor(self._monitor_of, self._shown(self.catalog.nodes))] if assets else []
        options["default_executor"] = with_thread_limit(options.get("default_executor"))
        if is_server():
            resources = launch_dialog.resources(resources or {}, host)
        host.bound = rs.CodeRepository(
            assets,
            jobs=list(map(self._job, self.jobs)),
            schedules=list(map(self._schedule, self.schedules)),
            sensors=[*map(self._sensor, self.sensors), *monitors],
            resources={**(resources or {}), RESOURCE: self.runtime},
            **options,
        )
        return host.bound

    def _monitor_of(self, daemon_start: float) -> Monitor:
        """The first tick of a daemon, of whichever trigger, takes up what the last daemon left."""
        with self._starting:
            if self.host.conditions:
                self.host.locations.publish(self.host, self.host.conditions.graph)
            if self._monitor is None or self._monitor.created < daemon_start:
                self._monitor = Monitor(self.host, daemon_start)
            return self._monitor

    def _job(self, name: str) -> rs.Job:
        if name in self._staged:
            listed = list(map(self._named, self._staged[name]))
            return rs.Job(name, listed, rs.Executor.in_process(), action=stages.ACTION_NAME)
        job = self.jobs[name]
        if not isinstance(job, AssetJob):
            return self._renamed(job)
        assets = list(map(self._named, self.host.jobs[name].assets))
        return rs.Job(name, assets, job.executor, allow_incomplete_deps=True)

    def _renamed(self, job: rs.Job) -> rs.Job:
        """A plain rivers job lists the assets as the source wrote them, under their keys."""
        if not self.names.renames or id(job) not in records:
            return job
        given = records[id(job)].arguments
        assets = (
            list(map(self._named, asset_keys.keys(each))) if isinstance(each, rs.Asset) else [each]
            for each in given["assets"]
        )
        return rs.Job(**{**given, "assets": [asset for some in assets for asset in some]})

    def _named(self, key: str) -> Any:
        """A job finds its assets by name, so this stands for any asset, or one output of a multi-asset."""
        return rs.Asset(name=self.names.name(key))(_nothing)

    def _target(self, declared: rs.Sensor | rs.Schedule) -> Target:
        job = None if declared.job_name in (None, ANY_JOB) else plain_name(str(declared.job_name))
        if isinstance(tick := declared.evaluation_fn, Tick) and tick.selection:
            return Target(job, sorted(tick.selection.resolve(self.catalog)))
        others = [each.name for each in tick.jobs] if isinstance(tick, Tick) else []
        choices = [job, *others] if job and isinstance(declared, rs.Sensor) else others
        return Target(job, getattr(declared, "asset_selection", None), choices)

    def _trigger(self, declared: rs.Sensor | rs.Schedule, tick: Tick) -> Trigger:
        trigger = Trigger(self.host, declared, tick, self._target(declared), self.open_resources)
        self.host.triggers[trigger.kind, trigger.name] = trigger
        return trigger

    def _shown(self, keys: Iterable[str]) -> list[str]:
        return self.names.names(sorted(set(keys)) or sorted(self.catalog.nodes) or [ANY_JOB])

    def _sensor(self, sensor: rs.Sensor) -> rs.Sensor:
        target, tick = self._target(sensor), sensor.evaluation_fn
        if not isinstance(tick, Tick):
            if sensor.monitored_status is not None or tick is None:
                return sensor
            selection = self.names.names(target.assets) if target.assets else None
            copied = _copy(sensor, "minimum_interval")
            return rs.Sensor(tick, job_name=target.job_name, asset_selection=selection, **copied)
        plans = (self.host.jobs[job.name] for job in tick.jobs if job.name in self.host.jobs)
        shown = self._shown(target.assets or tick.shown or (key for plan in plans for key in plan.assets))
        trigger = self._trigger(sensor, tick)
        return rivers_sensor(trigger, self._monitor_of, target.job_name, None if target.job_name else shown)

    def _schedule(self, schedule: rs.Schedule | partitioned_schedule) -> rs.Schedule:
        if isinstance(schedule, partitioned_schedule):
            plan = self.host.jobs.get(schedule.job.name)
            kinds = partitions_of(self.catalog, plan.assets if plan else ())
            schedule = schedule.schedule(next(iter(kinds), None))
        # rivers fails each tick of a schedule that has no function.
        tick = schedule.evaluation_fn or Tick(lambda context: RunRequest(tags=context.schedule_tags))
        if not isinstance(tick, Tick):
            copied = _copy(schedule, "cron_schedule", "timezone")
            return rs.Schedule(tick, job_name=plain_name(schedule.job_name), **copied)
        return rivers_schedule(self._trigger(schedule, tick), self._monitor_of)


def _as_asset_job(job: AssetJob | rs.Job, keys: Collection[str]) -> AssetJob | None:
    """A plain rivers job does not show its assets, but they are known if its construction was recorded."""
    if isinstance(job, AssetJob):
        return job
    given = records[id(job)].arguments if id(job) in records and job.action is None else {}
    if not given or not all(isinstance(each, rs.Asset) for each in given["assets"]):
        return None
    selection = Selection.assets(*given["assets"])
    is_defined = all(key in keys for key in selection.named or ())
    return AssetJob(job.name, selection, executor=given.get("executor")) if is_defined else None


def _pools(assets: Iterable[rs.Asset]) -> dict[str, list[str]]:
    outputs = (output for asset in assets for output in getattr(asset, "output_defs", None) or [asset])
    return {
        each.name: [pool for pool, _ in pools] for each in outputs if (pools := getattr(each, "pool", None))
    }


def _copy(trigger: rs.Sensor | rs.Schedule, *own: str) -> dict[str, Any]:
    return {name: getattr(trigger, name) for name in (*_SHARED, *own)}


def _nothing() -> rs.Materialization:
    return rs.Materialization()
