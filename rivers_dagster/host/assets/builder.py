"""Building the rivers asset for each step, on both routes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import rivers as rs
from pydantic import BaseModel

from rivers_dagster.graph import Partitions
from rivers_dagster.host.assets import launch_dialog
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.automation.plan import Conditions
from rivers_dagster.host.partitions.definitions import definition_of
from rivers_dagster.host.partitions.mappings import edge_mapping, needs_mapping
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.runtime import Runtime
from rivers_dagster.host.selection import KIND_TAG, Catalog, kinds_of, reach
from rivers_dagster.host.steps.external_assets import external_function
from rivers_dagster.host.steps.function import StepFunction, ThreadedStepFunction
from rivers_dagster.host.steps.limits import StepLimits
from rivers_dagster.host.steps.model import Step, StepBody
from rivers_dagster.host.steps.preflight import Preflight
from rivers_dagster.host.steps.progress import RunProgress
from rivers_dagster.host.steps.threads import thread_limit
from rivers_dagster.host.workers.client import is_server, start_fork_server
from rivers_dagster.rivers_internals.assets import hook_function

# A parallel worker of rivers cannot return an observation for a single asset, and a skip is one.
_IN_PROCESS = {"rivers/executor": "in_process"}


@dataclass(frozen=True)
class OutputDefinition:
    node: AssetNode
    metadata: Mapping[str, str]
    """What rivers shows."""
    io_handler: rs.BaseIOHandler | str


@dataclass(frozen=True, kw_only=True)
class StepDefinition:
    """What a route says about one step. The builder decides which kind of rivers asset can do that."""

    outputs: Sequence[OutputDefinition]
    bodies: Sequence[StepBody]
    """The first produces the outputs. Any other runs checks on them."""
    name: str | None = None
    """Of a multi-asset."""
    function: Callable[..., object] | None = None
    """The user's function, whose docstring rivers shows."""
    batch_size: int | None = 1
    """The most partitions that one call of the body takes. None for any range."""
    yields: bool = False
    """The body may produce an output and then fail."""
    may_skip: bool = False
    """The step may produce nothing, though its outputs are required."""
    is_job: bool = False
    """Its one asset stands for a job of ops."""
    is_observation: bool = False
    """It is to be one of rivers' external assets, which have no deps, actions or resources."""
    config: type[BaseModel] | None = None
    resources: Sequence[str] = ()
    """Those that rivers holds, and so lets a launch configure."""
    inputs: Mapping[str, object] = field(default_factory=dict)
    """The type of each asset that rivers loads itself."""
    pools: Mapping[str, int] = field(default_factory=dict)
    limits: Mapping[str | None, StepLimits] = field(default_factory=dict)
    hooks: Sequence[rs.Hook] = ()
    actions: Sequence[rs.AssetAction] = ()
    condition: rs.AutomationCondition | None = None
    """One of rivers' own that the source gives."""
    retry: rs.RetryPolicy | str | None = None
    rivers_retries: bool = False
    """Whether rivers' retry policies apply to it. Dagster retries the steps that it executes."""
    compute: rs.Compute | None = None
    backfill_strategy: rs.BackfillStrategy | None = None

    @property
    def nodes(self) -> list[AssetNode]:
        return [output.node for output in self.outputs]

    @property
    def partitions(self) -> Partitions | None:
        return next((node.partitions for node in self.nodes if node.partitions), None)


