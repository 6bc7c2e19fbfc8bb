"""Finding the objects that a user's function refers to, without calling it."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

from pydantic import BaseModel

from rivers_dagster.engines.importing import is_user_file

# A larger collection is data, and searching it would slow every step down.
_LARGEST = 200


def reachable(roots: Iterable[object]) -> Iterator[object]:
    """The roots with their constants, names, globals and fields, on through the user's other functions.

    The packages that the roots are written in are the user's, even once they are installed.
    """
    seen: dict[int, object] = {}
    stack = list(roots)
    functions = (inspect.unwrap(getattr(each, "__func__", each)) for each in stack if inspect.isroutine(each))
    packages = {_package(each.__globals__) for each in functions if inspect.isfunction(each)}
    packages.discard(_package(globals()))
    while stack:
        value = stack.pop()
        if id(value) not in seen:
            seen[id(value)] = value
            yield value
            stack += _parts(value, packages)


def _package(namespace: Mapping[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def _parts(value: object, packages: set[str]) -> Iterable[object]:
    if isinstance(value, dict | list | tuple | set | frozenset):
        if len(value) > _LARGEST:
            return ()
        return (*value, *value.values()) if isinstance(value, dict) else value
    if isinstance(value, BaseModel):
        return vars(value).values()
    if isinstance(value, CodeType):
        return (*value.co_names, *value.co_consts)
    if inspect.ismethod(value):
        return (value.__func__, value.__self__)
    wrapped = inspect.getattr_static(value, "__wrapped__", None) if callable(value) else None
    if not inspect.isfunction(value):
        return (wrapped,)
    captured = []
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # The enclosing function has yet to assign it.
            captured.append(cell.cell_contents)
    if not (is_user_file(value.__code__.co_filename) or _package(value.__globals__) in packages):
        return (wrapped, *filter(callable, captured))
    names = {each for each in reachable([value.__code__]) if isinstance(each, str)}
    found = [value.__globals__[name] for name in names & value.__globals__.keys()]
    modules = (vars(each) for each in found if type(each) is ModuleType)
    own = (
        each for each in modules if is_user_file(each.get("__file__") or "<") or _package(each) in packages
    )
    members = [module[name] for module in own for name in names & module.keys()]
    return (wrapped, value.__code__, *captured, *found, *members)
