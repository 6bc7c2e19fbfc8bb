"""Running a graph's ops one after another, within a single rivers step.

rivers' own graphs store each task's value under one name for all runs, and cannot call a task twice.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import rivers as rs

from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.execution.hooks import HookContext, call_hooks
from rivers_dagster.compat.execution.retries import retried
from rivers_dagster.compat.ops.definitions import NO_DEFAULT, Nothing, Op, OpContext
from rivers_dagster.compat.ops.graph_config import Settings, loaded_input
from rivers_dagster.compat.ops.graphs import Call, Graph, Source, Wire
from rivers_dagster.host.config import schema_values
from rivers_dagster.host.instance import Halt
from rivers_dagster.host.resources import ContextResources, Pool
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.rivers_internals.assets import retry_waits


@dataclass
class _Slot:
    """Holds a value once it is made."""

    content: rs.Output | Halt = Halt.SKIPPED


_Feed = _Slot | list[_Slot]


@dataclass(frozen=True)
class _Step:
    key: str
    op: Op
    config: Any
    inputs: Mapping[str, _Feed]
    resources: Collection[str]
    """The parameters that take one."""
    outputs: Mapping[str, _Slot]


@dataclass
class GraphRun:
    context: AssetContext
    pool: Pool
    retry: rs.RetryPolicy | None = None
    """For the ops that have no policy of their own."""
    hooks: Collection[Any] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    """Of every output, by step, output and name."""
    _steps: list[_Step] = field(default_factory=list)

    def run(self, graph: Graph, settings: Settings, inputs: Mapping[str, Any]) -> rs.Output | None:
        """The graph's value, unless it has none or that was skipped.

        No op starts if config or a resource is missing. When one fails, those that do not need it still run.
        """
        given = {name: _Slot(rs.Output(value)) for name, value in inputs.items()}
        outputs = self._plan(graph, "", settings, given)
        errors = [error for step in self._steps if (error := self._run(step))]
        if errors:
            raise errors[0]
        result = outputs.get("result", _Slot()).content
        return result if isinstance(result, rs.Output) else None

    def _plan(
        self, graph: Graph, prefix: str, settings: Settings, inputs: Mapping[str, _Feed]
    ) -> dict[str, _Slot]:
        slots: dict[Wire, Any] = {Wire(None, name): feed for name, feed in inputs.items()}
        for name, written in settings.inputs.items():
            value = loaded_input(written, self._input_type(graph, name))
            slots.setdefault(Wire(None, name), _Slot(rs.Output(value)))
        for call in graph.calls:
            key, own = prefix + call.name, settings.of(call.name)
            feeds = {
                name: [slots[one] for one in source] if isinstance(source, list) else slots[source]
                for name, source in self._sources(call).items()
                if isinstance(source, list) or source in slots
            }
            if isinstance(call.part, Graph):
                outputs = self._plan(call.part, f"{key}.", own, feeds)
            else:
                outputs = self._plan_op(call.part, key, own, feeds)
            slots |= {Wire(call.name, name): slot for name, slot in outputs.items()}
        return {name: slots[wire] for name, wire in graph.outputs.items()}

    def _input_type(self, graph: Graph, name: str) -> object:
        """That of the first op which takes this input of the graph."""
        for call in graph.calls:
            for own, source in self._sources(call).items():
                if source == Wire(None, name):
                    part = call.part
                    return self._input_type(part, own) if isinstance(part, Graph) else part.input_type(own)
        return Any

    def _sources(self, call: Call) -> dict[str, Source]:
        names = call.part.inputs if isinstance(call.part, Graph) else self._input_names(call.part)
        return {**dict(zip(names, call.positional, strict=False)), **call.named}

    def _input_names(self, op: Op) -> list[str]:
        written = (name for name in op.parameters() if name not in self.pool.definitions)
        return list(dict.fromkeys([*written, *op.ins]))

    def _plan_op(self, op: Op, key: str, settings: Settings, feeds: dict[str, _Feed]) -> dict[str, _Slot]:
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
        config = settings.config(model, key) if (model := op.config_model) else settings.entry.get("config")
        outputs = {name: _Slot() for name in op.outputs}
        resources = [name for name in parameters if name not in names]
        self._steps.append(_Step(key, op, config, feeds, resources, outputs))
        return outputs

    def _run(self, step: _Step) -> BaseException | None:
        inputs = {name: _value(feed) for name, feed in step.inputs.items()}
        if halts := [value for value in inputs.values() if isinstance(value, Halt)]:
            _halt(step, Halt.FAILED if Halt.FAILED in halts else Halt.SKIPPED)
            return None
        inputs = {name: value for name, value in inputs.items() if step.op.input_type(name) is not Nothing}
        policy, log, failure = step.op.retry_policy or self.retry, self.context.log, None
        try:
            waits = retry_waits(policy) if policy else []
            (outputs,) = retried(lambda number: self._attempt(step, inputs, number), waits, log)
        except (Exception, FinalFailure) as error:
            log.exception("%s failed", step.key)
            _halt(step, Halt.FAILED)
            failure = error
        else:
            for name, output in outputs.items():
                step.outputs[name].content = output
                self.metadata |= {
                    f"{step.key}.{name}.{key}": one for key, one in (output.metadata or {}).items()
                }
        cause = failure.__cause__ or failure if isinstance(failure, FinalFailure) else failure
        call_hooks(self.hooks, HookContext(self.context.run.run_id, step.key, cause), log)
        return failure

    def _attempt(self, step: _Step, inputs: Mapping[str, Any], number: int) -> Iterator[dict[str, rs.Output]]:
        run, keys = self.context.run, [*step.resources, *step.op.required_resource_keys]
        with self.pool.open(keys, run.run_id, run.run_config.get("resources")) as opened:
            context = OpContext(
                **{one.name: getattr(self.context, one.name) for one in fields(self.context)}
                | {
                    "resources": ContextResources(opened),
                    "retry_number": number,
                    "config": step.config,
                    "op_config": schema_values(step.config),
                    "op_name": step.key.rpartition(".")[2],
                    "added_metadata": {},
                }
            )
            outputs = step.op.run(context, inputs, {name: opened[name] for name in step.resources})
        yield outputs


def _value(feed: _Feed) -> Any:
    """A list leaves out what was skipped, and is itself skipped only if all of it was."""
    if not isinstance(feed, list):
        return feed.content if isinstance(feed.content, Halt) else feed.content.value
    values = [value for value in map(_value, feed) if value is not Halt.SKIPPED]
    if any(value is Halt.FAILED for value in values):
        return Halt.FAILED
    return values if values or not feed else Halt.SKIPPED


def _halt(step: _Step, reason: Halt) -> None:
    for slot in step.outputs.values():
        slot.content = reason
