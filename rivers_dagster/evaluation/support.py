"""Prepare a graph for the evaluator, and set aside the conditions that it cannot evaluate."""

from dataclasses import replace
from functools import cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.edit import any_of
from rivers_dagster.conditions.tree import CHECK_AND_FRESHNESS_OPS
from rivers_dagster.cron import CronError
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.graph.downstream import Downstream
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import Unsupported


def supported(graph: Graph, catalog: Catalog, runs_user_code: bool = False) -> tuple[Graph, dict[str, str]]:
    """A graph that a daemon can load and, by asset, what was set aside. That completes 'The asset ...'."""
    assets, reasons = dict(with_downstream_conditions(graph).assets), {}
    for key, asset in assets.items():
        try:
            catalog.space(asset.partitions)
        except (Unsupported, CronError) as error:
            reasons[key] = _reason(error)
            assets[key] = replace(asset, partitions=None, condition=None)
    find_fault = cache(lambda tree: condition_fault(tree, graph, runs_user_code))
    for key, asset in assets.items():
        tree = asset.condition
        if reason := next(
            filter(None, (c.condition and find_fault(c.condition) for c in asset.checks)), None
        ):
            reasons[key] = f"has a check that {reason}"
            asset = assets[key] = replace(
                asset, checks=tuple(replace(c, condition=None) for c in asset.checks)
            )
        if reason := (tree and find_fault(tree)) or _mapping_fault(asset, assets, catalog):
            reasons |= {key: reason} if tree else {}
            deps = tuple(replace(dep, mapping=None) for dep in asset.deps)
            assets[key] = replace(asset, condition=None, deps=deps)
    return replace(graph, assets=assets), reasons


def _reason(error: Exception) -> str:
    return (
        str(error)
        if isinstance(error, Unsupported)
        else f"has a cron that cannot be used. {str(error).rstrip('.')}"
    )


def with_downstream_conditions(graph: Graph) -> Graph:
    """The graph, with each `any_downstream_conditions()` given the conditions that it stands for."""
    downstream = Downstream(graph)
    is_open = cache(
        lambda tree: any(node.op is Op.ANY_DOWNSTREAM and not node.children for node in tree.walk())
    )
    expanded = {
        key: replace(asset, condition=_expanded(asset.condition, downstream(key)))
        for key, asset in graph.assets.items()
        if asset.condition and is_open(asset.condition)
    }
    return replace(graph, assets={**graph.assets, **expanded}) if expanded else graph


def _expanded(node: Condition, below: tuple[Condition, ...]) -> Condition:
    if node.op is Op.ANY_DOWNSTREAM:
        return replace(node, children=(any_of(*below),))
    return node.with_children(_expanded(child, below) for child in node.children)


def condition_fault(node: Condition, graph: Graph, runs_user_code: bool) -> str | None:
    """Why the condition cannot be evaluated, if it cannot. That completes 'The asset ...'."""
    if (
        borrowed_leaf(node)
        or (node.op is Op.OPAQUE and node.arguments is not None)
        or (runs_user_code and node.user_code)
    ):
        return None
    if node.op is Op.OPAQUE:
        return f"has the condition {node.label or node.name}, whose value the definitions do not give"
    if node.pending:
        return "has a condition that looks at a selection that is not known"
    if graph.engine is Engine.RIVERS and (node.op in CHECK_AND_FRESHNESS_OPS or node.through_virtual):
        return "has a condition on checks, freshness or virtual assets, which rivers' own conditions lack"
    if graph.engine is Engine.DAGSTER and (
        unknown := [key for key in node.keys if key.partition(":")[0] not in graph.assets]
    ):
        return f"has a condition on {unknown[0]!r}, which is no asset, so Dagster's evaluation would fail"
    if node.cron:
        try:
            timetable(node.cron, node.timezone, graph.engine)
        except CronError as error:
            return _reason(error)
    return next(
        filter(None, (condition_fault(child, graph, runs_user_code) for child in node.children)), None
    )


def _mapping_fault(asset: Asset, assets: dict[str, Asset], catalog: Catalog) -> str | None:
    try:
        for dep in asset.deps:
            if dep.mapping:
                catalog.link(
                    dep.mapping, catalog.space(asset.partitions), catalog.space(assets[dep.key].partitions)
                )
    except Unsupported as error:
        return str(error)
    return None
