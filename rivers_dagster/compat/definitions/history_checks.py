"""The checks that Dagster builds from an asset's history: freshness, metadata bounds and schema changes."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, cast

import rivers as rs

from rivers_dagster.compat.definitions.bundle import seconds
from rivers_dagster.compat.definitions.checks import Check, CheckResult, CheckSeverity, CheckSpec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import TimeWindows
from rivers_dagster.host import asset_keys
from rivers_dagster.host.history.queries import Instance
from rivers_dagster.host.history.types import AssetRecordsFilter, DagsterRunStatus, RunsFilter
from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.partitions.definitions import last_partition_key
from rivers_dagster.host.runs.job_references import job_name
from rivers_dagster.host.runs.jobs import asset_job
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.steps.records import latest_check
from rivers_dagster.host.steps.selection import chosen_checks
from rivers_dagster.host.triggers.requests import RunRequest
from rivers_dagster.host.triggers.ticks import Tick, TickContext

_LAST_UPDATED = "dagster/last_updated_timestamp"
_FRESH_UNTIL = "dagster/fresh_until_timestamp"
_LATEST_TICK = "dagster/latest_cron_tick_timestamp"
_PARAMETERS = "dagster/freshness_params"
_UNDER_WAY = (DagsterRunStatus.QUEUED, DagsterRunStatus.NOT_STARTED, DagsterRunStatus.STARTED)
_RECENT = 100
"""How far back to look for an observation. Each result of a check that ran alone is stored as one too."""


class _Event(NamedTuple):
    timestamp: float | None
    """When the data was updated. An observation need not say."""
    metadata: Mapping[str, Any]


class _Verdict(NamedTuple):
    passed: bool
    description: str
    metadata: Mapping[str, object] | None = None


def _build(
    assets: Iterable[object],
    name: str,
    judge: Callable[[AssetContext], _Verdict],
    severity: CheckSeverity,
    blocking: bool = False,
) -> list[Check]:
    """One check for each asset, as each runs in its own asset's step."""

    def check(context: AssetContext) -> CheckResult:
        passed, description, metadata = judge(context)
        return CheckResult(passed=passed, description=description, metadata=metadata, severity=severity)

    keys = dict.fromkeys(key for each in assets for key in asset_keys.keys(each))
    specs = (CheckSpec(name, asset=key, blocking=blocking) for key in keys)
    return [Check(check, [spec], f"{spec.asset_key.to_python_identifier()}_{name}") for spec in specs]


def _stored(context: AssetContext, limit: int, partition: str | None, is_observation: bool) -> list[_Event]:
    """The newest first."""
    host, key = cast(Instance, context.instance), str(context.asset_key)
    fetch = host.fetch_observations if is_observation else host.fetch_materializations
    events = []
    for record in fetch(AssetRecordsFilter(key, [partition] if partition else None), limit).records:
        stored = record.asset_materialization or record.asset_observation
        metadata: dict[str, Any] = (
            {name: one.value for name, one in stored.metadata.items()} if stored else {}
        )
        if not (is_observation and metadata and all(name.startswith("check/") for name in metadata)):
            default = None if is_observation else record.timestamp
            events.append(_Event(metadata.get(_LAST_UPDATED) or default, metadata))
    return events


def _materializations(context: AssetContext, limit: int, partition: str | None = None) -> list[_Event]:
    return _stored(context, limit, partition, is_observation=False)


def _latest_update(context: AssetContext, partition: str | None = None) -> _Event | None:
    observed = _stored(context, _RECENT, partition, is_observation=True)
    events = [*_materializations(context, 1, partition), *observed[:1]]
    return max(events, key=lambda event: event.timestamp or 0, default=None)


def _timestamps(entries: Mapping[str, float | None]) -> dict[str, rs.MetadataValue]:
    return {name: MetadataValue.timestamp(float(value)) for name, value in entries.items() if value}


def last_update_freshness_checks(
    *,
    assets: Iterable[object],
    lower_bound_delta: timedelta,
    deadline_cron: str | None = None,
    timezone: str = "UTC",
    severity: CheckSeverity = CheckSeverity.WARN,
    blocking: bool = False,
) -> list[Check]:
    """Each passes if its asset was updated within `lower_bound_delta` before now, or before the deadline."""
    allowed = lower_bound_delta.total_seconds()
    parameters = {"timezone": timezone, "lower_bound_delta_seconds": allowed}
    parameters |= {"deadline_cron": deadline_cron} if deadline_cron else {}

    def judge(context: AssetContext) -> _Verdict:
        now, latest = time.time(), _latest_update(context)
        deadlines = timetable(deadline_cron, timezone, Engine.DAGSTER) if deadline_cron else None
        tick, updated = deadlines.latest(now) if deadlines else None, latest.timestamp if latest else None
        earliest = (tick or now) - allowed
        times = {
            "dagster/freshness_lower_bound_timestamp": earliest,
            _LATEST_TICK: tick,
            _LAST_UPDATED: updated,
        }
        if updated is None:
            passed, description = False, "The asset has never been materialized or observed."
        else:
            passed, age = updated >= earliest, timedelta(seconds=round(now - updated))
            description = f"The asset is {'fresh' if passed else 'overdue'}. It was last updated {age} ago."
            times[_FRESH_UNTIL] = (
                (deadlines.after(now) if deadlines else updated + allowed) if passed else None
            )
        return _Verdict(passed, description, {_PARAMETERS: parameters, **_timestamps(times)})

    return _build(assets, "freshness_check", judge, severity, blocking)


