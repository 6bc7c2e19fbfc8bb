"""Describing Dagster's assets, and its jobs that hold none, to the host, which builds their rivers assets."""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

import dagster as dg
import rivers as rs

from rivers_dagster.engines.dagster.hosted.declared import DeclaredJob
from rivers_dagster.engines.dagster.hosted.executors import pools
from rivers_dagster.engines.dagster.hosted.values import definition_metadata
from rivers_dagster.graph import Asset, AssetKind, Graph
from rivers_dagster.host.assets.builder import OutputDefinition, StepDefinition
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.repository import Automation
from rivers_dagster.in_rivers.execution import DagsterBody, StepKind
from rivers_dagster.in_rivers.project import AdaptedProject
from rivers_dagster.in_rivers.values import DagsterValues, ValueLoader


class DagsterSteps:
    def __init__(self, project: AdaptedProject, graph: Graph, automation: Automation) -> None:
        """In `graph`, an asset's siblings are the outputs of its rivers step."""
        self._project, self._graph, self._automation = project, graph, automation
        self.loader = ValueLoader(project.shared)
        self._values = DagsterValues(rivers_dagster_source=(self.loader, automation.runtime))
        self.checks = DagsterBody(project.shared, StepKind.EXTERNAL)
        """It runs Dagster's checks on any asset that Dagster does not compute."""

    def definitions(self, ported: Collection[str]) -> Iterator[StepDefinition]:
        assets = self._graph.assets
        firsts = {asset.siblings or key: asset for key, asset in reversed(list(assets.items()))}
        for first in sorted(firsts.values(), key=lambda asset: asset.key):
            if first.key not in ported:
                yield self._step([assets[key] for key in sorted(first.siblings)] or [first])

    def _step(self, assets: Sequence[Asset]) -> StepDefinition:
        project, first = self._project, assets[0]
        definition, is_observation = (
            project.node(first.key).assets_def,
            first.key in self._automation.actionless,
        )
        is_computed = first.kind is not AssetKind.EXTERNAL
        policy = project.node(first.key).backfill_policy
        is_one_run = bool(first.partitions and policy and policy.max_partitions_per_run is None)
        bodies = [DagsterBody(project.shared, StepKind.ASSETS)] if is_computed else [self.checks]
        is_required = not definition.is_executable or all(
            output.is_required for op in definition.node_def.iterate_op_defs() for output in op.output_defs
        )
        return StepDefinition(
            outputs=[self._output(asset, is_required) for asset in assets],
            bodies=bodies if is_computed or not is_observation else [],
            batch_size=policy.max_partitions_per_run if policy else 1,
            yields=is_computed and _yields(definition),
            may_skip=first.kind is not AssetKind.MATERIALIZABLE,
            is_observation=is_observation,
            config=project.dialog.config_class(first.key) if is_computed else None,
            resources=project.dialog.resource_keys(first.key)
            if first.kind is AssetKind.MATERIALIZABLE
            else (),
            pools=dict.fromkeys(pools(definition.node_def), 1) if definition.is_executable else {},
            backfill_strategy=rs.BackfillStrategy.single_run() if is_one_run else None,
        )

    def _output(self, asset: Asset, is_required: bool) -> OutputDefinition:
        written = self._project.node(asset.key)
        node = replace(
            cast(AssetNode, self._automation.catalog.nodes[asset.key]),
            deps=tuple(AssetEdge(dep.key, dep.mapping) for dep in asset.deps),
            condition=asset.condition,
            siblings=asset.siblings,
            required=is_required,
        )
        notes = {"description": written.description, "owners": ", ".join(written.owners)}
        shown = definition_metadata(written.metadata) | {name: note for name, note in notes.items() if note}
        return OutputDefinition(node, shown, self._values)

    def job(self, node: AssetNode, job: DeclaredJob) -> StepDefinition:
        """The one asset that stands for a job of ops, or for the checks that a job selects without assets."""
        dialog, kind = self._project.dialog, StepKind.OPS if job.ops else StepKind.CHECKS
        shown: Mapping[str, str] = {"description": job.description} if job.description else {}
        return StepDefinition(
            outputs=[OutputDefinition(replace(node, kinds=["job"], group="jobs"), shown, self._values)],
            bodies=[DagsterBody(self._project.shared, kind, job.name)],
            may_skip=True,
            is_job=True,
            config=dialog.config_class(node.key) if job.ops else None,
            resources=dialog.resource_keys(node.key) if job.ops else (),
            pools=dict.fromkeys(pools(job.ops.graph), 1) if job.ops else {},
        )


def _yields(definition: dg.AssetsDefinition) -> bool:
    compute = getattr(definition.node_def, "compute_fn", None)
    function = inspect.unwrap(compute.decorated_fn) if compute and hasattr(compute, "decorated_fn") else None
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
