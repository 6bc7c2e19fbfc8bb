"""Schedules whose cron comes from Dagster, or from a job's partitions."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import rivers as rs

from rivers_dagster.cron import rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import MultiKeys, Partitions, TimeWindows
from rivers_dagster.graph.partitions import time_dimension
from rivers_dagster.host.partitions.definitions import (
    AnyPartitions,
    combinations,
    cron_schedule,
    describe,
    last_partition_key,
    partition_keys,
)
from rivers_dagster.host.triggers.requests import RunRequest
from rivers_dagster.host.triggers.ticks import Tick, TickContext


def rivers_cron(expression: str) -> str:
    """A Dagster cron expression, spelled so that rivers reads the same ticks."""
    return rewrite(expression, Engine.DAGSTER, Engine.RIVERS)


def schedule_tick(
    execution_fn: Callable[..., Any] | None = None,
    should_execute: Callable[[TickContext], bool] = lambda context: True,
    run_config_fn: Callable[..., Any] | None = None,
    tags_fn: Callable[[TickContext], Mapping[str, str]] | None = None,
    run_config: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Tick:
    """The function of a schedule that Dagster's `ScheduleDefinition` was given in parts."""

    def request(context: TickContext) -> Any:
        if execution_fn:
            return execution_fn(context)
        if not should_execute(context):
            return rs.SkipReason(f"should_execute function for {context.name} returned false.")
        config = run_config
        if run_config_fn:
            config = run_config_fn(*[context] * bool(inspect.signature(run_config_fn).parameters))
        return RunRequest(run_config=config, tags=tags_fn(context) if tags_fn else tags)

    return Tick(request)


@dataclass(frozen=True)
class partitioned_schedule:
    """Dagster's `build_schedule_from_partitioned_job`: each tick runs the latest partition that it lists."""

    job: Any
    description: str | None = None
    name: str | None = None
    minute_of_hour: int | None = None
    hour_of_day: int | None = None
    day_of_week: int | None = None
    day_of_month: int | None = None
    default_status: rs.ScheduleStatus = field(default_factory=lambda: rs.ScheduleStatus.Stopped)
    tags: Mapping[str, str] | None = None
    cron_schedule: str | None = None
    execution_timezone: str | None = None
    partitions_def: AnyPartitions | None = None
    """Needed for a plain `rs.Job`, which does not show its assets."""

    @property
    def schedule_name(self) -> str:
        return self.name or f"{self.job.name}_schedule"

    def schedule(self, partitions: Partitions | None) -> rs.Schedule:
        partitions = describe(self.partitions_def) if self.partitions_def else partitions
        windows = time_dimension(partitions)
        moments = (self.minute_of_hour, self.hour_of_day, self.day_of_week, self.day_of_month)
        cron = cron_schedule(windows, *moments) if windows else self.cron_schedule
        if partitions is None or cron is None:
            raise RiversDagsterError(
                f"A schedule follows the partitions of {self.job.name!r}. Give it `partitions_def`, and "
                "also a `cron_schedule` if those are not time windows."
            )

        def requests(context: TickContext) -> list[RunRequest]:
            keys = _latest_keys(partitions, context.scheduled_execution_time, context)
            return [RunRequest(key, tags=self.tags, partition_key=key) for key in keys]

        return rs.Schedule(
            Tick(requests),
            name=self.schedule_name,
            cron_schedule=rivers_cron(cron),
            job_name=self.job.name,
            default_status=self.default_status,
            timezone=windows.timezone if windows else self.execution_timezone,
            description=self.description,
        )


def _latest_keys(partitions: Partitions, now: datetime | None, context: TickContext) -> list[str]:
    if isinstance(partitions, TimeWindows):
        return list(filter(None, [last_partition_key(partitions, now)]))
    if isinstance(partitions, MultiKeys):
        return combinations({name: _latest_keys(part, now, context) for name, part in partitions.dimensions})
    return partition_keys(partitions, now, context.instance.get_dynamic_partitions)
