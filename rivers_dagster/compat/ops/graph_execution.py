"""Running a graph's ops one after another, within a single rivers step.

rivers' own graphs store each task's value under one name for all runs, and cannot call a task twice.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import rivers as rs

from rivers_dagster.compat.execution.context import AssetContext, AssetSlice
from rivers_dagster.compat.execution.hooks import PortedHook, call_hooks, ported_hooks
from rivers_dagster.compat.execution.output_capture import CapturedOutput, capture_output
from rivers_dagster.compat.execution.retries import retried
from rivers_dagster.compat.execution.scope import GraphInput
from rivers_dagster.compat.execution.store import DEFAULT_MANAGER
from rivers_dagster.compat.ops.definitions import (
    NO_DEFAULT,
    DynamicOut,
    Nothing,
    Op,
    OpContext,
    OpIn,
    OpOutput,
)
from rivers_dagster.compat.ops.graph_config import NodeConfig, loaded_input
from rivers_dagster.compat.ops.graphs import Graph, NodeCall, OutputHandle, Source
from rivers_dagster.compat.ops.stored_outputs import OpInputContext, OpOutputContext, Stored
from rivers_dagster.compat.resources.io_managers import handle
from rivers_dagster.compat.resources.lifecycle import ContextResources, ProjectResources, ResourceScope
from rivers_dagster.compat.resources.path_io_managers import FilesystemIOManager
from rivers_dagster.host.config import schema_values
from rivers_dagster.host.instance import Halt
from rivers_dagster.host.steps.errors import FinalFailure, described, failures_of
from rivers_dagster.rivers_internals.assets import retry_waits

_Content = rs.Output | Halt


@dataclass(eq=False)
class _Slot:
    """Holds a value once it is made. For a dynamic output or a mapped op, one for each mapping key."""

    content: _Content | dict[str, _Content] = Halt.SKIPPED


@dataclass(frozen=True)
class _Collected:
    slot: _Slot


_Feed = _Slot | _Collected | list[_Slot]


@dataclass(frozen=True)
class _Step:
    key: str
    op: Op
    config: Any
    inputs: Mapping[str, _Feed]
    resources: Collection[str]
    """The parameters that take one."""
    outputs: Mapping[str, _Slot]
    hooks: Sequence[PortedHook]
    retry: rs.RetryPolicy | None


@dataclass
class GraphRun:
    context: AssetContext
    pool: ProjectResources
    retry: rs.RetryPolicy | None = None
    """For the ops that have no policy of their own."""
    hooks: Sequence[PortedHook] = ()
    is_asset: bool = False
    """Whether the graph's value is an asset's, and so is stored by the caller."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """Of every output, by step, output and name."""
    _steps: list[_Step] = field(default_factory=list)
    _asset_slots: Collection[_Slot] = ()

    def run(
        self, graph: Graph, settings: NodeConfig, inputs: Mapping[str, object]
    ) -> Iterator[tuple[str, rs.Output]]:
        """Each of the graph's outputs that was produced, by name. The first failure is raised after those.

        No op starts if config or a resource is missing. When one fails, those that do not need it still run.
        """
        given = {name: _Slot(rs.Output(value)) for name, value in inputs.items()}
        prefix = f"{self.context.op_name}." if self.is_asset else ""
        results = self._plan(graph, prefix, settings, given, self.hooks)
        self._asset_slots = list(results.values()) if self.is_asset else ()
        errors = {key: error for step in self._steps for key, error in self._run(step)}
        yield from (
            (name, one.content) for name, one in results.items() if isinstance(one.content, rs.Output)
        )
        if errors:
            failures = [replace(failures_of(error)[0], step_key=key) for key, error in errors.items()]
            raise described(next(iter(errors.values())), failures)

    def _plan(
        self,
        graph: Graph,
        prefix: str,
        settings: NodeConfig,
        inputs: Mapping[str, _Feed],
        hooks: Sequence[PortedHook],
    ) -> dict[str, _Slot]:
        slots: dict[tuple[str | None, str], Any] = {(None, name): feed for name, feed in inputs.items()}
        for name, written in settings.inputs.items():
            value = loaded_input(written, self._input_type(graph, name))
            slots.setdefault((None, name), _Slot(rs.Output(value)))

        def feed(wire: OutputHandle) -> Any:
            slot = slots[wire.call, wire.name]
            return _Collected(slot) if wire.is_collected else slot

        for call in graph.calls:
            key, own = prefix + call.name, settings.of(call.name)
            feeds = {
                name: list(map(feed, source)) if isinstance(source, list) else feed(source)
                for name, source in self._sources(call).items()
                if isinstance(source, list) or (source.call, source.name) in slots
            }
            all_hooks = [*hooks, *ported_hooks(call.hooks)]
            if isinstance(call.part, Graph):
                outputs = self._plan(call.part, f"{key}.", own, feeds, all_hooks)
            else:
                outputs = self._plan_op(call, key, own, feeds, all_hooks)
            slots |= {(call.name, name): slot for name, slot in outputs.items()}
        return {name: feed(wire) for name, wire in graph.outputs.items()}

    def _input_type(self, graph: Graph, name: str) -> object:
        """That of the first op which takes this input of the graph."""
        for call in graph.calls:
            for own, source in self._sources(call).items():
                if source == OutputHandle(None, name):
                    part = call.part
                    return self._input_type(part, own) if isinstance(part, Graph) else part.input_type(own)
        return Any

    def _sources(self, call: NodeCall) -> dict[str, Source]:
        names = call.part.inputs if isinstance(call.part, Graph) else self._input_names(call.part)
        return {**dict(zip(names, call.positional, strict=False)), **call.named}

    def _input_names(self, op: Op) -> list[str]:
        written = (name for name in op.parameters() if name not in self.pool.definitions)
        return list(dict.fromkeys([*written, *op.ins]))

    def _plan_op(
        self,
        call: NodeCall,
        key: str,
        settings: NodeConfig,
        feeds: dict[str, _Feed],
        hooks: Sequence[PortedHook],
    ) -> dict[str, _Slot]:
        op: Op = call.part
        parameters, names = op.parameters(), self._input_names(op)
        for name in names:
            if name in feeds or op.input_type(name) is Nothing:
                continue
            value = op.ins[name].default_value if name in op.ins else NO_DEFAULT
            value = parameters.get(name, NO_DEFAULT) if value is NO_DEFAULT else value
            if name in settings.inputs:
                value = loaded_input(settings.inputs[name], op.input_type(name))
            if value is NO_DEFAULT:
                raise FinalFailure(f"{key} needs {name!r}, which is no resource and is given no value")
            feeds[name] = _Slot(rs.Output(value))
        for resource in op.required_resource_keys:
            self.pool.require(resource, key)
        settings = settings if op.fixed_config is None else NodeConfig({"config": op.fixed_config})
        config = settings.config(model, key) if (model := op.config_model) else settings.entry.get("config")
        outputs = {name: _Slot() for name in op.outputs}
        resources = [name for name in parameters if name not in names]
        retry = call.retry_policy or op.retry_policy or self.retry
        self._steps.append(_Step(key, op, config, feeds, resources, outputs, hooks, retry))
        return outputs

    def _run(self, step: _Step) -> list[tuple[str, BaseException]]:
        """Once, or once for each mapping key of a dynamic input. Gives each failure, with its step key."""
        contents = (feed.content for feed in step.inputs.values() if isinstance(feed, _Slot))
        mapped = next((content for content in contents if isinstance(content, dict)), None)
        results = {key: self._execute(step, key) for key in ([None] if mapped is None else mapped)}
        for name, slot in step.outputs.items():
            by_key = {key: outputs[name] for key, (outputs, _) in results.items()}
            slot.content = by_key[None] if mapped is None else by_key  # type: ignore[assignment]
        return [(_step_key(step, key), error) for key, (_, error) in results.items() if error]

    def _execute(self, step: _Step, mapping_key: str | None) -> tuple[dict[str, Any], BaseException | None]:
        """The content of each output, and the error if it failed."""
        inputs = {name: _value(feed, mapping_key) for name, feed in step.inputs.items()}
        if halts := [value for value in inputs.values() if isinstance(value, Halt)]:
            return dict.fromkeys(step.outputs, Halt.FAILED if Halt.FAILED in halts else Halt.SKIPPED), None
        inputs = {name: value for name, value in inputs.items() if step.op.input_type(name) is not Nothing}
        key, log, values = _step_key(step, mapping_key), self.context.log, dict[str, object]()
        attempt = partial(self._attempt, step, mapping_key, inputs, values)
        contents: dict[str, Any]
        try:
            (contents,), failure = retried(attempt, retry_waits(step.retry) if step.retry else [], log), None
        except (Exception, FinalFailure) as error:
            log.exception("%s failed", key)
            contents, failure = dict.fromkeys(step.outputs, Halt.FAILED), error
        call_hooks(step.hooks, partial(self._hook_context, step, mapping_key), key, failure, values)
        return contents, failure

    @contextmanager
    def _hook_context(
        self, step: _Step, mapping_key: str | None, keys: Collection[str]
    ) -> Iterator[OpContext]:
        with self._context(step, mapping_key, keys) as (context, _):
            yield context

    @contextmanager
    def _context(
        self, step: _Step, mapping_key: str | None, keys: Collection[str], attempt: int = 0
    ) -> Iterator[tuple[OpContext, ResourceScope]]:
        run = self.context.run
        with (
            self.pool.opening(run.run_id, run.run_config.get("resources")) as opening,
            ExitStack() as closing,
        ):
            own = {
                "closing": closing,
                "lent": None,
                "resources": ContextResources(opening.by_keys(keys)),
                "retry_number": attempt,
                "config": step.config,
                "op_config": schema_values(step.config),
                "op_name": step.key.rpartition(".")[2],
                "added_metadata": {},
                "mapping_key": mapping_key,
            }
            shared = {one.name: getattr(self.context, one.name) for one in fields(self.context)}
            yield OpContext(**shared | own), opening

    def _attempt(
        self,
        step: _Step,
        mapping_key: str | None,
        inputs: Mapping[str, object],
        values: dict[str, Any],
        number: int,
    ) -> Iterator[dict[str, Any]]:
        op, key = step.op, _step_key(step, mapping_key)
        contents: dict[str, Any] = {
            name: {} if isinstance(out, DynamicOut) and out.is_required else Halt.SKIPPED
            for name, out in op.outputs.items()
        }
        keys = [*step.resources, *op.required_resource_keys]
        with self._context(step, mapping_key, keys, number) as (context, opening):
            loaded = {name: self._load(op, name, value, context, opening) for name, value in inputs.items()}
            for output in op.run(context, loaded, {name: opening.by_key(name) for name in step.resources}):
                name, own_key = output.name, output.mapping_key
                capture_output(
                    CapturedOutput(f"{key}[{own_key}]" if own_key else key, name, output.value, {})
                )
                stored = self._store(step, key, output, context, opening)
                if own_key:
                    values.setdefault(name, {})[own_key] = output.value
                    contents[name] = contents[name] if isinstance(contents[name], dict) else {}
                    contents[name][own_key] = stored
                else:
                    values[name], contents[name] = output.value, stored
                    self.metadata |= {f"{key}.{name}.{label}": one for label, one in output.metadata.items()}
        yield contents

    def _store(
        self, step: _Step, key: str, output: OpOutput, context: OpContext, opening: ResourceScope
    ) -> rs.Output:
        """With the default IO manager the value stays in memory, as a copy in the place of Dagster's file."""
        out, hint = step.op.outputs[output.name], step.op.output_type(output.name)
        manager = out.io_manager_key or DEFAULT_MANAGER
        is_default = (
            self.pool.definitions.get(manager) == FilesystemIOManager() and manager not in opening.configs
        )
        if is_default or hint is Nothing or step.outputs[output.name] in self._asset_slots:
            value = deepcopy(output.value)
        else:
            own = AssetSlice(key, None, [context.partition_key] if context.has_partition_key else [])
            details = out.metadata or {}, hint, context.run.run_id, key
            written = OpOutputContext(
                own, output.name, *details, mapping_key=output.mapping_key, step=context
            )
            handle(opening.io_manager(manager), written, output.value)
            value = Stored(manager, written)
        return rs.Output(
            value, metadata=dict(output.metadata), data_version=output.data_version, tags=output.tags
        )

    def _load(self, op: Op, name: str, value: Any, context: OpContext, opening: ResourceScope) -> object:
        if isinstance(value, _FanIn):
            return [self._load(op, name, each, context, opening) for each in value]
        metadata = op.ins.get(name, OpIn()).metadata or {}
        if isinstance(value, GraphInput):
            return value.load(op.input_type(name), parameter=name, metadata=metadata)
        if not isinstance(value, Stored):
            return deepcopy(value)
        written = value.context
        read = OpInputContext(written.stored, name, metadata, op.input_type(name), written, step=context)
        return opening.io_manager(value.manager).load_input(read)


class _FanIn(list[Any]):
    """The values of several outputs, as one input."""


def _step_key(step: _Step, mapping_key: str | None) -> str:
    return step.key if mapping_key is None else f"{step.key}[{mapping_key}]"


def _value(feed: _Feed, mapping_key: str | None) -> Any:
    """A list leaves out what was skipped, and is itself skipped only if all of it was."""
    if isinstance(feed, _Slot):
        content = feed.content[mapping_key or ""] if isinstance(feed.content, dict) else feed.content
        return content if isinstance(content, Halt) else content.value
    if isinstance(feed, _Collected):
        if not isinstance(feed.slot.content, dict):
            return feed.slot.content
        feed = list(map(_Slot, feed.slot.content.values()))
    values = _FanIn(value for one in feed if (value := _value(one, mapping_key)) is not Halt.SKIPPED)
    if any(value is Halt.FAILED for value in values):
        return Halt.FAILED
    return values if values or not feed else Halt.SKIPPED
