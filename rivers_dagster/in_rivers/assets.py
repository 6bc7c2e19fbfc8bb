"""The rivers assets that stand for Dagster's, and for the jobs that hold no assets."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.declarations import tags
from rivers_dagster.compat.definitions.nodes import Node
from rivers_dagster.conditions import Op
from rivers_dagster.engines.dagster.hosted.declared import DeclaredJob
from rivers_dagster.engines.dagster.hosted.executors import pools
from rivers_dagster.engines.dagster.hosted.values import definition_metadata
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, Partitions
from rivers_dagster.host.automation.conditions import Conditions
from rivers_dagster.host.partitions.definitions import rivers_partitions
from rivers_dagster.host.partitions.mappings import edge_mapping
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.selection import reach
from rivers_dagster.host.storage.reported_events import REPORT
from rivers_dagster.in_rivers.functions import Runner, step_function
from rivers_dagster.in_rivers.model import Kind, Step
from rivers_dagster.in_rivers.project import Project
from rivers_dagster.in_rivers.units import mapped_deps
from rivers_dagster.in_rivers.values import KeptByDagster, Loader, handler

# A parallel worker cannot return the observation of an asset with one output, and a skip is one too.
_STAYS_IN_PROCESS = {"rivers/executor": "in_process"}


@dataclass
class AssetBuilder:
    project: Project
    graph: Graph
    automation: Automation
    conditions: Conditions
    ported: Mapping[str, Node]

    def __post_init__(self) -> None:
        self.optional: dict[int, bool] = {}
        self.definitions: dict[int, rs.PartitionsDefinition] = {}

    @cached_property
    def handler(self) -> KeptByDagster:
        return handler(Loader(self.project, self.automation.runtime))

    @cached_property
    def skippable(self) -> frozenset[str]:
        """The assets that a run may end without, and not fail."""
        found = [key for key in self.graph.assets if self._is_optional(key)]
        return reach(self.graph.children, found).union(found)

    @cached_property
    def unsure(self) -> frozenset[str]:
        """The assets that can fail or be skipped without rivers holding their children back."""
        found = [key for key, asset in self.graph.assets.items() if asset.siblings or self._is_checked(key)]
        return reach(self.graph.children, found).union(found, self.skippable)

    def _is_optional(self, key: str) -> bool:
        if node := self.ported.get(key):
            return not node.required
        definition = self.project.node(key).assets_def
        if definition.is_executable and id(definition) not in self.optional:
            outputs = (output for op in definition.node_def.iterate_op_defs() for output in op.output_defs)
            self.optional[id(definition)] = not all(output.is_required for output in outputs)
        return self.optional.get(id(definition), False)

    def _is_checked(self, key: str) -> bool:
        if (node := self.ported.get(key)) and (node.check_specs or node.checks):
            return True
        return key in self.project.checks or bool(self.project.node(key).check_keys)

    def _is_watched(self, key: str) -> bool:
        """Unless some condition reads the data version itself, which must then stay true."""
        readers = (self.graph.assets[each].condition for each in (key, *self.graph.children[key]))
        return key in self.conditions.by_asset and not any(
            node.op is Op.DATA_VERSION_CHANGED for tree in set(readers) if tree for node in tree.walk()
        )

    def assets(self) -> Iterator[Any]:
        firsts = {asset.siblings or key: asset for key, asset in reversed(list(self.graph.assets.items()))}
        for asset in sorted(firsts.values(), key=lambda asset: asset.key):
            if asset.key in self.ported:
                continue
            if asset.key in self.automation.actionless:
                yield self._external(asset)
            else:
                yield self._computed([self.graph.assets[key] for key in sorted(asset.siblings)] or [asset])

    def _function(self, assets: list[Asset], is_multi: bool) -> Any:
        first, keys = assets[0], tuple(asset.key for asset in assets)
        is_computed = first.kind is not AssetKind.EXTERNAL
        # rivers gives no resources to the function of an external asset.
        takes_resources = first.kind is AssetKind.MATERIALIZABLE
        step = Step(
            Kind.ASSETS if is_computed else Kind.ELSEWHERE,
            keys,
            self._partitions_of(assets),
            unsure={
                key: deps
                for key in keys
                if (deps := [p for p in self.graph.parents[key] if p in self.unsure])
            },
            watched=frozenset(filter(self._is_watched, keys)),
            resources=tuple(self.project.dialog.resource_keys(first.key)) if takes_resources else (),
        )
        config = self.project.dialog.config_class(first.key) if is_computed else None
        return step_function(
            Runner(step, self.project, self.automation.runtime),
            config,
            is_multi,
            self.automation.names.names(keys),
        )

    def _partitions_of(self, assets: list[Asset]) -> Partitions | None:
        return next((asset.partitions for asset in assets if asset.partitions), None)

    def _definition(self, partitions: Partitions | None) -> rs.PartitionsDefinition | None:
        if partitions and id(partitions) not in self.definitions:
            self.definitions[id(partitions)] = rivers_partitions(partitions)
        return self.definitions.get(id(partitions))

    def _shown(self, asset: Asset) -> dict[str, Any]:
        node = self.project.node(asset.key)
        notes = {"description": node.description, "owners": ", ".join(node.owners)}
        own_tags = {name: value for name, value in node.tags.items() if not name.startswith("dagster/kind/")}
        return {
            "name": self.automation.names.name(asset.key),
            "tags": tags(own_tags),
            "kinds": sorted(node.kinds),
            "group": asset.group,
            "metadata": definition_metadata(node.metadata) | {n: note for n, note in notes.items() if note},
            "io_handler": self.handler,
            "partitions_def": self._definition(asset.partitions),
        }

    def _external(self, asset: Asset) -> Any:
        observe = self._function([asset], is_multi=False) if asset.kind is AssetKind.OBSERVABLE else None
        shown = self._shown(asset)
        shown["metadata"] |= _STAYS_IN_PROCESS if observe else {}
        condition = self.conditions.by_asset.get(asset.key)
        return rs.Asset.external(observe, automation_condition=condition, **shown)

    def _dep(self, asset: Asset, dep: Dep) -> rs.DepDef:
        partitions = self.graph.assets[dep.key].partitions
        return rs.AssetDef.dep(
            self.automation.names.name(dep.key), edge_mapping(asset.partitions, partitions, dep.mapping)
        )

    def _output(self, asset: Asset, shared: Collection[str] = ()) -> dict[str, Any]:
        deps = [self._dep(asset, dep) for dep in asset.deps if dep.key != asset.key and dep.key not in shared]
        deps += (dep for key, dep in self.conditions.calendar_deps(asset.key).items() if key not in shared)
        definition = self.project.node(asset.key).assets_def
        return self._shown(asset) | {
            "code_version": asset.code_version,
            "deps": deps,
            "pool": (definition.is_executable and pools(definition.node_def)) or None,
            "actions": self.actions(asset.key),
        }

    def actions(self, key: str) -> list[rs.AssetAction]:
        """Any step can report an event for any asset."""
        return [*(action for action in self.automation.actions(key) if action is not REPORT), REPORT]

    def _computed(self, assets: list[Asset]) -> Any:
        first = assets[0]
        policy = self.project.node(first.key).backfill_policy
        is_one_run = bool(first.partitions and policy and policy.max_partitions_per_run is None)
        may_skip = first.key in self.skippable or first.kind is not AssetKind.MATERIALIZABLE
        # Only a multi-asset can record its output and still fail, as an asset with a failed check does.
        # Only a single one can have a backfill strategy.
        if len(assets) > 1 or self._is_checked(first.key) or (may_skip and not is_one_run):
            return self._multi(assets)
        options = self._output(first)
        options["metadata"] |= _STAYS_IN_PROCESS if may_skip else {}
        options["backfill_strategy"] = rs.BackfillStrategy.single_run() if is_one_run else None
        build = rs.Asset(automation_condition=self.conditions.by_asset.get(first.key), **options)
        return build(self._function(assets, is_multi=False))

    def _multi(self, assets: list[Asset]) -> Any:
        key = assets[0].key
        name = self.automation.names.name(key)
        # rivers reads a mapping only if it is on a dep of the whole multi-asset.
        shared = {dep.key: self._dep(a, dep) for a in assets for dep in mapped_deps(self.graph, a)}
        shared |= self.conditions.calendar_deps(key)
        return rs.Asset.from_multi(
            self._function(assets, is_multi=True),
            [rs.AssetDef(**self._output(asset, shared)) for asset in assets],
            name=name if len(assets) == 1 else f"{name}+{len(assets) - 1}",
            partitions_def=self._definition(self._partitions_of(assets)),
            deps=list(shared.values()),
            automation_condition=self.conditions.by_asset.get(key),
        )

    def job(self, step: Step, job: DeclaredJob) -> Any:
        (name,), description = step.keys, job.description
        config = self.project.dialog.config_class(name) if step.kind is Kind.OPS else None
        function = step_function(Runner(step, self.project, self.automation.runtime), config, True, step.keys)
        output = rs.AssetDef(
            name,
            kinds=["job"],
            group="jobs",
            metadata={"description": description} if description else None,
            io_handler=self.handler,
            actions=self.actions(name),
            pool=(job.ops and pools(job.ops.graph)) or None,
        )
        return rs.Asset.from_multi(function, [output], name, partitions_def=self._definition(step.partitions))
