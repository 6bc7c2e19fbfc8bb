"""Ops as plain functions, which a graph calls one after another within a single step.

rivers' own graphs store each task's value under one name for all runs, and cannot call a task twice.
"""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import wraps
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.compat.context import AssetContext
from rivers_dagster.compat.declarations import step
from rivers_dagster.compat.failures import FinalFailure
from rivers_dagster.compat.host import JobPlan
from rivers_dagster.compat.jobs import AssetJob, text_tags
from rivers_dagster.compat.nodes import CONTEXT_NAMES, hints_of
from rivers_dagster.compat.resources import on_context
from rivers_dagster.compat.selection import Catalog, Selection
from rivers_dagster.compat.type_checks import check_type

_NO_VALUE = object()
"""What an op gives if it failed, or if an op before it did."""


@dataclass
class _Graph:
    context: AssetContext
    errors: list[BaseException] = field(default_factory=list)


_RUNNING: ContextVar[_Graph | None] = ContextVar("graph", default=None)


@dataclass(frozen=True)
class Op:
    function: Callable[..., Any]
    name: str | None = None
    description: str | None = None
    required_resource_keys: Collection[str] = ()

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        if (running := _RUNNING.get()) is None:
            return self.function(*inputs, **named)
        if any(map(_is_absent, (*inputs, *named.values()))):
            return _NO_VALUE
        token = _RUNNING.set(None)
        try:
            return self._run(running.context, inputs, named)
        except (Exception, FinalFailure) as error:
            running.context.log.exception("%s failed", self.name or self.function.__name__)
            running.errors.append(error)
            return _NO_VALUE
        finally:
            _RUNNING.reset(token)

    def _run(self, context: AssetContext, inputs: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
        name, hints = self.name or self.function.__name__, hints_of(self.function)
        parameters = list(inspect.signature(self.function).parameters)
        takes_context = bool(parameters) and parameters[0] in CONTEXT_NAMES
        wanted = parameters[takes_context:]
        resources = [one for one in wanted if one in context.pool.definitions and one not in named]
        # Further inputs only order the ops. Each op gets its own copy, as it did from Dagster's files.
        given = dict(zip((one for one in wanted if one not in resources), inputs, strict=False))
        given |= {one: named[one] for one in wanted if one in named}
        given = {parameter: deepcopy(value) for parameter, value in given.items()}
        for parameter, value in given.items():
            check_type(value, hints.get(parameter, Any), f"The input {parameter!r} of {name}")
        with context.pool.open([*resources, *self.required_resource_keys], context.run.run_id) as opened:
            shown = SimpleNamespace(**{key: on_context(one) for key, one in opened.items()})
            own = replace(context, resources=shown, op_name=name)
            returned = self.function(
                *[own] * takes_context, **given, **{one: opened[one] for one in resources}
            )
            value = _value_of(returned)
        check_type(value, hints.get("return", Any) if value is returned else Any, f"The value of {name}")
        return value


def _is_absent(value: Any) -> bool:
    return value is _NO_VALUE or (type(value) is list and any(one is _NO_VALUE for one in value))


def _value_of(returned: Any) -> Any:
    if inspect.iscoroutine(returned):
        returned = asyncio.run(returned)
    if inspect.isgenerator(returned):
        returned = next(iter(list(returned)), None)
    return returned.value if isinstance(returned, rs.Output) else returned


def op(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    return Op(function, **options) if function else lambda function: Op(function, **options)


def graph(function: Callable[..., Any]) -> Callable[..., Any]:
    """Goes on a function that calls ops. When one fails, those that do not need its value still run."""

    @wraps(function)
    def run(*arguments: Any, **inputs: Any) -> Any:
        if _RUNNING.get():
            return function(*arguments, **inputs)
        token = _RUNNING.set(running := _Graph(*arguments))
        try:
            value = function(**inputs)
        finally:
            _RUNNING.reset(token)
        if running.errors:
            raise running.errors[0]
        return value

    signature = inspect.signature(function)
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_ONLY)
    vars(run)["__signature__"] = signature.replace(parameters=[context, *signature.parameters.values()])
    return run


@dataclass(frozen=True)
class OpJob(AssetJob):
    """Runs one asset of its own name, which no selection of the project's assets includes."""

    asset: Any = None

    def plan(self, catalog: Catalog) -> JobPlan:
        return JobPlan((self.asset.name,), self.tags, self.config, self.retry)


def op_job(
    function: Callable[[], Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Any:
    def decorate(function: Callable[[], Any]) -> OpJob:
        call_ops = graph(function)

        @step(is_job=True)
        def run(context: AssetContext) -> None:
            call_ops(context)

        run.__doc__ = description or function.__doc__
        asset = rs.Asset(name=name or function.__name__)(run)
        return OpJob(asset.name, Selection.assets(asset), text_tags(tags), asset=asset)

    return decorate(function) if function else decorate
