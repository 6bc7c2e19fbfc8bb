"""Calling the function of a rivers schedule or sensor, as rivers' daemon does."""

import asyncio
import atexit
import inspect
import threading
from collections.abc import Callable, Container, Iterable
from typing import Any, NamedTuple

import dagster as dg
import rivers as rs

from rivers_dagster.engines.rivers.repository import parameters
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.runs.run_requests import Order
from rivers_dagster.in_dagster.hosting import hosted
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.ported import PortedStorage
from rivers_dagster.in_dagster.requests import Requests, Trigger
from rivers_dagster.launch.rivers_surface import config_class


class Tick(NamedTuple):
    requests: list[dg.RunRequest]
    skip: str | None
    cursor: str | None


def _takes_context(function: Callable[..., Any], resources: Container[str]) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    if first is None or first.name in resources or first.kind in (first.VAR_POSITIONAL, first.VAR_KEYWORD):
        return False
    return first.default is first.empty or first.name == "context" or "Context" in str(first.annotation)


class Evaluator:
    """Resources stay open from one tick to the next, until the process ends."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._session = Session(layout.repository)
        self._lock = threading.Lock()
        self._closes_at_exit = False

    def call(
        self, trigger: Trigger, context: Any, make_context: Callable[[type | None], object]
    ) -> tuple[Any, list[Order]]:
        """The function's result and, for a ported one, its run requests in full.

        `make_context` builds rivers' context from the function's config class.
        """
        function = trigger.evaluation_fn
        if function is None:
            return rs.RunRequest(), []
        scrubber = self._layout.launchpad.scrubber([trigger.name])
        hosting = hosted(
            self._layout, self._session, lambda: context.instance, context.log, [trigger.name], scrubber.text
        )
        try:
            resources = self._resources(parameters(function))
            takes_context = _takes_context(function, resources)
            arguments = [make_context(config_class(function))] if takes_context else []
            with hosting as storage:
                result = function(*arguments, **resources)
                result = asyncio.run(result) if inspect.iscoroutine(result) else result
                result = list(result) if inspect.isgenerator(result) else result
            return result, storage.orders if isinstance(storage, PortedStorage) else []
        except Exception as error:
            clean = scrubber.error(error)
        raise clean

    def _resources(self, names: Iterable[str]) -> dict[str, Any]:
        with self._lock:
            keys = self._layout.repository.resources.keys() & names
            if keys and not self._closes_at_exit:
                atexit.register(self._session.close)
                self._closes_at_exit = True
            return self._session.resources(keys)

    def tick(self, trigger: Trigger, context: Any, make_context: Callable[[type | None], object]) -> Tick:
        result, orders = self.call(trigger, context, make_context)
        skip, cursor = None, None
        if isinstance(result, rs.SensorResult):
            skip, cursor, result = result.skip_reason, result.cursor, result.run_requests
        requests = Requests(self._layout, trigger, lambda: context.instance)
        converted = list(map(requests.convert_order, orders))
        for item in result if isinstance(result, list | tuple) else [result]:
            if isinstance(item, rs.SkipReason):
                skip = item
            elif isinstance(item, rs.RunRequest | rs.BackfillRequest):
                converted += [] if orders and isinstance(item, rs.RunRequest) else requests.convert(item)
            elif item is not None:
                raise RiversDagsterError(
                    f"{trigger.name} returned a {type(item).__name__}. Return run requests or a SkipReason."
                )
        if skip and converted and not orders:
            raise RiversDagsterError(f"{trigger.name} returned both run requests and a SkipReason.")
        return Tick([], skip.message, cursor) if skip else Tick(converted, None, cursor)
