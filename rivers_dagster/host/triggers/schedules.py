"""Schedules whose cron comes from Dagster, or from a job's partitions."""

import inspect
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain, count
from typing import Any

import rivers as rs

from rivers_dagster.cron import rewrite
from rivers_dagster.cron.ticks import timetable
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
from rivers_dagster.host.triggers.requests import RunRequest, SensorResult
from rivers_dagster.host.triggers.ticks import Tick, TickContext


def rivers_cron(expression: str) -> str:
    """A Dagster cron expression, spelled so that rivers reads the same ticks."""
    return rewrite(expression, Engine.DAGSTER, Engine.RIVERS)


def one_for_each_cron(
    schedule: rs.Schedule,
    evaluate: Callable[[TickContext], SensorResult],
    crons: Sequence[str],
    taken: Collection[str],
) -> Iterator[rs.Schedule]:
    """rivers has one cron for each schedule, so a second one makes `<name>_2`, or the next free name."""
    timezone = schedule.timezone or "UTC"

    def evaluate_part(index: int, context: TickContext) -> SensorResult:
        assert context.scheduled_execution_time
        moment = int(context.scheduled_execution_time.timestamp())
        tables = [timetable(cron, timezone, Engine.DAGSTER) for cron in crons]
        if any(table.latest(moment) == moment for table in tables[:index]):
            return SensorResult(skip_reason="Another cron of this schedule has the same tick")
        if context.is_made_up and any((table.latest(time.time()) or 0) > moment for table in tables):
            return SensorResult(skip_reason="Of this schedule's missed ticks, only the latest is made up")
        return evaluate(context)

    shared = {name: getattr(schedule, name) for name in ("default_status", "timezone", "description", "tags")}
    numbered = (f"{schedule.name}_{number}" for number in count(2))
    names = chain([schedule.name], (name for name in numbered if name not in taken))
    for index, (cron, name) in enumerate(zip(crons, names, strict=False)):
        tick = Tick(evaluate_part, evaluate=partial(evaluate_part, index))
        tick.part_of = schedule.name
        yield rs.Schedule(
            tick, name=name, cron_schedule=rivers_cron(cron), job_name=schedule.job_name, **shared
        )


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
