"""What rivers is given in the place of each ported function and IO manager.

A parallel worker gets only a reference to these. It imports the definitions itself, as Dagster's workers do,
so functions and resources need not be picklable.
"""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import GenericAlias
from typing import Any, NamedTuple, cast

import rivers as rs

from rivers_dagster.compat.definitions.nodes import Edge
from rivers_dagster.compat.execution.checks import CheckedExecution
from rivers_dagster.compat.execution.context import Slice
from rivers_dagster.compat.execution.steps import Execution, Result, Step
from rivers_dagster.compat.execution.store import Store
from rivers_dagster.host.config import launch_model
from rivers_dagster.host.names import Names
from rivers_dagster.host.runtime import RESOURCE, Runtime
from rivers_dagster.host.storage.keyed import Keyed


class Home(NamedTuple):
    """The import that assembles a repository."""

    module: str
    line: int
    search_path: tuple[str, ...] = ()


@dataclass(frozen=True)
class Work:
    steps: Mapping[str, Step]
    store: Store
    names: Names
    home: Home | None

    def __post_init__(self) -> None:
        if self.home:
            _ASSEMBLED[self.home.module, self.home.line] = self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.home and _ASSEMBLED[self.home.module, self.home.line] is self:
            return _import_work, (self.home, Path.cwd())
        return Work, (self.steps, self.store, self.names, None)


_ASSEMBLED: dict[tuple[str, int], Work] = {}


def current_home() -> Home | None:
    """The module whose import has led to this call, if another process can import it by name."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None or (name := frame.f_globals.get("__name__", "__main__")) == "__main__":
        return None
    file = Path(frame.f_code.co_filename)
    parts = (file.parent if file.stem == "__init__" else file.with_suffix("")).parts
    depth = name.count(".") + 1
    if ".".join(parts[-depth:]) != name:
        return None
    return Home(name, frame.f_lineno, (*sys.path, str(Path(*parts[:-depth]))))


def _import_work(home: Home, folder: Path) -> Work:
    os.chdir(folder)  # a reused worker may have been started elsewhere, and stored values are found from here
    sys.path += [entry for entry in home.search_path if entry not in sys.path]
    import_module(home.module)
    return _ASSEMBLED[home.module, home.line]


class _Parameter(inspect.Parameter):
    """rivers finds an input by its parameter's name, and a key such as `a/b` is no identifier."""

    def __init__(self, name: str, annotation: Any = Any) -> None:
        super().__init__("_", self.POSITIONAL_OR_KEYWORD, annotation=annotation)
        self._name = name


class StepFunction:
    """Takes the context, the runtime, and then the resources and inputs named in `passed`."""

    def __init__(self, work: Work, name: str, passed: Sequence[str]) -> None:
        self.work, self.passed = work, passed
        self.step = work.steps[name]
        body = self.step.body
        self.__name__, self.__doc__, self.__wrapped__ = name, body.function.__doc__, body.function
        if self.step.is_multi:  # rivers asks `inspect` whether this is a generator function
            self.__code__, self.__defaults__, self.__kwdefaults__ = Execution.results.__code__, None, None
        context: Any = rs.AssetExecutionContext
        hints = {edge.key: body.hints.get(parameter, Any) for parameter, edge in self.step.inputs.items()}
        self.__annotations__ = {
            "context": GenericAlias(context, launch_model(body.config)) if body.config else context,
            RESOURCE: Runtime,
            **{work.names.name(name): hints.get(name, Any) for name in passed},
        }
        self.__signature__ = inspect.Signature([_Parameter(*item) for item in self.__annotations__.items()])

    def __reduce__(self) -> tuple[Any, ...]:
        return StepFunction, (self.work, self.__name__, self.passed)

    def __call__(self, context: rs.AssetExecutionContext[Any], runtime: Runtime, *values: Any) -> Any:
        given = dict(zip(self.passed, values, strict=True))
        kind = CheckedExecution if self.step.holds_results else Execution
        names = self.work.names
        keyed = cast("rs.AssetExecutionContext[Any]", Keyed(context, names)) if names.renames else context
        results = kind(self.step, self.work.store, runtime.host, keyed, given).results()
        results = (_named(result, names) for result in results)
        return results if self.step.is_multi else list(results)[0]  # noqa: RUF015 (the step must run to its end)


def _named(result: Result, names: Names) -> Result:
    key = result.output_name
    if key is None or names.name(key) == key:
        return result
    details: dict[str, Any] = {
        "output_name": names.name(key),
        "metadata": result.metadata,
        "data_version": result.data_version,
    }
    if isinstance(result, rs.Observation):
        return rs.Observation(**details)
    if isinstance(result, rs.Output):
        return rs.Output(result.value, tags=result.tags, **details)
    return rs.Materialization(tags=result.tags, **details)


class KeyedHandler(rs.BaseIOHandler):
    """A rivers handler that is told an asset's key, as it derives the value's place from that."""

    rivers_dagster_handler: Any
    rivers_dagster_key: str

    def handle_output(self, context: rs.OutputContext, obj: object) -> None:
        keyed = rs.OutputContext(
            self.rivers_dagster_key, context.asset_metadata, context.partition, context.type_hint
        )
        self.rivers_dagster_handler.handle_output(keyed, obj)
        context.add_output_metadata(dict(keyed.output_metadata or {}))
        if version := keyed.drain_data_version():
            context.register_data_version(version)

    def load_input(self, context: rs.InputContext) -> object:
        details = context.downstream_asset, context.asset_metadata, context.partition, context.type_hint
        return self.rivers_dagster_handler.load_input(rs.InputContext(self.rivers_dagster_key, *details))


class Handler(rs.BaseIOHandler):
    """Gives rivers an asset's values through its IO manager. A step stores its own."""

    rivers_dagster_work: Any

    def handle_output(self, context: rs.OutputContext, obj: Any) -> None:
        store = self.rivers_dagster_work.store
        written = store.slice(self.rivers_dagster_work.names.key(context.asset_name), context.partition)
        with store.pool.opening() as resources:
            context.add_output_metadata(store.save(written, obj, resources))

    def load_input(self, context: rs.InputContext) -> Any:
        store, names = self.rivers_dagster_work.store, self.rivers_dagster_work.names
        stored = store.slice(names.key(context.asset_name), context.partition)
        reader = Slice(names.key(context.downstream_asset), stored.partitions, stored.keys)
        with store.pool.opening() as resources:
            return store.load(Edge(stored.asset), stored, reader, context.type_hint or Any, resources)
