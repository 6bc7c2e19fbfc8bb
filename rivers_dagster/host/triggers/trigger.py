"""A sensor or schedule of an assembled repository, and what one evaluation of it asks for."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Lock
from typing import Literal

import rivers as rs

from rivers_dagster.host.history.queries import Instance
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.triggers.requests import AssetEvent, PartitionChange, RunRequest, SensorResult
from rivers_dagster.host.triggers.resolution import Resolver, Target
from rivers_dagster.host.triggers.ticks import OpenResources, Resources, Tick, TickContext


@dataclass(frozen=True)
class TickOutcome:
    requests: Sequence[StoredRunRequest]
    skip_message: str
    """What to say if there are no requests."""
    cursor: str | None
    state: str | None
    partition_changes: Sequence[PartitionChange]
    asset_events: Sequence[AssetEvent]
    backfills: Sequence[rs.BackfillRequest]
    """rivers' own requests, which rivers launches."""
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Trigger:
    host: Instance
    declared: rs.Sensor | rs.Schedule
    """As the project wrote it."""
    tick: Tick
    target: Target
    open_resources: OpenResources
    ticking: Lock = field(default_factory=Lock)
    """Held during a tick that is no preview."""

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def kind(self) -> Literal["sensor", "schedule"]:
        return "sensor" if isinstance(self.declared, rs.Sensor) else "schedule"

    @property
    def dagster_name(self) -> str:
        return self.tick.part_of or self.name

    def is_on(self, stored_switch: bool | None = None) -> bool:
        """`start` and `stop` overrule the switch that `carry-state` stored, and that the default status."""
        running = rs.SensorStatus.Running if self.kind == "sensor" else rs.ScheduleStatus.Running
        by_default = self.declared.default_status == running
        conditions = self.host.conditions.sensors if self.host.conditions else ()
        if any(each.declared.name == self.name for each in conditions):  # it follows the switches itself
            return by_default
        return self.host.switches.is_on(
            self.dagster_name, by_default if stored_switch is None else stored_switch
        )

    def evaluate(
        self,
        log: logging.Logger,
        *,
        cursor: str | None = None,
        state: str | None = None,
        last_tick_completion_time: float | None = None,
        last_sensor_start_time: float | None = None,
        last_run_key: str | None = None,
        scheduled_execution_time: datetime | None = None,
        is_used: Callable[[str], bool] = lambda run_key: False,
        is_preview: bool = False,
    ) -> TickOutcome:
        """Call the function and check its requests. This stores and launches none of them."""
        host = self.host.for_preview() if is_preview else self.host
        own_tags = (self.declared.tags or {}) if self.kind == "schedule" else {}
        with Resources(self.open_resources) as resources:
            context = TickContext(
                self.name,
                log,
                host,
                resources,
                cursor,
                state,
                last_tick_completion_time,
                last_sensor_start_time,
                last_run_key,
                scheduled_execution_time,
                is_used,
                own_tags,
            )
            result = self.tick.evaluate(context)
        changes, asked = result.dynamic_partitions_requests or (), result.run_requests or ()
        resolver = Resolver(host, self.name, self.target, self._tags(scheduled_execution_time), changes)
        return TickOutcome(
            list(map(resolver.resolve, _new_requests(result, is_used, own_tags))),
            _skip_message(result),
            result.cursor or context.cursor or None,
            state if result.state is None else result.state,
            changes,
            result.asset_events or (),
            [each for each in asked if isinstance(each, rs.BackfillRequest)],
            result.error,
        )

    def _tags(self, scheduled: datetime | None) -> dict[str, str]:
        tags = {f"dagster/{self.kind}_name": self.dagster_name}
        if scheduled:
            tags[".dagster/scheduled_execution_time"] = scheduled.astimezone(UTC).isoformat()
        return tags


def _new_requests(
    result: SensorResult, is_used: Callable[[str], bool], own_tags: Mapping[str, str]
) -> Iterator[RunRequest]:
    seen = set()
    for request in result.run_requests or ():
        if isinstance(request, rs.BackfillRequest):
            continue
        if key := request.run_key:
            if key in seen or is_used(key):
                continue
            seen.add(key)
        if isinstance(request, rs.RunRequest):
            tags = {**own_tags, **(request.tags or {})}
            request = RunRequest(key, None, tags, request.job_name, partition_key=request.partition_key)
        yield request


def _skip_message(result: SensorResult) -> str:
    reason = result.skip_reason
    given = reason.message if isinstance(reason, rs.SkipReason) else reason
    return given or (
        "Every requested run key has been used" if result.run_requests else "No run was requested"
    )
