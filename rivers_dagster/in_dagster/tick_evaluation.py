"""Calling the function of a rivers schedule or sensor, as rivers' daemon does."""

import asyncio
import atexit
import inspect
import threading
from collections.abc import Callable, Container, Iterable
from datetime import datetime
from typing import Any, NamedTuple

import dagster as dg
import rivers as rs

from rivers_dagster.cron import zone
from rivers_dagster.engines.rivers.attempts import with_user_traceback
from rivers_dagster.engines.rivers.repository import parameters
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.requests import Requests, Trigger, ported_trigger
from rivers_dagster.in_dagster.storage import Pending, Storage
from rivers_dagster.in_dagster.user_code_context import hosted
from rivers_dagster.launch.rivers_surface import config_class


class Tick(NamedTuple):
    requests: list[dg.RunRequest]
    skip: str | None
    cursor: str | None
    pending: Pending | None = None


def _takes_context(function: Callable[..., Any], resources: Container[str]) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    if first is None or first.name in resources or first.kind in (first.VAR_POSITIONAL, first.VAR_KEYWORD):
        return False
    return first.default is first.empty or first.name == "context" or "Context" in str(first.annotation)


def _is_preview(context: Any) -> bool:
    """Dagster's daemon gives each tick a log key, and its webserver gives a Preview none."""
    return getattr(context, "instance_ref", None) is not None and context.log_key is None


def _evaluate_ported(trigger: Any, given: Any, context: Any, storage: Storage) -> Any:
    """`given` is rivers' context of the tick, and `context` is Dagster's."""
    if trigger.kind == "sensor":
        known = ("cursor", "last_tick_completion_time", "last_sensor_start_time", "last_run_key")
        outcome = trigger.evaluate(given.log, **{name: getattr(context, name) for name in known})
        storage.pending = storage.pending or Pending()
    else:
        moment = datetime.fromisoformat(given.scheduled_execution_time)
        timezone = zone(trigger.declared.timezone)
        outcome = trigger.evaluate(given.log, scheduled_execution_time=moment.astimezone(timezone))
    for change in outcome.partition_changes:
        trigger.host.change_dynamic_partitions(type(change).__name__ == "AddPartitions", *change)
    for event in outcome.asset_events:
        (key,) = Selection.assets(event.asset_key).resolve(trigger.host.catalog)
        report(trigger.host, key, event)
    return outcome


class Evaluator:
    """Resources stay open from one tick to the next, until the process ends."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._session = Session(layout.repository)
        self._lock = threading.Lock()
        self._closes_at_exit = False

    def call(
        self, trigger: Trigger, context: Any, make_context: Callable[[type | None], object]
    ) -> tuple[Any, Pending | None]:
        """The function's result or, for a ported one, its `TickOutcome`, and the changes left to Dagster.

        `make_context` builds rivers' context from the function's config class.
        """
        function = trigger.evaluation_fn
        if function is None:
            return rs.RunRequest(), None
        scrubber = self._layout.launchpad.scrubber([trigger.name])
        hosting = hosted(
            self._layout, self._session, lambda: context.instance, context.log, [trigger.name], scrubber
        )
        try:
            resources = self._resources(parameters(function))
            takes_context = _takes_context(function, resources)
            arguments = [make_context(config_class(function))] if takes_context else []
            with hosting as storage:
                storage.pending = Pending() if _is_preview(context) else None
                if ported := ported_trigger(self._layout, trigger):
                    result = _evaluate_ported(ported, arguments[0], context, storage)
                else:
                    result = function(*arguments, **resources)
                    result = asyncio.run(result) if inspect.iscoroutine(result) else result
                    result = list(result) if inspect.isgenerator(result) else result
                return result, storage.pending
        except Exception as error:
            clean = scrubber.error(with_user_traceback(error))
        raise clean

    def _resources(self, names: Iterable[str]) -> dict[str, Any]:
        with self._lock:
            keys = self._layout.repository.resources.keys() & names
            if keys and not self._closes_at_exit:
                atexit.register(self._session.close)
                self._closes_at_exit = True
            return self._session.resources(keys)

    def tick(self, trigger: Trigger, context: Any, make_context: Callable[[type | None], object]) -> Tick:
        result, pending = self.call(trigger, context, make_context)
        tick = self._converted(trigger, context, result)
        skip = tick.skip and self._layout.launchpad.scrubber([trigger.name]).text(tick.skip)
        return tick._replace(skip=skip, pending=pending)

    def _converted(self, trigger: Trigger, context: Any, result: Any) -> Tick:
        requests = Requests(self._layout, trigger, lambda: context.instance)
        if ported_trigger(self._layout, trigger):
            runs = list(map(requests.convert_stored, result.requests))
            runs += (run for backfill in result.backfills for run in requests.convert(backfill))
            cleared = "" if getattr(context, "cursor", None) else None
            return Tick(runs, None if runs else result.skip_message, result.cursor or cleared)
        skip, cursor, converted = None, None, []
        if isinstance(result, rs.SensorResult):
            skip, cursor, result = result.skip_reason, result.cursor, result.run_requests
        for item in result if isinstance(result, list | tuple) else [result]:
            if isinstance(item, rs.SkipReason):
                skip = item
            elif isinstance(item, rs.RunRequest | rs.BackfillRequest):
                converted += requests.convert(item)
            elif item is not None:
                raise RiversDagsterError(
                    f"{trigger.name} returned a {type(item).__name__}. Return run requests or a SkipReason."
                )
        if skip and converted:
            raise RiversDagsterError(f"{trigger.name} returned both run requests and a SkipReason.")
        return Tick([], skip.message, cursor) if skip else Tick(converted, None, cursor)
