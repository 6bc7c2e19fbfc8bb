"""Ported assets in the neutral graph, from which their conditions are evaluated."""

from collections.abc import Mapping

import rivers as rs

from rivers_dagster.compat.definitions.checks import CheckSpec
from rivers_dagster.compat.definitions.nodes import PortedAsset, PortedNode
from rivers_dagster.graph import Asset, AssetKind, BackfillPolicy, Check, Dep
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode


def described(node: PortedNode, declared: PortedAsset, nodes: Mapping[str, AssetNode]) -> Asset:
    def dep(edge: AssetEdge) -> Dep:
        upstream = nodes[edge.key].partitions
        mapping = mapping_in_force(node.partitions, upstream, edge.dagster_mapping) if upstream else None
        return Dep(edge.key, mapping, edge.loads)

    kind = AssetKind.EXTERNAL if node.external else AssetKind.MATERIALIZABLE
    return Asset(
        node.key,
        tuple(map(dep, node.deps)),
        AssetKind.OBSERVABLE if node.is_observed or (node.external and _is_observable(declared)) else kind,
        node.partitions,
        node.condition,
        siblings=frozenset(node.siblings),
        can_subset=node.can_subset,
        code_version=node.code_version,
        group=node.group,
        backfill_policy=_backfill_policy(declared),
        checks=checks_of(node),
        freshness=getattr(node.metadata.get("freshness_policy"), "policy", None),
        defined_elsewhere=declared.source is None,
        external_mappings=tuple(
            (edge.key, edge.dagster_mapping)
            for edge in node.deps
            if edge.dagster_mapping and nodes[edge.key].external
        ),
    )


def checks_of(node: PortedNode) -> tuple[Check, ...]:
    def check(spec: CheckSpec, in_asset_step: bool) -> Check:
        tree = spec.automation_condition.tree if spec.automation_condition else None
        is_split = spec.partitions_def is not None
        return Check(spec.name, spec.blocking, tree, in_asset_step, partitioned=is_split)

    return *(check(each, True) for each in node.check_specs), *(
        check(spec, False) for each in node.checks for spec in each.specs
    )


def _is_observable(declared: PortedAsset) -> bool:
    return getattr(declared.source, "observe_fn", None) is not None


def _backfill_policy(declared: PortedAsset) -> BackfillPolicy | None:
    strategy = declared.body.options.backfill_policy if declared.body else None
    strategy = strategy or getattr(declared.source, "backfill_strategy", None)
    if isinstance(strategy, rs.BackfillStrategy.SingleRun):
        return BackfillPolicy()
    return BackfillPolicy(1) if isinstance(strategy, rs.BackfillStrategy.MultiRun) else None
