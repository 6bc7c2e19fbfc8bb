"""Dagster's schedules and sensors as rivers' own."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import chain, count

import dagster as dg
import rivers as rs

from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.hosted.ticks import Ticker
from rivers_dagster.graph import Schedule, Sensor
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.triggers.requests import SensorResult
from rivers_dagster.host.triggers.schedules import rivers_cron
from rivers_dagster.host.triggers.ticks import Tick, TickContext


def schedules(ticker: Ticker, described: Schedule, taken: set[str]) -> Iterator[rs.Schedule]:
    """rivers has one cron for each schedule, so a second one makes `<name>_2`, or the next free name."""
    source = ticker.repository.get_schedule_def(described.name)

    def evaluate(index: int, context: TickContext) -> SensorResult:
        assert context.scheduled_execution_time
        moment = int(context.scheduled_execution_time.timestamp())
        crons = [timetable(cron, described.timezone, Engine.DAGSTER) for cron in described.crons]
        if any(cron.latest(moment) == moment for cron in crons[:index]):
            return SensorResult(skip_reason="Another cron of this schedule has the same tick")
        if context.is_made_up and any((cron.latest(time.time()) or 0) > moment for cron in crons):
            return SensorResult(skip_reason="Of this schedule's missed ticks, only the latest is made up")
        return ticker.schedule(source, context)

    numbered = (f"{described.name}_{number}" for number in count(2))
    names = chain([described.name], (name for name in numbered if name not in taken))
    for index, (cron, name) in enumerate(zip(described.crons, names, strict=False)):
        tick = Tick(evaluate, evaluate=partial(evaluate, index))
        tick.part_of = described.name
        yield rs.Schedule(
            tick,
            name=name,
            cron_schedule=rivers_cron(cron),
            job_name=described.job,
            default_status=rs.ScheduleStatus.Running if described.running else rs.ScheduleStatus.Stopped,
            timezone=described.timezone,
            description=source.description,
        )


def sensor(ticker: Ticker, described: Sensor, selectable: list[str]) -> rs.Sensor:
    """`selectable` are the sensor's assets that a run can hold."""
    source: dg.SensorDefinition = ticker.repository.get_sensor_def(described.name)
    selects = source.asset_selection is not None and bool(selectable)
    job = (
        source.targets[0].job_name if len(source.targets) == 1 and source.asset_selection is None else ANY_JOB
    )
    return rs.Sensor(
        Tick(ticker.sensor, evaluate=partial(ticker.sensor, source)),
        name=described.name,
        job_name=None if selects else job,
        asset_selection=selectable if selects else None,
        minimum_interval=f"{int(described.interval.total_seconds())}s",
        default_status=rs.SensorStatus.Running if described.running else rs.SensorStatus.Stopped,
        description=source.description,
    )
