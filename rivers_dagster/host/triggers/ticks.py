"""`@tick`: a sensor's or schedule's function, called as Dagster calls it."""

import inspect
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, update_wrapper
from typing import Any, overload

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.history.queries import Instance
from rivers_dagster.host.resources import on_context
from rivers_dagster.host.runs.jobs import AssetJob
from rivers_dagster.host.selection import Selection
from rivers_dagster.host.triggers.requests import PartitionChange, RunRequest, SensorResult
from rivers_dagster.host.triggers.run_selectors import WatchedRuns

OpenResources = Callable[[list[str]], AbstractContextManager[Mapping[str, Any]]]
TickFunction = Callable[..., object]

_CONTEXT_OR_EVENT = re.compile(
    r"\b(TickContext|(Sensor|Schedule)EvaluationContext|MaterializationEvent|EventLogEntry)\b"
)


class Resources(ExitStack):
    """Each resource is set up on first use, and torn down when the tick ends."""

    def __init__(self, open_resources: OpenResources) -> None:
        super().__init__()
        self._open = cache(lambda name: self.enter_context(open_resources([name]))[name])

    def __getitem__(self, name: str) -> Any:
        """As a parameter is given it."""
        return self._open(name)

    def __getattr__(self, name: str) -> Any:
        value = on_context(self[name])
        setattr(self, name, value)
        return value


@dataclass
class TickContext:
    name: str
    log: logging.Logger
    instance: Instance
    resources: Resources
    cursor: str | None = None
    state: str | None = None
    last_tick_completion_time: float | None = None
    last_sensor_start_time: float | None = None
    last_run_key: str | None = None
    scheduled_execution_time: datetime | None = None
    is_run_key_used: Callable[[str], bool] = lambda run_key: False
    schedule_tags: Mapping[str, str] | None = None
    """Dagster gives them only to a run for which the function gave no request of its own."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further attributes, for the sensors that watch something."""

    @property
    def sensor_name(self) -> str:
        return self.name

    _schedule_name = sensor_name

    @property
    def last_completion_time(self) -> float | None:
        return self.last_tick_completion_time

    @property
    def is_first_tick_since_sensor_start(self) -> bool:
        last = self.last_tick_completion_time
        return not last or (self.last_sensor_start_time or 0) > last

    @property
    def is_preview(self) -> bool:
        return self.instance.is_preview

    @property
    def is_made_up(self) -> bool:
        """Whether this is a schedule's tick that was due before the daemon started."""
        scheduled, started = self.scheduled_execution_time, self.instance.daemon_start
        return not self.is_preview and scheduled is not None and scheduled.timestamp() < started

    def update_cursor(self, cursor: str | None) -> None:
        self.cursor = cursor

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["details"][name]
        except KeyError:
            raise AttributeError(f"On rivers, the context of a tick has no {name!r}.") from None


@dataclass(frozen=True)
class WatchedAssets:
    selection: Selection


class Tick:
    """Takes effect when the repository is assembled. Until then, calling it calls the function."""

    def __init__(
        self,
        function: TickFunction,
        selection: object = None,
        evaluate: Callable[[TickContext], SensorResult] | None = None,
        watches: WatchedAssets | WatchedRuns | None = None,
    ) -> None:
        update_wrapper(self, function)
        self.function, self.watches = function, watches
        self.jobs: Sequence[AssetJob | rs.Job] = ()
        """Those that its requests choose among."""
        self.part_of: str | None = None
        """For a further cron of a Dagster schedule, that schedule's name."""
        self.shown: Iterable[str] = ()
        """The assets that rivers lists for it, if it has no target."""
        self.selection = None if selection is None else Selection.of(selection)
        self.evaluate = evaluate or (lambda context: call(function, context))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def tick(function: TickFunction, /) -> Tick: ...
@overload
def tick(*, selection: object) -> Callable[[TickFunction], Tick]: ...
def tick(function: TickFunction | None = None, /, *, selection: object = None) -> Any:
    """Goes under `@rs.Sensor` or `@rs.Schedule`. `selection` is what a request runs if it names no job."""
    return Tick(function) if function else lambda function: Tick(function, selection)


def call(function: TickFunction, context: TickContext, *extra: object) -> SensorResult:
    """As in Dagster, a parameter with a resource's annotation is that resource. The rest go by position."""
    given = iter((context, *extra))
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        value = next(given, None) if _is_positional(parameter) else None
        if value is not None or parameter.default is parameter.empty:
            arguments[name] = context.resources[name] if value is None else value
    cursor = context.cursor
    returned = function(**arguments)
    if isinstance(returned, dict) and context.scheduled_execution_time:  # a schedule may give only its config
        returned = RunRequest(run_config=returned, tags=context.schedule_tags)
    listed = returned if isinstance(returned, list | tuple) else [returned]
    items = [
        item for item in (_drain(returned) if inspect.isgenerator(returned) else listed) if item is not None
    ]
    if len(items) > 1 and any(isinstance(item, rs.SkipReason | SensorResult) for item in items):
        raise RiversDagsterError(f"{context.name} gave a SkipReason or a SensorResult, and more beside it.")
    result = merge(items)
    _require_consistent(context.name, result.dynamic_partitions_requests or ())
    if result.cursor and context.cursor != cursor:
        raise RiversDagsterError(f"{context.name} set its cursor both in its result and by update_cursor.")
    return result


def _require_consistent(trigger: str, changes: Sequence[PartitionChange]) -> None:
    named = Counter(
        (change.partitions_def_name, key) for change in changes for key in set(change.partition_keys)
    )
    for name, key in (pair for pair, count in named.items() if count > 1):
        raise RiversDagsterError(f"{trigger} has more than one request to add or delete {key!r} of {name!r}.")


def _is_positional(parameter: inspect.Parameter) -> bool:
    annotation = parameter.annotation
    written = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    is_named_so = parameter.name in ("context", "_context", "_", "asset_event")
    return annotation is parameter.empty or is_named_so or _CONTEXT_OR_EVENT.search(written) is not None


def _drain(generator: Any) -> Iterable[object]:
    returned = yield from generator
    yield from returned if isinstance(returned, list) else [returned]


def merge(items: Iterable[object]) -> SensorResult:
    """One result from all that a function returned or yielded."""
    result = SensorResult()
    requests: list[Any] = []
    for item in items:
        match item:
            case None:
                pass
            case RunRequest() | rs.RunRequest() | rs.BackfillRequest():
                requests.append(item)
            case rs.SkipReason():
                result = replace(result, skip_reason=item)
            case SensorResult() | rs.SensorResult():
                requests += item.run_requests or ()
                result = SensorResult(
                    None,
                    item.skip_reason or result.skip_reason,
                    item.cursor or result.cursor,
                    _both(result, item, "dynamic_partitions_requests"),
                    _both(result, item, "asset_events"),
                )
            case _:
                raise RiversDagsterError(
                    f"A tick gave a {type(item).__name__}, which is no request or result."
                )
    return replace(result, run_requests=requests)


def _both(one: object, other: object, name: str) -> list[Any]:
    return [*(getattr(one, name, None) or ()), *(getattr(other, name, None) or ())]
