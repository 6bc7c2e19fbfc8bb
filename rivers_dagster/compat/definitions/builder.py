"""Building each rivers asset from its resolved facts."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import tags
from rivers_dagster.compat.definitions.nodes import Declared, Edge, Node
from rivers_dagster.compat.execution.hooks import once_for_step
from rivers_dagster.compat.execution.step_function import (
    Handler,
    KeyedHandler,
    StepFunction,
    Work,
    current_home,
)
from rivers_dagster.compat.execution.steps import Step
from rivers_dagster.compat.execution.store import DEFAULT_MANAGER, Store
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Partitions
from rivers_dagster.host.automation.conditions import Conditions, deferred
from rivers_dagster.host.metadata import as_text
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import rivers_partitions
from rivers_dagster.host.partitions.mappings import edge_mapping, needs_mapping
from rivers_dagster.host.runtime import has_failed
from rivers_dagster.host.selection import Catalog, reach
from rivers_dagster.rivers_internals.assets import hook_function


class Builder:
    def __init__(
        self,
        declared: Sequence[Declared],
        store: Store,
        names: Names,
        held_by_rivers: Collection[str],
        conditions: Conditions,
        actions: Callable[[str], list[rs.AssetAction]],
        hooks: Callable[[str], list[rs.Hook]],
    ) -> None:
        self._store, self._names, self._held = store, names, held_by_rivers
        self._conditions, self._actions, self._hooks = conditions, actions, hooks
        self._partitions: dict[Partitions, rs.PartitionsDefinition] = {}
        nodes = {**store.foreign, **store.nodes}
        children = Catalog(nodes).children
        optional = [key for key, node in nodes.items() if not node.required or key in store.foreign]
        self._skippable = reach(children, optional).union(optional)
        multi = [key for key, node in nodes.items() if node.siblings]
        self._failing_late = {key for key, node in nodes.items() if node.check_specs or node.checks}
        self._failing_late.update(one.nodes[0].key for one in declared if _yields(one))
        self._unsure = self._skippable.union(multi, self._failing_late)
        steps = {one.nodes[0].key: self._step(one) for one in declared if one.body}
        self._work = Work(steps, store, names, current_home())
        self._handler = Handler(rivers_dagster_work=self._work)

    def _step(self, declared: Declared) -> Step:
        assert declared.body
        of_checks = (key for node in declared.nodes for check in node.checks for key in check.resources)
        for key in (*declared.body.options.resources, *of_checks):
            self._store.pool.require(key, declared.nodes[0].key)
        own = {node.key for node in declared.nodes}
        deps = {edge.key for node in declared.nodes for edge in node.deps} - own
        # In a parallel worker, only a multi-asset can report that it skips an output.
        may_skip = not self._skippable.isdisjoint(own) and not declared.source.backfill_strategy
        # And only a multi-asset can record an output and then fail.
        is_single_run = isinstance(declared.source.backfill_strategy, rs.BackfillStrategy.SingleRun)
        may_fail_late = not self._failing_late.isdisjoint(own) and not is_single_run
        is_multi = may_skip or may_fail_late or isinstance(declared.source, rs.MultiAsset)
        return Step(
            declared.body,
            declared.nodes,
            is_multi,
            policy if isinstance(policy := declared.source.retry, rs.RetryPolicy) else None,
            sorted(self._unsure.intersection(deps)),
            bool(declared.source.hooks or self._hooks(declared.nodes[0].key)),
        )

    def asset(self, declared: Declared) -> Any:
        source, first = declared.source, declared.nodes[0]
        if declared.body is None:
            if isinstance(source, rs.Asset):
                if self._name(first.key) != first.key:
                    raise RiversDagsterError(
                        f"{first.key!r} is a plain rivers graph or external asset, which cannot be renamed. "
                        f"Name it {self._name(first.key)!r}, or pass separator='/' to the repository."
                    )
                return source
            options = self._output(first) | {"automation_condition": self._conditions.by_asset.get(first.key)}
            return rs.Asset(**options)(_external)
        step = self._work.steps[first.key]
        inputs = [edge.key for edge in step.inputs.values() if self._is_passed(first, edge)]
        stored = [*(Edge(node.key) for node in declared.nodes), *step.inputs.values()]
        used = [*declared.body.resources, *declared.body.options.resources, *map(self._store.manager, stored)]
        held = [name for name in dict.fromkeys(used) if name and name in self._held]
        function = StepFunction(self._work, first.key, [*held, *dict.fromkeys(inputs)])
        written = None if deferred(source.automation_condition) else source.automation_condition
        shared: dict[str, Any] = {
            "automation_condition": written or self._conditions.by_asset.get(first.key),
            "hooks": [
                *(
                    once_for_step(hook, source.name) if first.siblings else hook
                    for hook in source.hooks or ()
                ),
                *(hook for node in declared.nodes for hook in self._hooks(node.key)),
            ],
            "retry": rs.RetryPolicy(0) if step.is_multi else source.retry,  # such a step retries itself
            "compute": source.compute,
        }
        if step.is_multi:
            own = len(source.hooks or ())
            shared["hooks"][:own] = map(_only_if_whole, shared["hooks"][:own])
            pool = declared.body.options.pool or [name for name, _ in source.pool or ()] or None
            # rivers follows a mapping only if it is on a dep of the whole multi-asset.
            mapped = {
                edge.key: self._dep(node, edge)
                for node in declared.nodes
                for edge in self._mapped(node, declared)
            } | self._conditions.calendar_deps(first.key)
            shared["deps"] = list(mapped.values())
            outputs = [rs.AssetDef(**self._output(node, mapped), pool=pool) for node in declared.nodes]
            partitions = self._definition(first.partitions)
            return rs.Asset.from_multi(
                function,
                outputs,
                name=source.name.replace("/", self._names.separator)
                if first.siblings
                else self._name(first.key),
                partitions_def=partitions,
                **shared,
            )
        options = self._output(first)
        options["actions"] += source.actions or ()
        if first.key in self._skippable:
            options["metadata"]["rivers/executor"] = "in_process"
        if source.pool:
            options |= {"pool": [name for name, _ in source.pool], "pool_slots": dict(source.pool)}
        return rs.Asset(**options, **shared, backfill_strategy=source.backfill_strategy)(function)

    def _mapped(self, node: Node, declared: Declared) -> list[Edge]:
        """The deps that need a mapping, which gives them to the other outputs too.

        rivers refuses unlike partitions without one. Between like ones, only a condition is worth that.
        """
        return [
            edge
            for edge in node.deps
            if edge.key not in (node.key, *node.siblings)
            if self._is_unlike(node, edge)
            or (edge.mapping and (node.condition or all(edge in other.deps for other in declared.nodes)))
        ]

    def _is_unlike(self, node: Node, edge: Edge) -> bool:
        partitions = self._store.node(edge.key).partitions
        return partitions != node.partitions and needs_mapping(
            node.partitions, partitions, edge.dagster_mapping
        )

    def _output(self, node: Node, declared_elsewhere: Collection[str] = ()) -> dict[str, Any]:
        is_native = self._store.is_native(node.key)
        if node.io and not is_native:
            self._store.pool.require(node.io, node.key)
        deps = [edge for edge in node.deps if edge.key != node.key and edge.key not in declared_elsewhere]
        calendars = self._conditions.calendar_deps(node.key)
        return {
            "name": self._name(node.key),
            "tags": tags(node.tags),
            "kinds": list(node.kinds),
            "group": node.group,
            "code_version": node.code_version,
            "metadata": as_text(node.metadata),
            "io_handler": self._native_handler(node) if is_native else self._handler,
            "partitions_def": self._definition(node.partitions),
            "deps": [
                *(self._dep(node, edge) for edge in deps),
                *(dep for key, dep in calendars.items() if key not in declared_elsewhere),
            ],
            "actions": self._actions(node.key),
        }

    def _name(self, key: str) -> str:
        return str(self._names.name(key))

    def _native_handler(self, node: Node) -> rs.BaseIOHandler | str:
        handler: rs.BaseIOHandler | str = node.io or DEFAULT_MANAGER
        if self._name(node.key) == node.key:
            return handler
        wrapped = self._store.pool.definitions[handler] if isinstance(handler, str) else handler
        return KeyedHandler(rivers_dagster_handler=wrapped, rivers_dagster_key=str(node.key))

    def _definition(self, partitions: Partitions | None) -> rs.PartitionsDefinition | None:
        if partitions and partitions not in self._partitions:
            self._partitions[partitions] = rivers_partitions(partitions)
        return self._partitions[partitions] if partitions else None

    def _dep(self, node: Node, edge: Edge) -> rs.DepDef:
        mapping = edge.mapping
        if not isinstance(mapping, rs.PartitionMapping):
            mapping = edge_mapping(node.partitions, self._store.node(edge.key).partitions, mapping)
        return (rs.AssetDef.input if self._is_passed(node, edge) else rs.AssetDef.dep)(
            self._name(edge.key), mapping
        )

    def _is_passed(self, node: Node, edge: Edge) -> bool:
        """The step loads all other inputs: rivers cannot for a batch, nor across unlike partitions."""
        return edge.loads and self._store.is_native(edge.key) and edge.key not in (node.key, *node.siblings)


def _only_if_whole(hook: rs.Hook) -> rs.Hook:
    """rivers calls a success hook for each output that came, even if the step then failed."""
    if not isinstance(hook, rs.Hook.Success):
        return hook
    function = hook_function(hook)

    def succeeded(context: rs.HookContext) -> None:  # type: ignore[type-arg]
        if not has_failed(context.run_id, context.asset_name):
            function(context)

    succeeded.__name__ = function.__name__
    return rs.Hook.success(succeeded)


def _yields(declared: Declared) -> bool:
    function = inspect.unwrap(declared.body.function) if declared.body else None
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _external() -> rs.Materialization:
    """Defined outside this project. Running it only records that it was updated."""
    return rs.Materialization()
