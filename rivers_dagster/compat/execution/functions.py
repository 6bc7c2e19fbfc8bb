"""Calling a ported asset's function as Dagster called it."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult, CheckResults
from rivers_dagster.compat.definitions.nodes import PortedAsset, PortedNode
from rivers_dagster.compat.execution.context import AssetContext, AssetSlice, LoggedEvent
from rivers_dagster.compat.execution.hooks import PortedHook, call_hooks
from rivers_dagster.compat.execution.output_capture import CapturedOutput, capture_error, capture_output
from rivers_dagster.compat.execution.retries import retried
from rivers_dagster.compat.execution.scope import GraphInput, StepScope
from rivers_dagster.compat.execution.store import ValueStore
from rivers_dagster.compat.execution.type_checks import check_schema, check_type
from rivers_dagster.compat.resources.lifecycle import ResourceScope
from rivers_dagster.compat.utilities import get_logger
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import require_keys
from rivers_dagster.host.partitions.mappings import upstream_keys
from rivers_dagster.host.steps.data_versions import derived_data_version
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.host.steps.model import Output, StepCall, StepEvent
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.host.triggers.requests import AssetMaterialization
from rivers_dagster.rivers_internals.assets import retry_waits


class FunctionExecution:
    """The attempts at one function, for one batch of partitions."""

    def __init__(
        self,
        declared: PortedAsset,
        store: ValueStore,
        call: StepCall,
        host: Host,
        hooks: Sequence[PortedHook] = (),
    ) -> None:
        assert declared.body
        self.hooks = hooks
        self._values: dict[str, object] = {}
        self.body, self.nodes, self.inputs = declared.body, declared.nodes, declared.inputs
        self.retry = declared.retry
        self.store, self.call, self.host = store, call, host
        self.scope = StepScope(declared.nodes, store, call, host, declared.body)
        self._produced: set[str] = set()
        self._checks = CheckResults({})

    def events(self) -> Iterator[StepEvent]:
        own, run_id = self.scope.own, self.call.run_id
        if not self.call.keys and not (self.body.options.can_subset and self.scope.selected_checks):
            return  # its checks cannot run without its assets
        if own.partitions:
            require_keys(own.partitions, own.keys)
        which = "/".join([own.asset, *own.keys[:1]])
        earlier, policy = self.host.ask(_start_attempt, run_id, which, self.retry)
        # rivers drops a job's policy from a run that goes through its queue.
        is_left_to_rivers = self.call.rivers_retries and self.retry is not None
        waits = retry_waits(policy) if policy and not is_left_to_rivers else []
        # A plain policy has rivers try again after any failure, so a final one is only repeated.
        if earlier and (reason := self.host.ask(_final_failure, run_id, which)):
            raise FinalFailure(reason)
        try:
            yield from retried(self._attempt, waits, get_logger("steps"), earlier)
        except (Exception, FinalFailure) as failure:
            if policy and (isinstance(failure, FinalFailure) or not is_left_to_rivers):
                self.host.ask(_end_attempts, run_id, which, str(failure))
            is_retried = policy and is_left_to_rivers and earlier < policy.max_retries
            if isinstance(failure, FinalFailure) or not is_retried:
                capture_error(failure)
                self._call_hooks(failure)
            raise
        self._call_hooks(None)

    def _call_hooks(self, error: BaseException | None) -> None:
        if not (self.body.options.is_graph or self.body.options.is_job):
            call_hooks(self.hooks, self.scope.hook_context, self.body.op_name, error, self._values)

    def _attempt(self, number: int) -> Iterator[StepEvent]:
        body = self.body
        self._produced.clear()
        self._checks = CheckResults({(n.key, spec.name): spec for n in self.nodes for spec in n.check_specs})
        # `context.resources` has the IO managers of the step's inputs and outputs too.
        edges = (*self.inputs.values(), *(AssetEdge(node.key) for node in self.nodes))
        managers = [key for key in map(self.store.manager, edges) if key in self.store.pool.definitions]
        keys = [*filter(None, managers), *body.resources, *body.options.resources]
        with self.scope.context(keys, self.inputs, number) as (context, resources):
            context.hooks = self.hooks
            arguments = {name: resources.by_key(name) for name in body.resources}
            for name, edge in self.inputs.items():
                load = partial(self.scope.load, edge, body.name, context, resources)
                arguments[name] = (
                    GraphInput(load) if body.options.is_graph else load(body.hints.get(name, Any))
                )
            if "config" in inspect.signature(body.function).parameters and "config" not in arguments:
                arguments["config"] = context.config
            returned = awaited(body.function(*[context] * bool(body.context), **arguments))
            is_returned = not (inspect.isgenerator(returned) or isinstance(returned, CheckResult))
            for output, item in self._items(self._without_check_slots(returned) if is_returned else returned):
                yield from self._events(context, output, item, resources)
            # Dagster takes a spec's output for produced, as it has no value.
            for node in self._missing():
                if node.is_spec and not node.io:
                    yield from self._events(context, node.key, rs.Materialization(), resources)
            yield from context.logged_events
            yield from context.failed_partitions
        if missing := self._missing():
            raise FinalFailure(f"{body.name} did not produce {', '.join(node.key for node in missing)}")
        if not (body.options.can_subset or is_returned):
            self._checks.require_all()
        self._checks.raise_if_blocked()

    def _missing(self) -> list[PortedNode]:
        absent = set(self.call.keys) - self._produced
        return [node for node in self.nodes if node.required and node.key in absent]

    def _without_check_slots(self, returned: object) -> object:
        """In what is returned, Dagster wants a place for each check that no result holds, and ignores it."""
        if not self._checks.owed:
            return returned
        parts, outputs = returned if type(returned) is tuple else (returned,), len(self.nodes)
        held = sum(len(one.check_results or ()) for one in parts if isinstance(one, Checked))
        if len(parts) < outputs + len(self._checks.owed) - held:
            raise FinalFailure(f"{self.body.name} did not return a result for each of its assets and checks.")
        return parts[0] if outputs == 1 else parts[:outputs]

    def _items(self, returned: object) -> Iterator[tuple[str | None, object]]:
        """Each result of the function, with its output's name if its position gives that."""
        nodes = self.nodes
        if inspect.isgenerator(returned):
            yield from ((None, item) for item in returned)
        elif isinstance(returned, Checked | CheckResult):
            yield None, returned
        elif len(nodes) == 1 and not _is_results(returned) and not (returned is None and nodes[0].is_spec):
            if returned is not None or not self.body.options.is_graph:
                yield nodes[0].key, returned
        elif returned is None:
            if len(nodes) > 1 and not all(node.required for node in nodes):
                raise FinalFailure(f"{self.body.name} has optional outputs, so it must yield its results.")
            yield from ((node.key, rs.Materialization()) for node in nodes)
        elif isinstance(returned, tuple):
            if len(returned) != len(nodes) and not _is_results(returned):
                raise FinalFailure(f"{self.body.name} has {len(nodes)} outputs but returned {len(returned)}")
            yield from zip((node.key for node in nodes), returned, strict=False)
        elif isinstance(returned, Mapping):
            yield from returned.items()
        else:
            yield None, returned

    def _events(
        self, context: AssetContext, name: str | None, item: object, resources: ResourceScope
    ) -> Iterator[StepEvent]:
        if isinstance(item, LoggedEvent):
            context.log_event(item)
            return
        checks = [item] if isinstance(item, CheckResult) else []
        checks += item.check_results or () if isinstance(item, Checked) else ()
        if checks and not self._checks.owed:
            raise FinalFailure(f"{self.body.name} gave the result of a check, and has no check_specs.")
        yield from map(self._checks.take, checks)
        if isinstance(item, CheckResult):
            return
        output = self._output(context, name, item.result if isinstance(item, Checked) else item, resources)
        if output.key in self.call.keys:
            yield output
        elif (
            output.is_materialization and not self.body.options.can_subset
        ):  # it was not selected, and has been computed all the same
            tags = {"dagster/data_version": output.data_version} if output.data_version else {}
            for partition in self.call.event_partitions:
                yield AssetMaterialization(
                    output.key, None, output.of_partition(partition).metadata, partition, tags
                )

    def _observation(self, context: AssetContext, name: str | None, item: object) -> Output:
        seen = rs.Observation(data_version=item) if isinstance(item, str) else item
        if isinstance(item, rs.Materialization) and self.nodes[0].is_spec:  # the function gave no result
            seen = rs.Observation()
        if not isinstance(seen, rs.Observation):
            raise FinalFailure(
                f"{self.body.name} must give a data version or an observation, not {item!r:.80}."
            )
        key = context.node(seen.output_name or name).key
        self._produced.add(key)
        return Output(key, seen.metadata or {}, seen.data_version, is_materialization=False)

    def _output(
        self, context: AssetContext, name: str | None, item: object, resources: ResourceScope
    ) -> Output:
        if self.body.options.observes:
            return self._observation(context, name, item)
        if not isinstance(item, rs.Output | rs.Materialization):
            if name is None:
                raise RiversDagsterError(f"{self.body.name} gave {item!r:.80}, which names no output.")
            item = rs.Output(item)
        node = context.node(item.output_name or name)
        if node.key in self._produced:
            raise FinalFailure(f"{self.body.name} produced {node.key} twice.")
        self._produced.add(node.key)
        stored = Output(node.key)
        metadata = {**(item.metadata or {}), **context.added_metadata.get(node.key, {})}
        if isinstance(item, rs.Output):
            check_type(item.value, node.hint, f"The value of {node.key}")
            if (schema := self.body.options.schema) is not None:
                check_schema(item.value, schema, f"The value of {node.key}")
            if node.hint is not None:  # now, as the value may need the resources or the paused generator
                written = AssetSlice(node.key, node.partitions, self.call.partitions)
                stored = self.store.save(written, item.value, resources, context, metadata)
        metadata = {**metadata, **stored.metadata}
        value = getattr(item, "value", None)
        if self.hooks:  # otherwise a large value can be freed while the function goes on
            self._values[node.output_name] = value
        capture_output(CapturedOutput(self.body.op_name, node.output_name, value, metadata, node.key))
        registered = context.rivers.drain_data_version()
        version = stored.data_version or item.data_version or registered
        if not version and node.code_version:
            deps = {edge.key: self._partitions_read(node, edge) for edge in node.deps}
            call = self.call
            version = self.host.ask(
                derived_data_version, call.run_id, call.partitions, node.code_version, deps
            )
        output = Output(node.key, metadata, version, tags=item.tags)
        own = context.partition_metadata.get(node.key, {}).items()
        return replace(
            output, by_partition={key: replace(output, metadata=metadata | more) for key, more in own}
        )

    def _partitions_read(self, node: PortedNode, edge: AssetEdge) -> Sequence[str] | None:
        if (theirs := self.store.node(edge.key).partitions) is None:
            return None
        lookup = self.host.get_dynamic_partitions
        return upstream_keys(node.partitions, self.call.partitions, theirs, edge.dagster_mapping, lookup)


