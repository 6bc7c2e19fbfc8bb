"""Type hints with rivers' meaning: they are passed to the IO handler, and results get a shallow check."""

import inspect
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, is_typeddict

import dagster as dg

Function = TypeVar("Function", bound=Callable[..., Any])

_DAGSTER_TYPES = (dg.Config, dg.AssetExecutionContext, dg.Output, dg.MaterializeResult)


def loose_types(function: Function) -> Function:
    """Relax the function's type hints. Dagster refuses unions, `Literal` and more, and checks elements."""
    namespace = inspect.unwrap(function).__globals__
    for name, written in function.__annotations__.items():
        try:
            hint = eval(written, namespace) if isinstance(written, str) else written
        except (NameError, AttributeError):  # It is imported for type checkers alone.
            hint = Any
        function.__annotations__[name] = hint if _is_dagster_type(hint) else _loose(hint, name == "return")
    return function


def _is_dagster_type(hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin is Annotated:
        return get_args(hint)[1:] == get_args(dg.ResourceParam[object])[1:]
    return hint in (None, Any) or (isinstance(origin, type) and issubclass(origin, _DAGSTER_TYPES))


def _loose(hint: Any, is_result: bool) -> dg.DagsterType:
    def passes(_: object, value: object) -> bool:
        return not is_result or isinstance(value, _classes(hint))

    key = f"{'result' if is_result else 'input'} {hint!r}"
    return dg.DagsterType(passes, key=key, typing_type=hint, description=repr(hint))


def _classes(hint: Any) -> tuple[type, ...]:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return tuple(each for member in get_args(hint) for each in _classes(member))
    is_class = isinstance(origin, type) and origin not in (Any, Annotated) and not is_typeddict(origin)
    if not is_class or getattr(origin, "_is_protocol", False):
        return (object,)
    return (float, int) if origin is float else (origin,)
