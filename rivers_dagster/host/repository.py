"""Jobs, schedules and sensors, joined to the assets of one repository."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

import rivers as rs

from rivers_dagster.cron import zone
from rivers_dagster.host import asset_keys
from rivers_dagster.host.instance import Host
from rivers_dagster.host.names import SEPARATOR, Names
from rivers_dagster.host.runs.jobs import ANY_JOB, LAUNCH, AssetJob, partitions_of
from rivers_dagster.host.runtime import RESOURCE, Runtime
from rivers_dagster.host.selection import Catalog, Described, Selection
from rivers_dagster.host.storage.reported_events import REPORT
from rivers_dagster.host.triggers.dispatch import Dispatcher
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.schedules import partitioned_schedule
from rivers_dagster.host.triggers.ticks import OpenResources, Resources, Tick, TickContext
from rivers_dagster.rivers_internals.recorder import records

_SHARED = ("name", "job_name", "default_status", "description", "tags", "eval_timeout")


@dataclass(frozen=True)
class ConditionSensor:
    """Dagster evaluates an asset's condition only while such a sensor targets it and is running."""

    name: str
    target: object
    running: bool = False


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
        running = (each for each in sensors if isinstance(each, ConditionSensor) and each.running)
        self.evaluated = Selection.of([each.target for each in running]).resolve(self.catalog)
        implied = (each.job for each in self.schedules if isinstance(each, partitioned_schedule))
        self.jobs = {job.name: job for job in (*implied, *jobs)}
        plans = {name: job.plan(self.catalog) for name, job in self.jobs.items() if isinstance(job, AssetJob)}
        self.names = Names(nodes.keys(), separator)
        self.host = Host(self.catalog, plans, self.names)
        self.runtime = Runtime.of(self.host)
        self.actionless = actionless
        # A job that runs an action needs an asset to run it on. The action leaves that asset alone.
        self.anchors = {
            name: self._anchor(plan.assets)
            for name, plan in plans.items()
            if len(partitions_of(self.catalog, plan.assets)) != 1
        }
        if self.sensors or self.schedules:
            self.anchors[ANY_JOB] = self._anchor(())

    def _anchor(self, assets: Sequence[str]) -> str:
        nodes = self.catalog.nodes
        partitioned = (key for key in assets if nodes[key].partitions and key not in self.actionless)
        return next(partitioned, None) or min(nodes.keys() - self.actionless, default=ANY_JOB)

    def actions(self, key: str) -> list[rs.AssetAction]:
        """The actions that the asset must be built with."""
        launches = [LAUNCH] if key in self.anchors.values() else []
        return [*launches, REPORT] if self.sensors or self.catalog.nodes[key].external else launches

    def repository(
        self, assets: Sequence[Any], resources: Mapping[str, Any] | None = None, **options: Any
    ) -> rs.CodeRepository:
        if ANY_JOB in self.anchors.values():
            assets = [*assets, rs.Asset(name=ANY_JOB, actions=[LAUNCH])(_nothing)]
        # Dagster queues runs, ten at a time. Without a queue, rivers starts all that a tick requests at once.
        options.setdefault("run_queue", rs.RunQueueConfig(max_concurrent_runs=10))
        self.host.bound = rs.CodeRepository(
            assets,
            jobs=[self._job(name) for name in {**self.jobs, **self.anchors}],
            schedules=list(map(self._schedule, self.schedules)),
            sensors=list(map(self._sensor, self.sensors)),
            resources={**(resources or {}), RESOURCE: self.runtime},
            **options,
        )
        return self.host.bound

    def _job(self, name: str) -> rs.Job:
        if name in self.anchors:
            return rs.Job(
                name, [self._named(self.anchors[name])], rs.Executor.in_process(), action=LAUNCH.name
            )
        job = self.jobs[name]
        if not isinstance(job, AssetJob):
            return self._renamed(cast(rs.Job, job))
        assets = list(map(self._named, self.host.jobs[name].assets))
        return rs.Job(name, assets, job.executor, allow_incomplete_deps=True, retry=job.retry)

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

    def _evaluate(self, tick: Tick, name: str, **known: Any) -> tuple[SensorResult, str | None]:
        with Resources(self.open_resources) as resources:
            context = TickContext(name, instance=self.host, resources=resources, **known)
            result = tick.evaluate(context)
        return result, result.cursor or context.cursor

    def _last_tick(self, sensor: str) -> float | None:
        """The daemon forgets it when it restarts."""
        return next((tick.timestamp / 1e9 for tick in self.host.storage.get_ticks(sensor, 1)), None)

    def _sensor(self, sensor: rs.Sensor) -> rs.Sensor:
        if not isinstance(tick := sensor.evaluation_fn, Tick):
            return sensor
        assets = sorted(tick.selection.resolve(self.catalog)) if tick.selection else sensor.asset_selection
        dispatcher = Dispatcher(
            self.host, "sensor", sensor.name, sensor.job_name, assets, bool(sensor.asset_selection)
        )

        def evaluate(context: rs.SensorEvaluationContext) -> rs.SensorResult:  # type: ignore[type-arg]
            result, cursor = self._evaluate(
                tick,
                sensor.name,
                log=context.log,
                cursor=context.cursor or None,
                last_tick_completion_time=context.last_tick_time or self._last_tick(sensor.name),
            )
            requests = dispatcher.dispatch(result)
            # rivers keeps the old cursor when given None, so an empty one stands for a cleared one.
            cursor = cursor or ("" if context.cursor else None)
            return rs.SensorResult(requests or None, None if requests else _reason(result), cursor)

        copied = _copy(sensor, "minimum_interval")
        copied["asset_selection"] = sensor.asset_selection and self.names.names(sensor.asset_selection)
        return rs.Sensor(evaluate, eval_mode=rs.EvalMode.InProcess, **copied)

    def _schedule(self, schedule: rs.Schedule | partitioned_schedule) -> rs.Schedule:
        if isinstance(schedule, partitioned_schedule):
            plan = self.host.jobs.get(schedule.job.name)
            kinds = partitions_of(self.catalog, plan.assets if plan else ())
            schedule = schedule.schedule(next(iter(kinds), None))
        if not isinstance(tick := schedule.evaluation_fn, Tick):
            return schedule
        name, timezone = schedule.name, zone(schedule.timezone)
        dispatcher = Dispatcher(self.host, "schedule", name, schedule.job_name, tags=schedule.tags or {})

        def evaluate(context: rs.ScheduleEvaluationContext) -> object:  # type: ignore[type-arg]
            moment = datetime.fromisoformat(context.scheduled_execution_time)
            moment = moment.astimezone(timezone) if moment.tzinfo else moment.replace(tzinfo=timezone)
            result, _ = self._evaluate(tick, name, log=context.log, scheduled_execution_time=moment)
            return dispatcher.dispatch(result) or _reason(result)

        copied = _copy(schedule, "cron_schedule", "timezone")
        return rs.Schedule(evaluate, eval_mode=rs.EvalMode.InProcess, **copied)


def _copy(trigger: object, *own: str) -> dict[str, Any]:
    return {name: getattr(trigger, name) for name in (*_SHARED, *own)}


def _reason(result: SensorResult) -> rs.SkipReason:
    if isinstance(result.skip_reason, rs.SkipReason):
        return result.skip_reason
    used = "Every requested run key has been used" if result.run_requests else "No run was requested"
    return rs.SkipReason(result.skip_reason or used)


def _nothing() -> rs.Materialization:
    return rs.Materialization()
