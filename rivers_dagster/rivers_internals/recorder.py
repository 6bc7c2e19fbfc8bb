"""Remember the arguments that rivers' objects were built with.

A `CodeRepository` shows neither its jobs, tasks nor resources, and reading its assets runs every resource's
`setup()`. rivers' classes are mutable and have no `__init__`, so they can be lent one. Their factories and
`__call__` are wrapped as well, and behave as before.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple


class Invocation(NamedTuple):
    """A call of an asset or task in the body of a graph asset."""

    node: str
    """An asset's name, or `graph/task`."""
    callee: Any
    positional: int
    keywords: tuple[str, ...]


class Record(NamedTuple):
    arguments: Mapping[str, Any]
    """By name, and only those that were given."""
    file: str
    line: int
    invocations: tuple[Invocation, ...] = ()


# rivers' objects take no weak references, and holding one would keep its storage open. So only the address is
# kept. That is safe because whatever is built there next replaces the entry.
records: dict[int, Record] = {}
_invocations: ContextVar[list[Invocation] | None] = ContextVar("invocations", default=None)


def record_from_now_on() -> None:
    """Start recording, or if rivers has not been imported, start when it is."""
    if "rivers._core" in sys.modules:
        _install()
    elif not any(isinstance(finder, _RiversFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _RiversFinder())


class _RiversFinder:
    """Leaves the finding to the other finders, and installs the recorder once rivers has been run."""

    searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "rivers" or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return spec
        run = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            run(module)
            _install()

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


@functools.cache
def _install() -> None:
    # Ported code imports this package in production, and must run whatever another release of rivers allows.
    with suppress(AttributeError, TypeError, KeyError, ValueError):
        _wrap_classes()


def _wrap_classes() -> None:
    import rivers as rs

    wrappers: list[tuple[type, str, Any]] = [(rs.InvokedNodeOutput, "map", _map(rs.InvokedNodeOutput.map))]
    for cls in (rs.CodeRepository, rs.Job, rs.Asset, rs.Task, rs.BashTask, rs.Schedule, rs.Sensor):
        wrappers.append((cls, "__init__", _init(cls)))
    for name in ("from_multi", "from_graph", "external"):
        wrappers.append((rs.Asset, name, classmethod(_factory(vars(rs.Asset)[name]))))
    for cls in (rs.Asset, rs.Task, rs.BashTask):
        wrappers.append((cls, "__call__", _call(cls.__call__, rs)))
    for owner, name, wrapper in wrappers:
        setattr(owner, name, wrapper)


def _record(names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Record:
    given = dict(zip(names, args, strict=False), **kwargs)
    # rivers copies its lists and dicts, so a later change to one must not show here either.
    arguments = {
        name: value.copy() if type(value) in (list, dict) else value for name, value in given.items()
    }
    caller = sys._getframe(2)
    return Record(arguments, caller.f_code.co_filename, caller.f_lineno)


def _init(cls: type) -> Callable[..., None]:
    signature = inspect.signature(cls)
    names = tuple(name for name in signature.parameters if name != "cls")

    def __init__(self: object, /, *args: Any, **kwargs: Any) -> None:
        records[id(self)] = _record(names, args, kwargs)

    # rivers reads this signature to learn which attributes of a class-form asset are settings.
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    __init__.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[first, *signature.parameters.values()]
    )
    return __init__


def _factory(original: Callable[..., Any]) -> Callable[..., Any]:
    names = tuple(inspect.signature(original).parameters)[1:]

    @functools.wraps(original)
    def factory(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        with _composing() as invocations:
            asset = original(cls, *args, **kwargs)
        records[id(asset)] = _record(names, args, kwargs)._replace(invocations=tuple(invocations))
        return asset

    return factory


def _call(original: Callable[..., Any], rs: ModuleType) -> Callable[..., Any]:
    """`__call__` applies a decorator, composes a graph, or runs a task."""

    @functools.wraps(original)
    def __call__(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _composing() as invocations:
            result = original(self, *args, **kwargs)
        if isinstance(result, rs.InvokedNodeOutput):
            positional = sum(isinstance(arg, rs.InvokedNodeOutput) for arg in args)
            keywords = tuple(name for name, arg in kwargs.items() if isinstance(arg, rs.InvokedNodeOutput))
            _invoked(Invocation(result.node_name, self, positional, keywords))
        elif type(result) is type(self):
            records.pop(id(result), None)
            if decorator := records.get(id(self)):
                records[id(result)] = decorator._replace(invocations=tuple(invocations))
        return result

    return __call__


def _map(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def map(self: object, task: object, **options: Any) -> Any:
        result = original(self, task, **options)
        _invoked(Invocation(result.node_name, task, 1, ()))
        return result

    return map


@contextmanager
def _composing() -> Iterator[list[Invocation]]:
    invocations: list[Invocation] = []
    token = _invocations.set(invocations)
    try:
        yield invocations
    finally:
        _invocations.reset(token)


def _invoked(invocation: Invocation) -> None:
    if (invocations := _invocations.get()) is not None:
        invocations.append(invocation)
