"""The rivers sensor or schedule that stands for a trigger."""

from collections.abc import Callable, Sequence
from datetime import datetime

import rivers as rs

from rivers_dagster.cron import zone
from rivers_dagster.host.runs.monitor import MONITOR, Monitor
from rivers_dagster.host.triggers.live import preview
from rivers_dagster.host.triggers.trigger import TickOutcome, Trigger
from rivers_dagster.rivers_internals.ticks import TickOrigin

MonitorOf = Callable[[float], Monitor]
"""From the start of a daemon, its monitor."""


def rivers_sensor(
    trigger: Trigger, monitor_of: MonitorOf, job_name: str | None, selection: Sequence[str] | None
) -> rs.Sensor:
    """rivers launches nothing for it, so `job_name` and `selection` are only shown."""
    sensor = trigger.declared
    assert isinstance(sensor, rs.Sensor)

    def evaluate(context: rs.SensorEvaluationContext[TickOrigin]) -> rs.SensorResult:
        if (start := _daemon_start(context.config)) is None:
            outcome = preview(trigger, context.log, context.cursor)
            requests, said, cursor = _previewed(outcome), outcome.skip_message, outcome.cursor
        else:
            report = monitor_of(start).live[trigger].tick_for_rivers(context.log)
            requests, said, cursor = [*report.backfills], "\n".join(report.lines), report.cursor
        # rivers keeps the old cursor when given None, so an empty one stands for a cleared one.
        cursor = cursor or ("" if context.cursor else None)
        return rs.SensorResult(requests or None, None if requests else said, cursor)

    return rs.Sensor(
        evaluate,
        name=sensor.name,
        job_name=job_name,
        asset_selection=None if selection is None else list(selection),
        minimum_interval=sensor.minimum_interval,
        default_status=rs.SensorStatus.Running if trigger.is_on() else rs.SensorStatus.Stopped,
        description=sensor.description,
        tags=sensor.tags,
        eval_mode=rs.EvalMode.InProcess,
        eval_timeout=sensor.eval_timeout,
    )


def rivers_schedule(trigger: Trigger, monitor_of: MonitorOf) -> rs.Schedule:
    schedule = trigger.declared
    assert isinstance(schedule, rs.Schedule)
    timezone = zone(schedule.timezone)

    def evaluate(context: rs.ScheduleEvaluationContext[TickOrigin]) -> object:
        if (start := _daemon_start(context.config)) is not None:
            report = monitor_of(start).live[trigger].tick_for_rivers(context.log)
            return report.backfills or rs.SkipReason("\n".join(report.lines))
        moment = datetime.fromisoformat(context.scheduled_execution_time)
        moment = moment.astimezone(timezone) if moment.tzinfo else moment.replace(tzinfo=timezone)
        outcome = preview(trigger, context.log, None, moment)
        return _previewed(outcome) or rs.SkipReason(outcome.skip_message)

    return rs.Schedule(
        evaluate,
        name=schedule.name,
        cron_schedule=schedule.cron_schedule,
        job_name=str(trigger.target.job_name),
        default_status=rs.ScheduleStatus.Running if trigger.is_on() else rs.ScheduleStatus.Stopped,
        timezone=schedule.timezone,
        description=schedule.description,
        tags=schedule.tags,
        eval_mode=rs.EvalMode.InProcess,
        eval_timeout=schedule.eval_timeout,
    )


def monitor_sensor(monitor_of: MonitorOf, selection: Sequence[str]) -> rs.Sensor:
    """A sensor is the only code of a repository that rivers' daemon runs by itself."""

    def evaluate(context: rs.SensorEvaluationContext[TickOrigin]) -> rs.SkipReason:
        if (start := _daemon_start(context.config)) is None:
            return rs.SkipReason("The monitor acts only under the daemon.")
        return rs.SkipReason(monitor_of(start).tick(context.log))

    return rs.Sensor(
        evaluate,
        name=MONITOR,
        asset_selection=list(selection),
        minimum_interval="1s",
        default_status=rs.SensorStatus.Running,
        description=(
            "Added by rivers-dagster; not one of your sensors. It launches waiting requests, makes up missed "
            "ticks, ends dead and overlong runs, retries failed ones, and watches freshness policies."
        ),
        eval_mode=rs.EvalMode.InProcess,
    )


def _daemon_start(origin: TickOrigin | None) -> float | None:
    """A context that a test builds by hand has no config."""
    return None if origin is None else origin.daemon_start


def _previewed(outcome: TickOutcome) -> list[rs.RunRequest | rs.BackfillRequest]:
    runs = [
        rs.RunRequest(
            each.run_key, dict(each.tags), each.partition_key and str(each.rivers_key), each.job_name
        )
        for each in outcome.requests
    ]
    return [*runs, *outcome.backfills]
