"""The ticks of a sensor or schedule under the daemon, and their previews.

rivers forgets when a sensor last ticked, makes up no missed tick of a schedule, and has its own rules for
clock changes. So whether a tick is due is decided here, from the stored state. rivers' own ticks ask first. A
tick that they miss is made by the monitor, and reported in rivers' next one.
"""

import logging
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import rivers as rs

from rivers_dagster.cron import zone
from rivers_dagster.cron.dialects import parse
from rivers_dagster.cron.ticks import Timetable
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.host.automation.switches import stored_switch
from rivers_dagster.host.runs import positional_requests
from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.host.triggers.outbox import Outbox
from rivers_dagster.host.triggers.requests import AddPartitions
from rivers_dagster.host.triggers.state import TriggerState, TriggerStore
from rivers_dagster.host.triggers.trigger import TickOutcome, Trigger
from rivers_dagster.rivers_internals.durations import sensor_interval

# How long the monitor leaves a due tick to rivers.
_GRACE_SECONDS = 3


@dataclass
class TickReport:
    """What rivers' tick history is yet to be told."""

    lines: list[str] = field(default_factory=list)
    backfills: list[rs.BackfillRequest] = field(default_factory=list)
    cursor: str | None = None
    has_failed: bool = False


class LiveTrigger:
    """Serves one trigger, from one start of the daemon."""

    def __init__(self, trigger: Trigger, outbox: Outbox) -> None:
        self.trigger, self._outbox = trigger, outbox
        self._store = outbox.store(trigger.kind, trigger.name)
        self._report = TickReport()
        self._rivers_keeps_time = False
        """The sensor's last tick was rivers' own, so rivers' next one is on time."""
        self._next_due: float | None = None
        host = trigger.host
        self._is_on = trigger.is_on(stored_switch(host.storage, host.location, trigger.dagster_name))
        with trigger.ticking:
            stored = self._store.load()
            state = self._started(stored or _earlier_state(self._store, use_run_keys=True))
            if state != stored and (stored or self._is_on):
                self._store.save(state)
        self._plan(state)

    def _started(self, state: TriggerState) -> TriggerState:
        """A schedule makes up no tick from the time when it was stopped, or had another cron."""
        declared, now = self.trigger.declared, time.time()
        if not self._is_on:
            return replace(state, started=None, last_tick=state.last_tick if self._is_sensor else None)
        state = replace(state, started=state.started or state.last_tick or now)
        if isinstance(declared, rs.Sensor):
            return state
        timetable = f"{declared.cron_schedule} {declared.timezone or 'UTC'}"
        goes_on = state.last_tick is not None and state.timetable in (None, timetable)
        # This may be called by the schedule's first tick, a moment after that was due.
        since = state.last_tick if goes_on else self._outbox.started
        return replace(state, last_tick=since, timetable=timetable)

    @property
    def _is_sensor(self) -> bool:
        return self.trigger.kind == "sensor"

    @cached_property
    def _timetable(self) -> Timetable:
        schedule = self.trigger.declared
        assert isinstance(schedule, rs.Schedule)
        return Timetable(
            parse(schedule.cron_schedule, Engine.RIVERS), zone(schedule.timezone), Engine.DAGSTER
        )

    def _plan(self, state: TriggerState) -> None:
        declared, now = self.trigger.declared, time.time()
        if not self._is_on:
            self._next_due = None
        elif isinstance(declared, rs.Sensor):
            last, interval = state.last_tick, sensor_interval(declared.name, declared.minimum_interval)
            self._next_due = now if last is None else min(last, now) + interval.total_seconds()
        else:
            self._next_due = self._timetable.after(state.last_tick or now)

    @property
    def is_overdue(self) -> bool:
        if self._rivers_keeps_time or self._next_due is None or self.trigger.ticking.locked():
            return False
        return time.time() > self._next_due + _GRACE_SECONDS * self.trigger.is_on()

    def _is_due(self) -> bool:
        return self._next_due is not None and time.time() >= self._next_due

    def tick_for_rivers(self, log: logging.Logger) -> TickReport:
        with self.trigger.ticking:
            if self._rivers_keeps_time or self._is_due():
                self._rivers_keeps_time = self._is_sensor
                self._report.lines.insert(0, self._tick(log))
            report, self._report = self._report, TickReport()
            report.cursor = (self._store.load() or TriggerState()).cursor if self._is_sensor else None
        if report.has_failed:
            raise RiversDagsterError("\n".join(report.lines))
        if not self._is_on:
            name = self.trigger.dagster_name
            report.lines.append(f"It was switched off in Dagster. To start it, pass start=[{name!r}].")
        elif not report.lines:
            due = datetime.fromtimestamp(self._next_due or 0).astimezone().isoformat(" ", "seconds")
            report.lines.append(f"The next tick is not due until {due}.")
        return report

    def unseen_ticks(self) -> list[str]:
        """Those of a trigger that only a stored switch has started, so that rivers never ticks it."""
        if self.trigger.is_on() or not self._report.lines or self.trigger.ticking.locked():
            return []
        report, self._report = self._report, TickReport()
        return [f"{self.trigger.name}: {line}" for line in report.lines]

    def tick_overdue(self) -> None:
        log = logging.getLogger(f"rivers_dagster.{self.trigger.kind}.{self.trigger.name}")
        with self.trigger.ticking:
            if self._rivers_keeps_time or not self._is_due():
                return
            began = datetime.now().astimezone().isoformat(" ", "seconds")
            try:
                said = self._tick(log)
            except Exception as error:
                log.exception("The tick of %s failed.", self.trigger.name)
                self._report.has_failed = True
                said = f"Failed with {type(error).__name__}: {error}"
            self._report.lines.append(f"At {began}: {said}")

    def _tick(self, log: logging.Logger) -> str:
        self._outbox.recover()
        before, now = self._store.load() or TriggerState(), time.time()
        # As in Dagster, only the latest of a schedule's missed ticks is made up.
        moment = now if self._is_sensor else self._timetable.latest(now) or now
        ticked = replace(before, last_tick=moment)
        self._plan(ticked)
        try:
            scheduled = None if self._is_sensor else datetime.fromtimestamp(moment, self._timetable.timezone)
            outcome = _evaluate(self.trigger, self._store, before, log, scheduled)
            self._report_events(outcome)
        except Exception:
            self._store.save(ticked)
            raise
        keys = [request.run_key for request in outcome.requests if request.run_key]
        last_run_key = keys[-1] if keys else before.last_run_key
        after = replace(ticked, cursor=outcome.cursor, state=outcome.state, last_run_key=last_run_key)
        self._outbox.commit(self._store, after, outcome.requests, outcome.partition_changes)
        self._report.backfills += outcome.backfills
        if outcome.error:
            raise RiversDagsterError(outcome.error)
        return _summary(outcome)

    def _report_events(self, outcome: TickOutcome) -> None:
        """They come before the commit, so a crash may repeat one, as in Dagster, and loses none."""
        host, named = self.trigger.host, {event.partition for event in outcome.asset_events}
        keys = [Selection.assets(event.asset_key).resolve(host.catalog) for event in outcome.asset_events]
        for change in outcome.partition_changes:
            needed = [key for key in change.partition_keys if key in named]
            if needed and isinstance(change, AddPartitions):
                host.add_dynamic_partitions(change.partitions_def_name, needed)
        for (key,), event in zip(keys, outcome.asset_events, strict=True):
            report(host, key, event)


