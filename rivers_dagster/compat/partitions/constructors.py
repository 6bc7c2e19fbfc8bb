"""Constructors that take Dagster's arguments and return real rivers partitions definitions."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import rivers as rs

from rivers_dagster.cron import zone
from rivers_dagster.graph import MultiKeys, Partitions, StaticKeys, TimeWindows
from rivers_dagster.host.partitions.definitions import describe, rivers_partitions

DATE = "%Y-%m-%d"
HOUR = "%Y-%m-%d-%H:%M"

periods: dict[Partitions, str] = {}
"""For `isinstance`: whether time windows were made as `Hourly`, `Daily`, `Weekly` or `Monthly`."""


def time_window_partitions(
    start: datetime | str,
    fmt: str,
    end: datetime | str | None = None,
    *,
    cron_schedule: str,
    timezone: str | None = None,
    end_offset: int = 0,
) -> rs.PartitionsDefinition:
    def wall(moment: datetime | str) -> datetime:
        if isinstance(moment, str):
            moment = datetime.strptime(moment, fmt)
            moment = moment.astimezone(zone(timezone)) if moment.tzinfo else moment
        return moment.replace(tzinfo=None)

    last = wall(end) if end else None
    return rivers_partitions(
        TimeWindows(wall(start), fmt, cron_schedule, None, last, timezone or "UTC", end_offset)
    )


def hourly_partitions(
    start_date: datetime | str,
    end_date: datetime | str | None = None,
    minute_offset: int = 0,
    timezone: str | None = None,
    fmt: str | None = None,
    end_offset: int = 0,
) -> rs.PartitionsDefinition:
    cron = f"{minute_offset} * * * *"
    definition = time_window_partitions(
        start_date, fmt or HOUR, end_date, cron_schedule=cron, timezone=timezone, end_offset=end_offset
    )
    return _of_period("Hourly", definition)


def daily_partitions(
    start_date: datetime | str,
    end_date: datetime | str | None = None,
    minute_offset: int = 0,
    hour_offset: int = 0,
    timezone: str | None = None,
    fmt: str | None = None,
    end_offset: int = 0,
) -> rs.PartitionsDefinition:
    cron = f"{minute_offset} {hour_offset} * * *"
    definition = time_window_partitions(
        start_date, fmt or DATE, end_date, cron_schedule=cron, timezone=timezone, end_offset=end_offset
    )
    return _of_period("Daily", definition)


def weekly_partitions(
    start_date: datetime | str,
    end_date: datetime | str | None = None,
    minute_offset: int = 0,
    hour_offset: int = 0,
    day_offset: int = 0,
    timezone: str | None = None,
    fmt: str | None = None,
    end_offset: int = 0,
) -> rs.PartitionsDefinition:
    cron = f"{minute_offset} {hour_offset} * * {day_offset}"
    definition = time_window_partitions(
        start_date, fmt or DATE, end_date, cron_schedule=cron, timezone=timezone, end_offset=end_offset
    )
    return _of_period("Weekly", definition)


def monthly_partitions(
    start_date: datetime | str,
    end_date: datetime | str | None = None,
    minute_offset: int = 0,
    hour_offset: int = 0,
    day_offset: int = 1,
    timezone: str | None = None,
    fmt: str | None = None,
    end_offset: int = 0,
) -> rs.PartitionsDefinition:
    cron = f"{minute_offset} {hour_offset} {day_offset} * *"
    definition = time_window_partitions(
        start_date, fmt or DATE, end_date, cron_schedule=cron, timezone=timezone, end_offset=end_offset
    )
    return _of_period("Monthly", definition)


def _of_period(period: str, definition: rs.PartitionsDefinition) -> rs.PartitionsDefinition:
    periods[describe(definition)] = period
    return definition


def static_partitions(partition_keys: Iterable[str]) -> rs.PartitionsDefinition:
    return rivers_partitions(StaticKeys(tuple(partition_keys)))


def multi_partitions(partitions_defs: Mapping[str, rs.PartitionsDefinition]) -> rs.PartitionsDefinition:
    return rivers_partitions(MultiKeys(tuple((n, describe(p)) for n, p in sorted(partitions_defs.items()))))