def job_policy(host: Host, run_id: str) -> rs.RetryPolicy | None:
    job = host.jobs.get(host.run(run_id).job_name or "")
    return job.retry if job else None


def _start_attempt(
    host: Host, run_id: str, key: str, own: rs.RetryPolicy | None
) -> tuple[int, rs.RetryPolicy | None]:
    """How often rivers has tried the step before, which its context does not say, and the policy in force."""
    if (policy := own or job_policy(host, run_id)) is None:
        return 0, None
    name = f"{PREFIX}/attempts/{run_id}/{key}"
    earlier = int(host.storage.kv_get(name) or 0)
    host.storage.kv_set(name, str(earlier + 1).encode())
    return earlier, policy


def _end_attempts(host: Host, run_id: str, key: str, reason: str) -> None:
    host.storage.kv_set(f"{PREFIX}/final/{run_id}/{key}", json.dumps(reason).encode())


def _final_failure(host: Host, run_id: str, key: str) -> str | None:
    reason: str | None = json.loads(host.storage.kv_get(f"{PREFIX}/final/{run_id}/{key}") or "null")
    return reason


def _is_results(returned: object) -> bool:
    kinds = rs.Output | rs.Materialization | rs.Observation | Checked
    return isinstance(returned, tuple | list) and bool(returned) and isinstance(returned[0], kinds)


def awaited(returned: object) -> object:
    """A coroutine's result, or a plain generator for an asynchronous one."""
    if inspect.iscoroutine(returned):
        returned = asyncio.run(returned)
    return _drain(returned) if inspect.isasyncgen(returned) else returned


def _drain(generator: AsyncIterator[object]) -> Iterator[object]:
    done = object()
    with asyncio.Runner() as runner:
        while (item := runner.get_loop().run_until_complete(anext(generator, done))) is not done:
            yield item