class AssetBuilder:
    def __init__(
        self,
        steps: Sequence[StepDefinition],
        automation: Automation,
        conditions: Conditions,
        executor: rs.Executor | None,
    ) -> None:
        """`executor` is the repository's default."""
        self._thread_limit = thread_limit(executor)
        if body := next((body for step in steps for body in step.bodies), None):
            automation.runtime.on_setup(lambda: start_fork_server(body.definitions))
        self._steps, self._automation, self._conditions = steps, automation, conditions
        self._names = automation.names
        bodies = {node.key: step.bodies[0] for step in steps if step.bodies for node in step.nodes}
        automation.host.find_refusal = Preflight(automation.host, bodies).refusal
        is_in_process = isinstance(executor, rs.Executor.InProcess)
        outputs = ([node.key for node in step.nodes] for step in steps if step.bodies)
        automation.host.progress = RunProgress(automation.host, outputs, is_in_process)
        self._nodes = {**automation.catalog.nodes, **{node.key: node for s in steps for node in s.nodes}}
        children = Catalog(self._nodes).children
        optional = [node.key for step in steps for node in step.nodes if not node.required]
        self._skippable = reach(children, optional).union(optional)
        # rivers runs the children of these even when Dagster would not, so each child has to ask.
        self._unreliable = self._skippable.union(
            node.key for step in steps if self._is_multi(step) or _has_checks(step) for node in step.nodes
        )
        checked = (step for step in steps if _has_checks(step) and not self._is_multi(step))
        self._below_single_checked = reach(children, (step.nodes[0].key for step in checked))

    def assets(self) -> list[rs.Asset]:
        return [self._asset(step) for step in self._steps]

    def _may_skip(self, step: StepDefinition) -> bool:
        return step.may_skip or any(node.key in self._skippable for node in step.nodes)

    def _is_multi(self, step: StepDefinition) -> bool:
        """Only a multi-asset can record an output and fail. Only a single one has a backfill strategy."""
        if step.name or len(step.outputs) > 1:
            return True
        if step.is_observation or isinstance(step.backfill_strategy, rs.BackfillStrategy.SingleRun):
            return False
        return step.yields or _has_checks(step) or (self._may_skip(step) and not step.backfill_strategy)

    def _function(self, step: StepDefinition) -> StepFunction:
        keys, is_multi = [node.key for node in step.nodes], self._is_multi(step)
        own = set(keys)
        deps = {node.key: [edge.key for edge in node.deps if edge.key not in own] for node in step.nodes}
        is_retried = step.retry is not None and len(keys) == 1
        runnable = Step(
            {key: str(self._names.name(key)) for key in keys},
            tuple(step.bodies),
            step.nodes[0].op_name or keys[0],
            step.partitions,
            step.batch_size,
            deps,
            frozenset(self._unreliable.intersection(dep for some in deps.values() for dep in some)),
            is_multi,
            is_external=step.nodes[0].external and not step.is_job,
            limits=step.limits,
            holds_outputs=not is_multi or _has_checks(step) or bool(step.hooks) or is_retried,
            rivers_retries=step.rivers_retries and not is_multi,
            max_retries=step.retry.max_retries if isinstance(step.retry, rs.RetryPolicy) else 0,
            inherits_failures=not self._below_single_checked.isdisjoint(keys),
        )
        inputs = {key: (self._names.name(key), hint) for key, hint in step.inputs.items()}
        function = StepFunction(runnable, self._automation.runtime, step.resources, list(inputs))
        config, first = step.config, step.nodes[0]
        if config and is_server():
            op_name = None if step.is_job else first.op_name
            config = launch_dialog.config_class(config, self._automation.host, first.key, op_name)
        function.describe(step.function, config, list(inputs.values()))
        if self._thread_limit and not step.is_observation:
            return ThreadedStepFunction(function, self._thread_limit)
        return function

    def _asset(self, step: StepDefinition) -> rs.Asset:
        first = step.outputs[0]
        condition = step.condition or self._conditions.by_asset.get(first.node.key)
        if step.is_observation:
            shown = self._shown(first)
            shown["metadata"] |= _IN_PROCESS
            observe = self._function(step) if step.bodies else None
            return rs.Asset.external(observe, automation_condition=condition, **shown)
        if not step.bodies:
            options = self._output(step, first)
            options["metadata"] |= _IN_PROCESS
            function = external_function(self._automation.runtime, first.node.key)
            return _single_asset(function, **options, automation_condition=condition)
        shared: dict[str, Any] = {"automation_condition": condition, "compute": step.compute}
        if self._is_multi(step):
            return self._multi_asset(step, shared)
        options = self._output(step, first)
        if not self._thread_limit and (self._may_skip(step) or _has_checks(step)):
            options["metadata"] |= _IN_PROCESS
        return _single_asset(
            self._function(step),
            **options,
            **shared,
            hooks=list(step.hooks),
            retry=step.retry,
            backfill_strategy=step.backfill_strategy,
        )

    def _multi_asset(self, step: StepDefinition, shared: Mapping[str, Any]) -> rs.Asset:
        key, count = step.nodes[0].key, len(step.outputs)
        # rivers follows a mapping only if it is on a dep of the whole multi-asset.
        mapped = {
            edge.key: self._dep(step, node, edge)
            for node in step.nodes
            for edge in node.deps
            if self._needs_shared_mapping(step, node, edge)
        }
        name = self._names.name(key) if count == 1 else f"{self._names.name(key)}+{count - 1}"
        return rs.Asset.from_multi(
            self._function(step),
            [rs.AssetDef(**self._output(step, output, mapped)) for output in step.outputs],
            name=str(step.name.replace("/", self._names.separator) if step.name else name),
            partitions_def=definition_of(step.partitions) if step.partitions else None,
            deps=list(mapped.values()),
            hooks=[_unless_step_failed(hook, self._automation.runtime) for hook in step.hooks],
            retry=rs.RetryPolicy(0) if step.rivers_retries else None,  # such a step retries itself
            **shared,
        )

    def _needs_shared_mapping(self, step: StepDefinition, node: AssetNode, edge: AssetEdge) -> bool:
        """rivers refuses unlike partitions without one. Between like ones it would bind the other outputs."""
        if edge.key == node.key or edge.key in node.siblings:
            return False
        partitions = self._nodes[edge.key].partitions
        if not isinstance(edge.mapping, rs.PartitionMapping):
            if not needs_mapping(node.partitions, partitions, edge.mapping):
                return False
            if partitions != node.partitions:
                return True
        return node.key in self._conditions.by_asset or all(edge in other.deps for other in step.nodes)

    def _shown(self, output: OutputDefinition) -> dict[str, Any]:
        node = output.node
        return {
            "name": str(self._names.name(node.key)),
            "tags": tags({name: value for name, value in node.tags.items() if KIND_TAG not in name}),
            "kinds": sorted(kinds_of(node)),
            "group": node.group,
            "metadata": {**output.metadata, **self._conditions.metadata(node.key)},
            "io_handler": output.io_handler,
            "partitions_def": definition_of(node.partitions) if node.partitions else None,
        }

    def _output(
        self, step: StepDefinition, output: OutputDefinition, shared: Collection[str] = ()
    ) -> dict[str, Any]:
        node = output.node
        deps = {edge.key: self._dep(step, node, edge) for edge in node.deps}
        actions = self._automation.actions(node.key)
        return self._shown(output) | {
            "code_version": node.code_version,
            "deps": [dep for key, dep in deps.items() if key != node.key and key not in shared],
            "pool": list(step.pools) or None,
            "pool_slots": dict(step.pools) or None,
            "actions": [*actions, *step.actions],
        }

    def _dep(self, step: StepDefinition, node: AssetNode, edge: AssetEdge) -> rs.DepDef:
        mapping = edge.mapping
        if not isinstance(mapping, rs.PartitionMapping):
            mapping = edge_mapping(node.partitions, self._nodes[edge.key].partitions, mapping)
        declare = rs.AssetDef.input if edge.key in step.inputs else rs.AssetDef.dep
        return declare(str(self._names.name(edge.key)), mapping)


def tags(entries: Mapping[str, object] | None) -> list[str]:
    """Dagster's tags as the list that a rivers asset takes."""
    return [f"{name}={value}" if value != "" else name for name, value in (entries or {}).items()]


def _single_asset(function: Callable[..., object], **options: Any) -> rs.Asset:
    asset: rs.Asset = rs.Asset(**options)(function)
    return asset


def _has_checks(step: StepDefinition) -> bool:
    return len(step.bodies) > 1 or any(node.check_names for node in step.nodes)


def _unless_step_failed(hook: rs.Hook, runtime: Runtime) -> rs.Hook:
    """rivers calls a success hook for each output that came, even if the step then failed."""
    if not isinstance(hook, rs.Hook.Success):
        return hook
    function = hook_function(hook)

    def succeeded(context: rs.HookContext) -> None:  # type: ignore[type-arg]
        if not runtime.host.has_failed(context.run_id, context.asset_name):
            function(context)

    succeeded.__name__ = function.__name__
    return rs.Hook.success(succeeded)