def preview(
    trigger: Trigger, log: logging.Logger, cursor: str | None, scheduled: datetime | None = None
) -> TickOutcome:
    """What a tick would ask for now. `cursor` stands in for the stored one."""
    store = TriggerStore(trigger.host.storage, trigger.kind, trigger.name, trigger.host.location)
    state = store.load() or _earlier_state(store, use_run_keys=False)
    state = state if cursor is None else replace(state, cursor=cursor or None)
    return _evaluate(trigger, store, state, log, scheduled, is_preview=True)


def _evaluate(
    trigger: Trigger,
    store: TriggerStore,
    state: TriggerState,
    log: logging.Logger,
    scheduled: datetime | None,
    is_preview: bool = False,
) -> TickOutcome:
    if scheduled:  # its run keys count only within the tick
        return trigger.evaluate(log, scheduled_execution_time=scheduled, is_preview=is_preview)
    return trigger.evaluate(
        log,
        cursor=state.cursor,
        state=state.state,
        last_tick_completion_time=state.last_tick,
        last_sensor_start_time=state.started,
        last_run_key=state.last_run_key,
        is_used=store.is_used,
        is_preview=is_preview,
    )


def _earlier_state(store: TriggerStore, use_run_keys: bool) -> TriggerState:
    """From rivers' own tick history, which is all that release 0.1.0 and plain rivers triggers keep."""
    ticks = [
        each for each in store.storage.get_ticks(store.name, 20) if each.automation_type.lower() == store.kind
    ]
    state = (
        TriggerState(ticks[0].cursor or None, last_tick=ticks[0].timestamp / 1e9) if ticks else TriggerState()
    )
    if store.kind != "sensor":
        return state
    keys = positional_requests.last_run_keys(store.storage, store.name)
    for key in keys if use_run_keys else ():
        store.use_run_key(key)
    last = keys[-1] if keys else key_values.read(store.storage, f"last-run-key/{store.name}")
    return replace(state, last_run_key=last)


def _summary(outcome: TickOutcome) -> str:
    def described(request: StoredRunRequest) -> str:
        what = request.job_name if request.assets is None else some(request.assets)
        partition = f" [{request.rivers_key}]" if request.partition_key else ""
        return f"{what}{partition}" + (f" (run key {request.run_key})" if request.run_key else "")

    if not (count := len(outcome.requests)):
        return outcome.skip_message
    shown = "; ".join(map(described, outcome.requests[:20])) + ("; ..." if count > 20 else "")
    return f"Requested {count} run{'s' * (count > 1)}: {shown}"
