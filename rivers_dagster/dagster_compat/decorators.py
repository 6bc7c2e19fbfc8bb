"""Decorators that let Dagster call a function the way rivers called it."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import wraps
from typing import Any, TypeVar

import dagster as dg

from rivers_dagster.engines.dagster.private_api import output_names
from rivers_dagster.errors import RiversDagsterError

Function = TypeVar("Function", bound=Callable[..., Any])


def keep_defaults(function: Function) -> Function:
    """Hide the parameters with defaults. rivers leaves them alone, and Dagster takes each for an asset."""
    signature = inspect.signature(function)
    needed = [each for each in signature.parameters.values() if each.default is each.empty]
    function.__signature__ = signature.replace(parameters=needed)  # type: ignore[attr-defined]
    return function


def outputs(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a multi-asset return a dict by asset name, and drop the outputs that the run did not select.

    As in rivers, it fails if it leaves out one that the run did select.
    """

    @wraps(function)
    def blocking(*args: Any, **kwargs: Any) -> Iterator[Any]:
        yield from _selected(function(*args, **kwargs))

    @wraps(function)
    async def awaiting(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        result = function(*args, **kwargs)
        for event in _selected(
            [each async for each in result] if inspect.isasyncgen(result) else await result
        ):
            yield event

    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    wrapper: Callable[..., Any] = awaiting if is_async else blocking
    # The return annotation describes the dict, which Dagster would check against each output.
    signature = inspect.signature(function).replace(return_annotation=inspect.Signature.empty)
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    wrapper.__annotations__ = {
        name: hint for name, hint in function.__annotations__.items() if name != "return"
    }
    return wrapper


def _selected(result: Any) -> Iterator[Any]:
    context = dg.AssetExecutionContext.get()
    names = {key.to_user_string(): name for key, name in output_names(context.assets_def).items()}
    named = result.items() if isinstance(result, Mapping) else ((_name_of(event), event) for event in result)
    selected = context.op_execution_context.selected_output_names
    missing = {asset for asset, name in names.items() if name in selected}
    for asset, value in named:
        if asset not in names:
            raise RiversDagsterError(
                f"{context.op_def.name} has no output {asset!r}. It has {', '.join(names)}."
            )
        if names[asset] in selected:
            missing.discard(asset)
            yield _event(asset, names[asset], value)
    if missing:
        raise RiversDagsterError(f"{context.op_def.name} gave no value for {', '.join(sorted(missing))}.")


def _name_of(event: Any) -> str:
    if isinstance(event, dg.MaterializeResult) and event.asset_key:
        return event.asset_key.to_user_string()
    if isinstance(event, dg.Output):
        return event.output_name
    raise RiversDagsterError(
        f"A multi-asset returns a dict by name, or yields named outputs. It gave {type(event)}."
    )


def _event(asset: str, output_name: str, value: Any) -> Any:
    if not isinstance(value, dg.MaterializeResult | dg.Output):
        return dg.Output(value, output_name)
    shared: dict[str, Any] = {
        "metadata": value.metadata,
        "data_version": value.data_version,
        "tags": value.tags,
    }
    if isinstance(value, dg.Output):
        return dg.Output(value.value, output_name, **shared)
    return dg.MaterializeResult(asset_key=dg.AssetKey.from_user_string(asset), **shared)
