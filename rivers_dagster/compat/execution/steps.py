"""Running a ported asset's function as Dagster ran it, and handing the results to rivers."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult
from rivers_dagster.compat.definitions.nodes import Body, Edge, Node
from rivers_dagster.compat.execution.context import AssetContext, RunView, Slice
from rivers_dagster.compat.execution.failures import FinalFailure
from rivers_dagster.compat.execution.retries import retried
from rivers_dagster.compat.execution.store import Store
from rivers_dagster.compat.execution.type_checks import check_schema, check_type
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.config import schema_values, step_config
from rivers_dagster.host.instance import Halt, Host
from rivers_dagster.host.partitions.definitions import require_keys
from rivers_dagster.host.partitions.mappings import lacks_upstream, upstream_keys
from rivers_dagster.host.resources import ContextResources, Opening, Pool
from rivers_dagster.host.storage.dynamic_partitions import PREFIX
from rivers_dagster.rivers_internals.assets import retry_waits

Result = rs.Output | rs.Materialization | rs.Observation


@dataclass(frozen=True)
class Step:
    body: Body
    nodes: Sequence[Node]
    is_multi: bool
    retry: rs.RetryPolicy | None
    may_halt: Sequence[str]
    """The deps that can be skipped or fail without rivers holding this step back."""
    has_hooks: bool = False

    @property
    def inputs(self) -> dict[str, Edge]:
        return {edge.parameter: edge for node in self.nodes for edge in node.deps if edge.parameter}

    @property
    def holds_results(self) -> bool:
        """Whether its events wait for its end: for its checks, its hooks, or the result of a retry."""
        is_retried = self.retry is not None and len(self.nodes) == 1
        return (self.is_multi and (self.has_hooks or is_retried)) or any(
            node.check_specs or node.checks for node in self.nodes
        )


class Execution:
    """One attempt at a step. `given` holds the resources and inputs that rivers passed in itself."""

    def __init__(
        self,
        step: Step,
        store: Store,
        host: Host,
        rivers: rs.AssetExecutionContext[Any],
        given: Mapping[str, Any],
    ) -> None:
        self.step, self.store, self.host, self.rivers, self.given = step, store, host, rivers, given
        self.run_id = rivers.run_id or ""
        self.own = store.slice(step.nodes[0].key, rivers.partition)
        self._produced: set[str] = set()
        selection = rivers.output_selection
        self.awaited = {node.key: node for node in step.nodes if not selection or node.key in selection}

    def results(self) -> Iterator[Result]:
        try:
            halt = self.host.halted(self.run_id, self.step.may_halt) if self.step.may_halt else None
            if halt is Halt.FAILED:
                raise FinalFailure("Skipped: upstream dependency failed")
            if halt is None:
                yield from self._with_retries()
        except (Exception, FinalFailure):
            if self.step.is_multi:  # Dagster holds back the children of all of a failed step's outputs
                self.host.halt(self.run_id, {node.key: Halt.FAILED for node in self.step.nodes})
            raise
        if self.awaited:
            self.host.halt(self.run_id, dict.fromkeys(self.awaited, Halt.SKIPPED))
        for key in self.awaited:
            yield self._unchanged(key)

    def _unchanged(self, key: str) -> rs.Observation:
        return rs.Observation(output_name=self._output_name(key), data_version=self.host.data_version(key))

    def _with_retries(self) -> Iterator[Result]:
        if self.own.partitions:
            require_keys(self.own.partitions, self.own.keys)
        earlier, policy = self.host.ask(_start_attempt, self.run_id, self.own.asset, self.step.retry)
        # rivers does not retry a generator, and a step that it is given as a multi-asset is one.
        waits = retry_waits(policy) if policy and self.step.is_multi else []
        # A plain policy has rivers try again after any failure, so a final one is only repeated.
        which = "/".join([self.own.asset, *self.own.keys[:1]])
        if earlier and (reason := self.host.ask(_final_failure, self.run_id, which)):
            raise FinalFailure(reason)
        try:
            yield from retried(self._attempt, waits, self.rivers.log, earlier)
        except FinalFailure as failure:
            if policy:
                self.host.ask(_end_attempts, self.run_id, which, str(failure))
            raise

    def _attempt(self, number: int) -> Iterator[Result]:
        body = self.step.body
        self._produced.clear()
        keys = [*self._managers(), *body.resources, *body.options.resources]
        with self._context(number, keys) as (context, resources):
            arguments = {name: resources.by_key(name) for name in body.resources}
            arguments |= self._load_inputs(context, resources)
            parameters = inspect.signature(body.function).parameters
            if "config" in parameters and "config" not in arguments:
                arguments["config"] = context.config
            returned = body.function(*[context] * bool(body.context), **arguments)
            for name, item in self._items(returned):
                if result := self._result(context, name, item, resources):
                    yield result
            # Dagster takes a spec's output for produced, as it has no value.
            for key in [
                key for key, node in self.awaited.items() if node.required and node.is_spec and not node.io
            ]:
                yield from filter(None, [self._result(context, key, rs.Materialization(), resources)])
        missing = [key for key, node in self.awaited.items() if node.required]
        if missing:
            raise FinalFailure(f"{body.name} did not produce {', '.join(missing)}")

    @contextmanager
    def _context(self, attempt: int, keys: Sequence[str]) -> Iterator[tuple[AssetContext, Opening]]:
        body, run = self.step.body, self.host.run(self.run_id)
        run_config = self.host.ask(Host.step_config, self.run_id) if run.job_name else run.run_config
        view = RunView(run.id, run.job_name or "__ASSET_JOB", run.tags, run_config)
        config = self._config(run_config)
        inputs = {name: self._slice(edge) for name, edge in self.step.inputs.items()}
        launched = self.given.keys() - {edge.key for edge in self.step.inputs.values()}
        pool = Pool({**self.store.pool.definitions, **{key: self.given[key] for key in launched}})
        with pool.opening(run.id, run_config.get("resources")) as opening:
            resources = ContextResources({key: opening.by_key(key) for key in keys})
            context = AssetContext(
                self.rivers,
                self.step.nodes,
                self.own,
                inputs,
                view,
                self.host,
                resources,
                pool,
                attempt,
                config,
                schema_values(config),
                body.op_name,
            )
            yield context, opening

    def _managers(self) -> list[str]:
        """`context.resources` has the IO managers of the step's inputs and outputs too."""
        edges = (*self.step.inputs.values(), *(Edge(node.key) for node in self.step.nodes))
        return [key for key in map(self.store.manager, edges) if key and key in self.store.pool.definitions]

    def _config(self, run_config: Mapping[str, Any]) -> Any:
        if (model := self.step.body.config) is None:
            return None
        entry = run_config.get("ops", {}).get(self.step.body.op_name, {})
        return step_config(model, entry.get("config", {}), self.rivers.config)

    def _slice(self, edge: Edge) -> Slice:
        partitions = self.store.node(edge.key).partitions
        if partitions is None or self.store.is_native(edge.key):
            return Slice(edge.key, partitions)
        own, lookup = self.own, self.host.get_dynamic_partitions
        return Slice(
            edge.key,
            partitions,
            upstream_keys(own.partitions, own.keys, partitions, edge.dagster_mapping, lookup),
        )

    def _require_upstream(self, edge: Edge) -> None:
        if lacks_upstream(
            self.own.partitions, self.own.keys, self.store.node(edge.key).partitions, edge.dagster_mapping
        ):
            raise RiversDagsterError(
                f"{self.own.asset} needs partitions that {edge.key} does not have. To run with the others, "
                "give the input a TimeWindowPartitionMapping with allow_nonexistent_upstream_partitions=True."
            )

    def _load_inputs(self, context: AssetContext, resources: Opening) -> dict[str, Any]:
        values = {}
        for name, edge in self.step.inputs.items():
            hint = self.step.body.hints.get(name, Any)
            if self.store.is_native(edge.key):
                values[name] = self.given[edge.key]
            else:
                self._require_upstream(edge)
                values[name] = self.store.load(edge, context.inputs[name], self.own, hint, resources, context)
            check_type(values[name], hint, f"The input {name!r} of {self.step.body.name}")
        return values

    def _items(self, returned: Any) -> Iterator[tuple[str | None, Any]]:
        """Each result of the function, with its output's name if its position gives that."""
        if inspect.iscoroutine(returned):
            returned = asyncio.run(returned)
        nodes = self.step.nodes
        if generator := each_of(returned):
            yield from ((None, item) for item in generator)
        elif isinstance(returned, Checked | CheckResult):
            yield None, returned
        elif len(nodes) == 1 and not _is_results(returned) and not (returned is None and nodes[0].is_spec):
            if returned is not None or not self.step.body.options.is_graph:
                yield nodes[0].key, returned
        elif returned is None:
            if len(nodes) > 1 and not all(node.required for node in nodes):
                raise FinalFailure(
                    f"{self.step.body.name} has optional outputs, so it must yield its results."
                )
            yield from ((node.key, rs.Materialization()) for node in nodes)
        elif isinstance(returned, tuple | list):
            if len(returned) != len(nodes) and not _is_results(returned):
                raise FinalFailure(
                    f"{self.step.body.name} has {len(nodes)} outputs but returned {len(returned)}"
                )
            yield from zip((node.key for node in nodes), returned, strict=False)
        elif isinstance(returned, Mapping):
            yield from returned.items()
        else:
            yield None, returned

    def _result(
        self, context: AssetContext, name: str | None, item: Any, resources: Opening
    ) -> Result | None:
        if isinstance(item, Checked) and not item.check_results:
            item = item.result
        if isinstance(item, Checked | CheckResult):
            raise FinalFailure(f"{self.step.body.name} gave the result of a check, and has no check_specs.")
        if not isinstance(item, rs.Output | rs.Materialization):
            if name is None:
                raise RiversDagsterError(f"{self.step.body.name} gave {item!r:.80}, which names no output.")
            item = rs.Output(item)
        node = context.node(item.output_name or name)
        if node.key in self._produced:
            raise FinalFailure(f"{self.step.body.name} produced {node.key} twice.")
        self._produced.add(node.key)
        has_value = isinstance(item, rs.Output)
        if has_value:
            check_type(item.value, node.hint, f"The value of {node.key}")
            if (schema := self.step.body.options.schema) is not None:
                check_schema(item.value, schema, f"The value of {node.key}")
        stores, is_native = has_value and node.hint is not None, self.store.is_native(node.key)
        metadata = {**(item.metadata or {}), **context.added_metadata.get(node.key, {})}
        if stores and not is_native:  # now, as the value may need the resources or the paused generator
            written = Slice(node.key, node.partitions, self.own.keys)
            metadata |= self.store.save(written, item.value, resources, context)
        is_selected = not self.rivers.output_selection or node.key in self.rivers.output_selection
        if self.awaited.pop(node.key, None) is None and not (is_selected and self.step.holds_results):
            return None
        details: dict[str, Any] = {
            "output_name": self._output_name(node.key),
            "metadata": metadata,
            "data_version": item.data_version,
            "tags": item.tags,
        }
        return rs.Output(item.value, **details) if stores and is_native else rs.Materialization(**details)

    def _output_name(self, key: str) -> str | None:
        return key if self.step.is_multi else None


def _start_attempt(
    host: Host, run_id: str, key: str, own: rs.RetryPolicy | None
) -> tuple[int, rs.RetryPolicy | None]:
    """How often rivers has tried the step before, which its context does not say, and the policy in force."""
    job = host.jobs.get(host.run(run_id).job_name or "")
    if (policy := own or (job.retry if job else None)) is None:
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


def _is_results(returned: Any) -> bool:
    kinds = rs.Output | rs.Materialization | Checked
    return isinstance(returned, tuple | list) and bool(returned) and isinstance(returned[0], kinds)


def each_of(returned: Any) -> Iterator[Any] | None:
    """What a function yields. None if it is no generator."""
    if inspect.isasyncgen(returned):
        return _drain(returned)
    return returned if inspect.isgenerator(returned) else None


def _drain(generator: AsyncIterator[Any]) -> Iterator[Any]:
    done = object()
    with asyncio.Runner() as runner:
        while (item := runner.get_loop().run_until_complete(anext(generator, done))) is not done:
            yield item
