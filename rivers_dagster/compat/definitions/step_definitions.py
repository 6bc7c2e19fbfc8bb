"""Describing each ported definition to the host, which builds its rivers asset."""

import inspect
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.nodes import PortedAsset, PortedNode
from rivers_dagster.compat.execution.body import KeyedHandler, PortedBody, PortedDefinitions, StoredValues
from rivers_dagster.compat.execution.hooks import PortedHook, hook, ported_hooks
from rivers_dagster.compat.execution.store import DEFAULT_MANAGER, ValueStore
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.assets.builder import OutputDefinition, StepDefinition
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.assets.splitting import split_around_others
from rivers_dagster.host.config import launch_model
from rivers_dagster.host.metadata import as_text
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.runs.jobs import AssetJob
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.rivers_internals.assets import hook_function


class PortedSteps:
    def __init__(
        self,
        declared: Sequence[PortedAsset],
        store: ValueStore,
        held_by_rivers: Collection[str],
        automation: Automation,
        bridged_job_hooks: Mapping[str, Sequence[PortedHook]] | None = None,
    ) -> None:
        """`held_by_rivers` are the keys of the resources that a launch can configure."""
        self._declared, self._store, self._held = declared, store, held_by_rivers
        self._names = automation.names
        jobs = (job for job in automation.jobs.values() if isinstance(job, AssetJob) and job.hooks)
        hooks = {job.name: ported_hooks(job.hooks) for job in jobs} | dict(bridged_job_hooks or {})
        hooked = (one for one in declared if one.body and one.source.hooks)
        own_hooks = {node.key: ported_hooks(one.source.hooks) for one in hooked for node in one.nodes}
        for node in (node for one in declared for node in one.nodes if node.added_hooks):
            own_hooks[node.key] = [*own_hooks.get(node.key, ()), *node.added_hooks]
        picklable = (replace(one, source=None) for one in declared)
        by_key = {node.key: one for one in picklable for node in one.nodes}
        shared = SharedDefinitions[PortedDefinitions].of(
            PortedDefinitions(by_key, store, own_hooks, hooks), is_picklable=True
        )
        self.body = PortedBody(shared)
        """It executes any ported asset, and the ported checks of any asset."""
        self._values = StoredValues(rivers_dagster_source=(shared, self._names))
        for node in (*store.nodes.values(), *store.foreign.values()):
            for key in (key for check in node.checks for key in check.resources):
                store.pool.require(key, node.key)

    def definitions(self) -> list[StepDefinition]:
        split = split_around_others({**self._store.foreign, **self._store.nodes})
        steps = (self._step(one) for one in self._declared if not _is_plain(one))
        return [part for step in steps for part in _parts(step, split)]

    def plain_assets(self) -> list[rs.Asset]:
        """rivers' own graph assets and external assets, which it runs by itself."""
        plain = list(filter(_is_plain, self._declared))
        for node in (one.nodes[0] for one in plain):
            if (name := self._names.name(node.key)) != node.key:
                raise RiversDagsterError(
                    f"{node.key!r} is a plain rivers graph or external asset, which cannot be renamed. "
                    f"Name it {name!r}, or pass separator='/' to the repository."
                )
            if node.checks:
                raise RiversDagsterError(
                    f"{node.key!r} is a plain rivers graph or external asset, which cannot have checks. "
                    "Declare it with compat.graph or compat.Spec."
                )
        return [one.source for one in plain]

    def _step(self, declared: PortedAsset) -> StepDefinition:
        source, body, first = declared.source, declared.body, declared.nodes[0]
        outputs = [
            OutputDefinition(node, as_text(node.metadata), self._handler(node)) for node in declared.nodes
        ]
        if body is None:
            return StepDefinition(
                outputs=outputs, bodies=[self.body] if first.checks else [], pools=_check_pools(declared)
            )
        for key in body.options.resources:
            self._store.pool.require(key, first.key)
        inputs = declared.inputs
        stored = [*(AssetEdge(node.key) for node in declared.nodes), *inputs.values()]
        used = [*body.resources, *body.options.resources, *map(self._store.manager, stored)]
        function, is_multi = inspect.unwrap(body.function), isinstance(source, rs.MultiAsset)
        return StepDefinition(
            outputs=outputs,
            bodies=[self.body],
            name=source.name if is_multi else None,
            function=body.function,
            is_job=body.options.is_job,
            is_observation=first.is_observed,
            may_skip=first.is_observed,
            batch_size=_batch_size(body.options.backfill_policy or source.backfill_strategy, is_multi),
            yields=inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function),
            config=launch_model(body.config) if body.config else None,
            resources=[key for key in dict.fromkeys(used) if key and key in self._held],
            inputs={
                edge.key: body.hints.get(parameter, Any)
                for parameter, edge in inputs.items()
                if self._is_loaded_by_rivers(declared, edge)
            },
            pools=_check_pools(declared)
            | dict.fromkeys(body.options.op_pools, 1)
            | ({body.options.pool: 1} if body.options.pool else dict(source.pool or ())),
            hooks=[each for each in source.hooks or () if not isinstance(hook_function(each), hook)],
            actions=source.actions or (),
            condition=declared.rivers_condition,
            retry=source.retry,
            rivers_retries=True,
            compute=source.compute,
            backfill_strategy=source.backfill_strategy,
        )

    def _is_loaded_by_rivers(self, declared: PortedAsset, edge: AssetEdge) -> bool:
        """Only rivers can follow its own partition mappings. The step loads every other input."""
        is_own = any(edge.key == node.key for node in declared.nodes)
        return (
            isinstance(edge.mapping, rs.PartitionMapping)
            and bool(self._store.handler(edge.key))
            and not is_own
        )

    def _handler(self, node: PortedNode) -> rs.BaseIOHandler | str:
        if (handler := self._store.handler(node.key)) is None:
            if isinstance(node.io, str):
                self._store.pool.require(node.io, node.key)
            return self._values
        if self._names.name(node.key) == node.key:
            return node.io or DEFAULT_MANAGER
        return KeyedHandler(rivers_dagster_handler=handler, rivers_dagster_key=str(node.key))


def _check_pools(declared: PortedAsset) -> dict[str, int]:
    """A check runs in its asset's step, which therefore holds the check's pool too."""
    return {check.pool: 1 for node in declared.nodes for check in node.checks if check.pool}


def _parts(step: StepDefinition, split: Mapping[str, frozenset[str]]) -> list[StepDefinition]:
    """A step for each group of outputs that can run at one point of the graph."""
    if step.is_observation:
        return [replace(step, outputs=[output], name=None) for output in step.outputs]
    if step.nodes[0].key not in split:
        return [step]
    groups = defaultdict(list)
    for output in step.outputs:
        node = replace(output.node, siblings=split[output.node.key])
        groups[node.siblings or node.key].append(replace(output, node=node))
    numbered = enumerate(groups.values(), 1)
    return [replace(step, outputs=outputs, name=f"{step.name}_{number}") for number, outputs in numbered]


def _is_plain(declared: PortedAsset) -> bool:
    return declared.body is None and isinstance(declared.source, rs.Asset)


def _batch_size(strategy: rs.BackfillStrategy | None, is_multi: bool) -> int | None:
    """A multi-asset may have lost its policy in the port, so the backfill's own strategy decides."""
    if strategy is None:
        return None if is_multi else 1
    return 1 if isinstance(strategy, rs.BackfillStrategy.MultiRun) else None
