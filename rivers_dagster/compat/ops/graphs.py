"""What a graph's function says: which ops it calls, and which value goes where. No op runs here."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, Protocol

import rivers as rs

from rivers_dagster.errors import RiversDagsterError


class Part(Protocol):
    """An op or a graph."""

    @property
    def name(self) -> str: ...

    @property
    def outputs(self) -> Mapping[str, object]: ...


@dataclass(frozen=True)
class Wire:
    """Stands for a value while a graph's function runs."""

    call: str | None
    """None for one of the graph's own inputs."""
    name: str
    is_collected: bool = False

    def map(self, function: Callable[["Wire"], Any]) -> Any:
        """Of a dynamic output. Whatever takes it is run once for each of its values."""
        return function(self)

    def collect(self) -> "Wire":
        return replace(self, is_collected=True)


class Wires(SimpleNamespace):
    """The outputs of an op that has several, to be unpacked or read by name."""

    def __iter__(self) -> Any:
        return iter(vars(self).values())

    def __getitem__(self, position: int) -> Any:
        return list(self)[position]


Source = Wire | list[Wire]


@dataclass(frozen=True)
class Call:
    name: str
    part: Any
    positional: Sequence[Source]
    named: Mapping[str, Source]
    hooks: Collection[rs.Hook] = ()
    retry_policy: rs.RetryPolicy | None = None


@dataclass(frozen=True)
class Graph:
    name: str
    inputs: Sequence[str]
    calls: Sequence[Call]
    """Each after those whose values it takes."""
    outputs: Mapping[str, Wire]


@dataclass
class _Draft:
    calls: list[Call] = field(default_factory=list)
    names: Counter[str] = field(default_factory=Counter)


_DRAFT: ContextVar[_Draft | None] = ContextVar("draft", default=None)


def is_composing() -> bool:
    return _DRAFT.get() is not None


def compose(function: Callable[..., Any], name: str) -> Graph:
    inputs = list(inspect.signature(function).parameters)
    token = _DRAFT.set(draft := _Draft())
    try:
        returned = function(**{one: Wire(None, one) for one in inputs})
    finally:
        _DRAFT.reset(token)
    return Graph(name, inputs, draft.calls, {"result": returned} if isinstance(returned, Wire) else {})


@dataclass(frozen=True)
class Invocation:
    """Calling it adds a call of `part` to the graph whose function is running."""

    part: Part
    name: str | None = None
    hooks: Collection[rs.Hook] = ()
    retry_policy: rs.RetryPolicy | None = None

    def alias(self, name: str) -> "Invocation":
        return replace(self, name=name)

    def with_hooks(self, hook_defs: Collection[rs.Hook]) -> "Invocation":
        return replace(self, hooks=[*self.hooks, *hook_defs])

    def with_retry_policy(self, retry_policy: rs.RetryPolicy) -> "Invocation":
        return replace(self, retry_policy=retry_policy)

    def __call__(self, /, *positional: Source, **named: Source) -> Wire | Wires | None:
        name = self.name or self.part.name
        if (draft := _DRAFT.get()) is None:
            raise RiversDagsterError(f"{name} can be called only in the function of a graph or a job.")
        for source in (*positional, *named.values()):
            if not all(isinstance(one, Wire) for one in (source if isinstance(source, list) else [source])):
                raise RiversDagsterError(
                    f"{name} is given {source!r:.80}. In a graph, an input must be another op's output."
                )
        draft.names[name] += 1
        name = name if draft.names[name] == 1 else f"{name}_{draft.names[name]}"
        draft.calls.append(Call(name, self.part, positional, named, self.hooks, self.retry_policy))
        wires = Wires(**{output: Wire(name, output) for output in self.part.outputs})
        return wires if len(self.part.outputs) > 1 else next(iter(wires), None)
