"""Converting rivers' forms of arguments to Dagster's at run time, where `migrate` cannot see the values."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import dagster as dg

from rivers_dagster.cron import rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.windows import write_windows
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import TimeWindows
from rivers_dagster.rivers_internals.durations import parse_duration


def tags(entries: Iterable[str] | None) -> dict[str, str]:
    return {name: value for name, _, value in (entry.partition("=") for entry in entries or ())}


def kinds(names: str | Iterable[str] | None) -> set[str]:
    return {names} if isinstance(names, str) else set(names or ())


def outs(outputs: Iterable[dg.AssetOut]) -> dict[str, dg.AssetOut]:
    return {output.key.to_python_identifier(): output for output in outputs if output.key}


def time_windows(
    start: datetime,
    *,
    fmt: str,
    cron_schedule: str | None = None,
    interval_seconds: float | None = None,
    end: datetime | None = None,
) -> dg.TimeWindowPartitionsDefinition:
    """A Dagster partitions definition with the same keys as the rivers one."""
    interval = timedelta(seconds=interval_seconds) if interval_seconds else None
    definition = write_windows(TimeWindows(start, fmt, cron_schedule, interval, end, end_offset=1))
    if definition is None:
        raise RiversDagsterError(
            f"Dagster has no time windows of {cron_schedule or interval} with keys like {fmt!r}. "
            "Use static or dynamic partitions."
        )
    return definition


def cron(expression: str) -> str:
    return rewrite(expression, Engine.RIVERS, Engine.DAGSTER)


def seconds(duration: str | None) -> int | None:
    if duration is None:
        return None
    parsed = parse_duration(duration)
    if parsed is None:
        raise RiversDagsterError(f"{duration!r} is not a duration. Write it as in '30s'.")
    return max(1, round(parsed.total_seconds()))
