"""Composing a graph: its function is called to learn the ops and their dependencies. No op runs here."""

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import count
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

import rivers as rs

from rivers_dagster.errors import RiversDagsterError

Mapped = TypeVar("Mapped")


class NodeDefinition(Protocol):
    """An op or a graph."""

    @property
    def name(self) -> str: ...

    @property
    def outputs(self) -> Mapping[str, object]: ...


@dataclass(frozen=True)
class OutputHandle:
    """Stands for a value while a graph's function runs."""

    call: str | None
    """None for one of the graph's own inputs."""
    name: str
    is_collected: bool = False

    def map(self, function: Callable[["OutputHandle"], Mapped]) -> Mapped:
        """Of a dynamic output. Whatever takes it is run once for each of its values."""
        return function(self)

    def collect(self) -> "OutputHandle":
        return replace(self, is_collected=True)


class OutputHandles(SimpleNamespace):
    """The outputs of an op that has several, to be unpacked or read by name."""

    def __iter__(self) -> Iterator[OutputHandle]:
        return iter(vars(self).values())

    def __getitem__(self, position: int) -> OutputHandle:
        return list(self)[position]


Source = OutputHandle | list[OutputHandle]


@dataclass(frozen=True)
class NodeCall:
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
    calls: Sequence[NodeCall]
    """Each after those whose values it takes."""
    outputs: Mapping[str, OutputHandle]

    @property
    def pools(self) -> set[str]:
        own = (call.part.pools if isinstance(call.part, Graph) else {call.part.pool} for call in self.calls)
        return {pool for pools in own for pool in pools if pool}

    def source(self, output: str) -> tuple[Any, str] | None:
        """The op that gives one of the graph's outputs, and its name there. None for an input."""
        handle = self.outputs[output]
        for part in (call.part for call in self.calls if call.name == handle.call):
            return part.source(handle.name) if isinstance(part, Graph) else (part, handle.name)
        return None


@dataclass
class _Composition:
    calls: list[NodeCall] = field(default_factory=list)
    names: Counter[str] = field(default_factory=Counter)


_COMPOSITION: ContextVar[_Composition | None] = ContextVar("composition", default=None)


def is_composing() -> bool:
    return _COMPOSITION.get() is not None


def compose(function: Callable[..., object], name: str, output_names: Collection[str] = ()) -> Graph:
    """Without `output_names`, the values of a tuple are named by their positions."""
    inputs = list(inspect.signature(function).parameters)
    token = _COMPOSITION.set(composition := _Composition())
    try:
        returned = function(**{one: OutputHandle(None, one) for one in inputs})
    finally:
        _COMPOSITION.reset(token)
    outputs: Mapping[str, OutputHandle] = {}
    if isinstance(returned, OutputHandle):
        outputs = {next(iter(output_names), "result"): returned}
    elif isinstance(returned, Mapping):
        outputs = {name: returned[name] for name in output_names or returned}
    elif isinstance(returned, tuple | OutputHandles):
        outputs = dict(zip(output_names or map(str, count()), returned, strict=False))
    return Graph(name, inputs, composition.calls, outputs)


@dataclass(frozen=True)
class Invocation:
    """Calling it adds a call of `part` to the graph whose function is running."""

    part: NodeDefinition
    name: str | None = None
    hooks: Collection[rs.Hook] = ()
    retry_policy: rs.RetryPolicy | None = None

    def alias(self, name: str) -> "Invocation":
        return replace(self, name=name)

    def with_hooks(self, hook_defs: Collection[rs.Hook]) -> "Invocation":
        return replace(self, hooks=[*self.hooks, *hook_defs])

    def with_retry_policy(self, retry_policy: rs.RetryPolicy) -> "Invocation":
        return replace(self, retry_policy=retry_policy)

    def __call__(self, /, *positional: Source, **named: Source) -> OutputHandle | OutputHandles | None:
        name = self.name or self.part.name
        if (composition := _COMPOSITION.get()) is None:
            raise RiversDagsterError(f"{name} can be called only in the function of a graph or a job.")
        for source in (*positional, *named.values()):
            if not all(
                isinstance(one, OutputHandle) for one in (source if isinstance(source, list) else [source])
            ):
                raise RiversDagsterError(
                    f"{name} is given {source!r:.80}. In a graph, an input must be another op's output."
                )
        composition.names[name] += 1
        name = name if composition.names[name] == 1 else f"{name}_{composition.names[name]}"
        composition.calls.append(NodeCall(name, self.part, positional, named, self.hooks, self.retry_policy))
        wires = OutputHandles(**{output: OutputHandle(name, output) for output in self.part.outputs})
        return wires if len(self.part.outputs) > 1 else next(iter(wires), None)
