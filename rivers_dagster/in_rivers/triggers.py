"""Dagster's schedules and sensors as rivers' own."""

from collections.abc import Iterator
from functools import partial

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.hosted.ticks import Ticker
from rivers_dagster.graph import Schedule, Sensor
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.triggers.schedules import one_for_each_cron, rivers_cron
from rivers_dagster.host.triggers.ticks import Tick


def schedules(ticker: Ticker, described: Schedule, taken: set[str]) -> Iterator[rs.Schedule]:
    source = ticker.repository.get_schedule_def(described.name)
    first = rs.Schedule(
        name=described.name,
        cron_schedule=rivers_cron(described.crons[0]),
        job_name=described.job,
        default_status=rs.ScheduleStatus.Running if described.running else rs.ScheduleStatus.Stopped,
        timezone=described.timezone,
        description=source.description,
    )
    return one_for_each_cron(first, partial(ticker.schedule, source), described.crons, taken)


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
