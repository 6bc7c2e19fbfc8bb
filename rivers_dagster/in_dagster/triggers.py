"""rivers' schedules and sensors as Dagster's."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, datetime
from math import ceil
from time import time
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.cron import NoEquivalent, rewrite
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.building import ALL_ASSETS_JOB, RoamingSensor
from rivers_dagster.engines.rivers.repository import location
from rivers_dagster.engines.rivers.run_status import run_status_context
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.in_dagster.differences import described
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.requests import Trigger, reach
from rivers_dagster.in_dagster.run_records import STATUSES, Run
from rivers_dagster.in_dagster.settings import timeout_not_applied
from rivers_dagster.in_dagster.storage import Pending
from rivers_dagster.in_dagster.tick_evaluation import Evaluator, Tick
from rivers_dagster.rivers_internals.durations import sensor_interval

SCHEDULE_AS_SENSOR = Rule(
    "schedule-as-sensor", Severity.WARNING, "A schedule does more than Dagster's can, so it runs as a sensor."
)

# Dagster's daemon looks at its sensors every five seconds.
_FASTEST_SECONDS = 5


def triggers(
    layout: Layout, jobs: Mapping[str, Any]
) -> Iterator[dg.ScheduleDefinition | dg.SensorDefinition]:
    """`jobs` are the Dagster jobs, by name."""
    evaluator = Evaluator(layout)
    for schedule in layout.repository.schedules:
        yield _schedule(layout, evaluator, schedule, jobs)
    for sensor in layout.repository.sensors:
        options = _options(layout, "sensor", sensor) | {
            "minimum_interval_seconds": max(
                1, ceil(sensor_interval(sensor.name, sensor.minimum_interval).total_seconds())
            ),
            "default_status": _sensor_status(sensor.default_status == rs.SensorStatus.Running),
        }
        if sensor.monitored_status is None:
            yield _sensor(layout, evaluator, sensor, jobs, options)
        else:
            yield _run_status_sensor(layout, evaluator, sensor, options)


def _options(layout: Layout, kind: str, trigger: Trigger, *differences: Finding) -> dict[str, Any]:
    description = trigger.description or getattr(trigger.evaluation_fn, "__doc__", None)
    differences += tuple(timeout_not_applied([trigger]))
    name = layout.trigger_names[kind, trigger.name]
    return {
        "name": name,
        "description": described(description, differences),
        "metadata": None if name == trigger.name else {"rivers/name": trigger.name},
    }


def _sensor_status(is_running: bool) -> dg.DefaultSensorStatus:
    return dg.DefaultSensorStatus.RUNNING if is_running else dg.DefaultSensorStatus.STOPPED


def _job_names(layout: Layout, trigger: Trigger) -> list[str]:
    """The Dagster jobs that the trigger may launch, its own first."""
    found = reach(layout, trigger)
    names = [layout.job_names.get(trigger.job_name or "", ALL_ASSETS_JOB)]
    names += sorted(layout.job_names[name] for name in found.jobs)
    if found.backfills:
        names += [ALL_ASSETS_JOB, *(layout.action_jobs if found.actions else ())]
    return list(dict.fromkeys(names))


def _within(tick: Tick, trigger: Trigger, job_names: Collection[str]) -> list[dg.RunRequest]:
    for request in tick.requests:
        if request.job_name not in job_names:
            raise RiversDagsterError(
                f"{trigger.name} asks for a run outside its own job, which Dagster must know in advance. "
                "Build the request in its function: RunRequest(job_name='...') or BackfillRequest(...)."
            )
    return tick.requests


def _result(tick: Tick, requests: list[dg.RunRequest], cursor: str | None) -> dg.SensorResult:
    pending = tick.pending or Pending()
    skip = None if pending.asset_events else tick.skip or None
    return dg.SensorResult(requests, skip, cursor, pending.partition_requests(), pending.asset_events)


def _sensor(
    layout: Layout, evaluator: Evaluator, sensor: rs.Sensor, jobs: Mapping[str, Any], options: dict[str, Any]
) -> dg.SensorDefinition:
    job_names = _job_names(layout, sensor)

    def evaluate(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        def make_context(config: type | None) -> object:
            last = context.last_tick_completion_time
            return rs.SensorEvaluationContext(sensor.name, context.cursor, last, config and config())

        tick = evaluator.tick(sensor, context, make_context)
        if tick.cursor == "":
            context.update_cursor("")  # Dagster takes an empty cursor in a result for none at all.
        return _result(tick, _within(tick, sensor, job_names), tick.cursor)

    # Dagster's daemon lets a sensor with a selection launch no job of its own.
    if job_names == [ALL_ASSETS_JOB] and sensor.asset_selection:
        keys = (layout.keys[name] for name in sensor.asset_selection)
        options = options | {"asset_selection": dg.AssetSelection.assets(*keys)}
        if not reach(layout, sensor).backfills:
            return dg.SensorDefinition(evaluation_fn=evaluate, **options)
    if len(job_names) == 1 and job_names[0] in jobs:
        return dg.SensorDefinition(evaluation_fn=evaluate, job=jobs[job_names[0]], **options)
    return RoamingSensor(job_names, evaluation_fn=evaluate, **options)


def _run_status_sensor(
    layout: Layout, evaluator: Evaluator, sensor: rs.Sensor, options: Mapping[str, Any]
) -> dg.SensorDefinition:
    status = next(name for name in STATUSES if getattr(rs.RunStatus, name) == sensor.monitored_status)

    def react(context: dg.RunStatusSensorContext) -> None:
        run = Run(layout, context.instance, context.dagster_run)
        if run.nodes and (sensor.monitored_jobs is None or run.job_name in sensor.monitored_jobs):
            event = run.event(status, context.dagster_event.message)
            evaluator.call(sensor, context, lambda config: run_status_context(sensor.name, config, event))

    return dg.RunStatusSensorDefinition(run_status=STATUSES[status], run_status_sensor_fn=react, **options)


def _schedule(
    layout: Layout, evaluator: Evaluator, schedule: rs.Schedule, jobs: Mapping[str, Any]
) -> dg.ScheduleDefinition | dg.SensorDefinition:
    def evaluate(context: Any, moment: datetime) -> Tick:
        def make_context(config: type | None) -> object:
            return rs.ScheduleEvaluationContext(
                moment.astimezone(UTC).isoformat(), schedule.name, config and config()
            )

        return evaluator.tick(schedule, context, make_context)

    found, job = reach(layout, schedule), layout.repository.jobs[schedule.job_name]
    stays = not found.backfills or (job.action is None and found.assets and found.assets <= set(job.nodes))
    try:
        cron = rewrite(schedule.cron_schedule, Engine.RIVERS, Engine.DAGSTER)
        if stays and not found.jobs:
            return _cron_schedule(layout, schedule, cron, jobs, evaluate)
        reason = "it may ask for runs outside its own job"
    except NoEquivalent:
        reason = f"Dagster's cron cannot say {schedule.cron_schedule!r}"
    message = (
        f"The schedule {schedule.name} is a sensor in Dagster, as {reason}. It fires up to "
        f"{_FASTEST_SECONDS} seconds after each tick."
    )
    layout.findings.append(SCHEDULE_AS_SENSOR.finding(message, location(schedule, schedule.evaluation_fn)))
    return _cron_sensor(layout, schedule, evaluate, layout.findings[-1])


def _cron_schedule(
    layout: Layout,
    schedule: rs.Schedule,
    cron: str,
    jobs: Mapping[str, Any],
    evaluate: Callable[[Any, datetime], Tick],
) -> dg.ScheduleDefinition:
    job_name = layout.job_names[schedule.job_name]
    members = {layout.keys[name] for name in layout.repository.jobs[schedule.job_name].nodes}

    def execute(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
        tick = evaluate(context, _scheduled_time(context))
        requests = [
            request.with_replaced_attrs(job_name=job_name)
            if request.asset_selection and members.issuperset(request.asset_selection)
            else request
            for request in tick.requests
        ]
        requests = _within(tick._replace(requests=requests), schedule, [job_name])
        if len(requests) > 1:
            # Dagster tells the runs of one tick apart by their keys, and would launch one run for each key.
            requests = [
                request.with_replaced_attrs(run_key=f"{request.run_key or ''}#{number}")
                if not request.run_key or any(request.run_key == each.run_key for each in requests[:number])
                else request
                for number, request in enumerate(requests)
            ]
        yield from requests
        if not requests:
            yield dg.SkipReason(tick.skip)

    is_running = schedule.default_status == rs.ScheduleStatus.Running
    return dg.ScheduleDefinition(
        job=jobs[job_name],
        cron_schedule=cron,
        execution_timezone=schedule.timezone or "UTC",
        execution_fn=execute,
        default_status=dg.DefaultScheduleStatus.RUNNING if is_running else dg.DefaultScheduleStatus.STOPPED,
        **_options(layout, "schedule", schedule),
    )


def _scheduled_time(context: dg.ScheduleEvaluationContext) -> datetime:
    try:
        return context.scheduled_execution_time
    except Exception:  # Dagster has no class for it: a context built for a test need not have a time.
        return datetime.now(UTC)


def _cron_sensor(
    layout: Layout, schedule: rs.Schedule, evaluate: Callable[[Any, datetime], Tick], reason: Finding
) -> dg.SensorDefinition:
    job_names = _job_names(layout, schedule)
    ticks = timetable(schedule.cron_schedule, schedule.timezone, Engine.RIVERS)

    def follow(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """The cursor is the time up to which ticks are dealt with. Of missed ones, only the last fires."""
        now = time()
        started = max(float(context.cursor or now), context.last_sensor_start_time or 0)
        due = ticks.latest(now)
        if due is None or due <= started:
            return dg.SensorResult(skip_reason="No tick is due.", cursor=str(started))
        tick = evaluate(context, datetime.fromtimestamp(due, UTC))
        # A schedule's run keys count within one tick, and a sensor's for ever.
        requests = [each.with_replaced_attrs(run_key=None) for each in _within(tick, schedule, job_names)]
        return _result(tick, requests, str(due))

    return RoamingSensor(
        job_names,
        evaluation_fn=follow,
        minimum_interval_seconds=_FASTEST_SECONDS,
        default_status=_sensor_status(schedule.default_status == rs.ScheduleStatus.Running),
        **_options(layout, "schedule", schedule, reason),
    )
