"""Dagster checks inputs as well as outputs, and the elements of lists, sets, tuples and dictionaries."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from operator import or_
from types import UnionType
from typing import Any, Protocol, Union, cast, get_args, get_origin

import rivers as rs

from rivers_dagster.host.steps.errors import FinalFailure

_CHECKED_AS: dict[object, object] = {Sequence: list, Mapping: dict}


class Schema(Protocol):
    """A pandera schema or model."""

    def validate(self, value: object, /, *, lazy: bool) -> object: ...


@dataclass(frozen=True)
class TypeCheck:
    success: bool
    description: str | None = None
    metadata: Mapping[str, object] | None = None


@dataclass(frozen=True)
class ValueType:
    """A type whose values are those that a function accepts. That function is given no context."""

    type_check_fn: Callable[[None, Any], bool | TypeCheck]
    key: str | None = None
    name: str | None = None
    _: KW_ONLY
    description: str | None = None
    typing_type: object = Any

    def check(self, value: object, what: str) -> None:
        try:
            verdict = self.type_check_fn(None, value)
        except Exception as error:
            raise FinalFailure(f"{what} could not be checked: {error}") from error
        verdict = TypeCheck(verdict) if isinstance(verdict, bool) else verdict
        if not (isinstance(verdict, TypeCheck) and verdict.success):
            why = getattr(verdict, "description", f"Its check gave {verdict!r:.80}.")
            raise FinalFailure(f"{what} should be of type {self.name or self.key}. {why or ''}".strip())


def python_type(
    python_type: type | tuple[type, ...],
    key: str | None = None,
    name: str | None = None,
    description: str | None = None,
) -> ValueType:
    """A type whose values are the instances of a class, or of one of several."""
    kinds = python_type if isinstance(python_type, tuple) else (python_type,)
    name = name or key or " or ".join(kind.__name__ for kind in kinds)
    return ValueType(
        lambda _, value: isinstance(value, kinds),
        key,
        name,
        typing_type=reduce(or_, kinds),
        description=description,
    )


def check_type(value: object, hint: object, what: str) -> None:
    """As in Dagster, a wrong type is not retried."""
    if isinstance(hint, ValueType):
        hint.check(value, what)
    elif not _fits(value, hint):
        raise FinalFailure(f"{what} should be of type {getattr(hint, '__name__', hint)}: got {value!r:.200}")


def check_schema(value: object, schema: Schema, what: str) -> None:
    try:
        schema.validate(value, lazy=True)
    except Exception as error:
        raise FinalFailure(f"{what} does not fit its schema: {error}") from error


def _fits(value: object, hint: object) -> bool:
    if hint is None or hint is type(None):
        return value is None
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, argument) for argument in arguments)
    origin = _CHECKED_AS.get(origin, origin) if arguments else origin
    if origin is Any or origin is rs.Output or not isinstance(origin, type):
        return True
    try:
        is_instance = isinstance(value, origin)
    except TypeError:  # a protocol or a TypedDict
        return True
    return is_instance and _elements_fit(cast(Collection[object], value), origin, arguments)


def _elements_fit(value: Collection[object], origin: type, arguments: tuple[object, ...]) -> bool:
    if origin is dict and arguments and isinstance(value, dict):
        return _all_fit(value, arguments[0]) and _all_fit(value.values(), arguments[1])
    if origin is tuple and arguments and ... not in arguments:
        return len(value) == len(arguments) and all(map(_fits, value, arguments))
    return origin not in (list, set) or not arguments or _all_fit(value, arguments[0])


def _all_fit(values: Iterable[object], hint: object) -> bool:
    if type(hint) is type:  # much the commonest case, and lists can be long
        return all(issubclass(kind, hint) for kind in set(map(type, values)))
    return hint is Any or all(_fits(value, hint) for value in values)