def time_partition_freshness_checks(
    *,
    assets: Iterable[object],
    deadline_cron: str,
    timezone: str = "UTC",
    severity: CheckSeverity = CheckSeverity.WARN,
    blocking: bool = False,
) -> list[Check]:
    """Each passes if its asset has the last partition that had ended by the latest deadline."""

    def judge(context: AssetContext) -> _Verdict:
        now, deadlines = time.time(), timetable(deadline_cron, timezone, Engine.DAGSTER)
        windows, tick = context.own.partitions, deadlines.latest(now) or 0
        if not isinstance(windows, TimeWindows):
            raise RiversDagsterError(f"{context.asset_key} has no time partitions to check for freshness.")
        if (expected := last_partition_key(windows, datetime.fromtimestamp(tick, UTC))) is None:
            raise RiversDagsterError(f"No partition of {context.asset_key} had ended by the last deadline.")
        passed = _latest_update(context, expected) is not None
        other = None if passed else _latest_update(context)
        times = {_LATEST_TICK: tick, _LAST_UPDATED: other.timestamp if other else None}
        times[_FRESH_UNTIL] = deadlines.after(now) if passed else None
        parameters = {"timezone": timezone, "deadline_cron": deadline_cron}
        description = f"The partition {expected} {'has arrived' if passed else 'is overdue'}."
        return _Verdict(passed, description, {_PARAMETERS: parameters, **_timestamps(times)})

    return _build(assets, "freshness_check", judge, severity, blocking)


def freshness_checks_sensor(
    *,
    freshness_checks: Sequence[Check],
    minimum_interval_seconds: int | None = None,
    name: str = "freshness_checks_sensor",
    default_status: rs.SensorStatus = rs.SensorStatus.Stopped,
    tags: Mapping[str, object] | None = None,
) -> rs.Sensor:
    """Runs each check that never ran, that passed and may be overdue now, or whose asset has been updated."""
    job = asset_job(f"{name}_requests", Selection.checks(*freshness_checks))

    def evaluate(context: TickContext) -> RunRequest | rs.SkipReason:
        host = context.instance
        waiting = [request.tags for request in host.waiting_requests() if request.job_name == job.name]
        running = [run.tags for run in host.get_runs(RunsFilter(job_name=job.name, statuses=_UNDER_WAY))]
        busy = {check for each in (*waiting, *running) for check in chosen_checks(each) or ()}
        specs = (spec for check in freshness_checks for spec in check.specs)
        due = [spec.key for spec in specs if spec.key not in busy and _is_due(host, spec)]
        if not due:
            return rs.SkipReason("Each freshness check is running, has failed, or cannot be overdue yet.")
        return RunRequest(tags=tags, asset_check_keys=due)

    return rs.Sensor(
        Tick(evaluate),
        name=name,
        job_name=job_name(job),
        minimum_interval=seconds(minimum_interval_seconds),
        default_status=default_status,
    )


def _is_due(host: Instance, spec: CheckSpec) -> bool:
    if (latest := latest_check(host, spec.asset_key, spec.name)) is None:
        return True
    if latest.passed:
        return float(str(latest.metadata.get(_FRESH_UNTIL, 0))) < time.time()
    update = host.get_latest_materialization_event(spec.asset_key)
    return update is not None and update.run_id != latest.run_id and update.timestamp > latest.timestamp


def metadata_bounds_checks(
    *,
    assets: Iterable[object],
    severity: CheckSeverity = CheckSeverity.WARN,
    metadata_key: str,
    min_value: float | None = None,
    max_value: float | None = None,
    exclusive_min: bool = False,
    exclusive_max: bool = False,
) -> list[Check]:
    """Each passes if that entry of its asset's latest materialization is a number within the bounds."""

    def judge(context: AssetContext) -> _Verdict:
        value = next((event.metadata.get(metadata_key) for event in _materializations(context, 1)), None)
        if not isinstance(value, int | float):
            return _Verdict(False, f"The latest materialization has no number `{metadata_key}`.")
        is_low = min_value is not None and (value <= min_value if exclusive_min else value < min_value)
        is_high = max_value is not None and (value >= max_value if exclusive_max else value > max_value)
        where = "too low" if is_low else "too high" if is_high else "within range"
        return _Verdict(not (is_low or is_high), f"`{metadata_key}` is {value}, which is {where}.")

    return _build(assets, f"{re.sub('[^A-Za-z0-9_]', '_', metadata_key)}_bounds_check", judge, severity)


def column_schema_change_checks(
    *, assets: Iterable[object], severity: CheckSeverity = CheckSeverity.WARN
) -> list[Check]:
    """Each passes if the last two materializations of its asset have the same columns and types."""

    def judge(context: AssetContext) -> _Verdict:
        schemas = [event.metadata.get("dagster/column_schema") for event in _materializations(context, 2)]
        if len(schemas) < 2:
            return _Verdict(True, "The asset has been materialized fewer than two times.")
        if None in schemas:
            return _Verdict(False, "One of the last two materializations has no column schema.")
        changes = list(_changes(*({one["name"]: one["type"] for one in each["columns"]} for each in schemas)))  # type: ignore[index]
        return _Verdict(not changes, "\n".join(changes) or "The columns have not changed.")

    return _build(assets, "column_schema_change", judge, severity)


def _changes(new: Mapping[str, str], old: Mapping[str, str]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield f"{name}: {old.get(name, 'absent')} -> {new.get(name, 'absent')}"
