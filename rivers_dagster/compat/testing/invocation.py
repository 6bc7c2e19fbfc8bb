"""Calling a definition's function directly, as Dagster does: with resources set up and types checked."""

import inspect
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.nodes import CONTEXT_NAMES, hints_of, is_step_config, value_hint
from rivers_dagster.compat.execution.type_checks import check_type
from rivers_dagster.compat.ops.definitions import Nothing
from rivers_dagster.compat.resources.definitions import Resource, ResourceDefinition
from rivers_dagster.compat.resources.lifecycle import ProjectResources
from rivers_dagster.compat.testing.contexts import DirectAssetContext, DirectTickContext
from rivers_dagster.compat.testing.results import MaterializeResult, result
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.config import resolved, schema_model, schema_values, step_config
from rivers_dagster.host.steps.errors import FinalFailure


def invoke(
    function: Callable[..., Any],
    arguments: tuple[object, ...],
    keywords: Mapping[str, object],
    config_schema: Mapping[str, Any] | None = None,
    checks_output: bool = False,
) -> Any:
    """What the caller leaves out is taken from the context's resources and config."""
    signature, hints = inspect.signature(function), hints_of(function)
    first = next(iter(signature.parameters), None)
    context: object
    if arguments and first not in CONTEXT_NAMES and _is_spare(arguments[0], signature):
        context, arguments = arguments[0], arguments[1:]
    else:
        context = next((one for one in (*arguments[:1], *keywords.values()) if _is_context(one)), None)
    given = signature.bind_partial(*arguments, **keywords)
    with ExitStack() as stack:
        _set_up(given.arguments, hints, stack)
        for name in signature.parameters.keys() - given.arguments.keys():
            given.arguments |= _from_context(context, name, hints.get(name))
        if config_schema and isinstance(context, DirectAssetContext):
            context.op_config = schema_values(
                step_config(schema_model(config_schema), context.op_config, None)
            )
        returned = function(*given.args, **given.kwargs)
        if inspect.isgenerator(returned):
            return result(_closing(returned, stack.pop_all()))
        if inspect.iscoroutine(returned):
            return result(_awaiting(returned, stack.pop_all()))
    if checks_output and not inspect.isasyncgen(returned):
        value = returned.value if isinstance(returned, rs.Output) else returned
        if not isinstance(value, MaterializeResult):
            hint = value_hint(hints.get("return", Any))
            _check(value, None if hint is Nothing else hint, f"The value of {function.__name__}")
    return result(returned)


def _is_spare(context: object, signature: inspect.Signature) -> bool:
    """Dagster takes a context for a function that has none. A tick's parameter for it may have any name."""
    if not isinstance(context, DirectTickContext):
        return isinstance(context, DirectAssetContext)
    annotations = (one.annotation for one in signature.parameters.values())
    return all(isinstance(one, type) and issubclass(one, Resource) for one in annotations)


def _is_context(value: object) -> bool:
    return isinstance(value, DirectAssetContext | DirectTickContext)


def _set_up(arguments: dict[str, Any], hints: Mapping[str, Any], stack: ExitStack) -> None:
    resources = {
        name: value for name, value in arguments.items() if isinstance(value, Resource | ResourceDefinition)
    }
    arguments |= stack.enter_context(ProjectResources(resources).open(resources))
    if is_step_config(type(arguments.get("config"))):
        arguments["config"] = resolved(arguments["config"], None)


def _from_context(context: object, name: str, hint: Any) -> dict[str, object]:
    if isinstance(context, DirectTickContext):
        try:
            return {name: context.resources[name]}
        except RiversDagsterError:
            return {}
    step = context if isinstance(context, DirectAssetContext) else None
    if name == "config" and is_step_config(hint):
        return {name: (step and step.config) or step_config(hint, (step and step.op_config) or {}, None)}
    opened = step.resources.original_resource_dict if step else {}
    return {name: opened[name]} if name in opened else {}


def _check(value: object, hint: Any, what: str) -> None:
    try:
        check_type(value, hint, what)
    except FinalFailure as failure:
        raise RiversDagsterError(str(failure)) from None


def _closing(generator: Generator[object, None, None], resources: ExitStack) -> Generator[object, None, None]:
    with resources:
        yield from generator


async def _awaiting(coroutine: Any, resources: ExitStack) -> object:
    with resources:
        return await coroutine
