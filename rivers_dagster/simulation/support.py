"""Set aside what cannot be simulated, and say what that is."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.edit import any_of
from rivers_dagster.cron import CronError
from rivers_dagster.cron.ticks import timetable
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.graph.downstream import Downstream
from rivers_dagster.partitions.catalog import Catalog
from rivers_dagster.partitions.spaces import Unsupported


class Unsimulated(NamedTuple):
    asset: str
    reason: str
    """Completes 'The asset ...'."""
    dependants: tuple[str, ...] = ()
    """The assets below it whose conditions are simulated as if it never ran."""


def simulable(graph: Graph, catalog: Catalog) -> tuple[Graph, tuple[Unsimulated, ...]]:
    """A graph that the model can load, and the assets that lost their conditions on the way."""
    assets, reasons = dict(graph.assets), {}
    for key, asset in assets.items():
        try:
            catalog.space(asset.partitions)
        except (Unsupported, CronError) as error:
            reasons[key] = _reason(error)
            assets[key] = replace(asset, partitions=None, condition=None)
    downstream, find_fault = Downstream(graph), cache(lambda tree: _fault(tree, graph))
    looks_down = cache(lambda tree: any(node.op is Op.ANY_DOWNSTREAM for node in tree.walk()))
    for key, asset in assets.items():
        tree = asset.condition
        if tree and looks_down(tree):
            tree = _expanded(tree, downstream(key))
            asset = assets[key] = replace(asset, condition=tree)
        if reason := (tree and find_fault(tree)) or _mapping_fault(asset, assets, catalog):
            reasons |= {key: reason} if tree else {}
            deps = tuple(replace(dep, mapping=None) for dep in asset.deps)
            assets[key] = replace(asset, condition=None, deps=deps)
    named = (
        Unsimulated(key, reason, _dependants(key, graph, assets)) for key, reason in sorted(reasons.items())
    )
    return replace(graph, assets=assets), tuple(named)


def _reason(error: Exception) -> str:
    return (
        str(error)
        if isinstance(error, Unsupported)
        else f"has a cron that cannot be used. {str(error).rstrip('.')}"
    )


def _expanded(node: Condition, below: tuple[Condition, ...]) -> Condition:
    if node.op is Op.ANY_DOWNSTREAM:
        return replace(node, children=(any_of(*below),))
    return node.with_children(_expanded(child, below) for child in node.children)


def _fault(node: Condition, graph: Graph) -> str | None:
    if borrowed_leaf(node):
        return None
    if node.op is Op.OPAQUE:
        return f"has the condition {node.label or node.name}, whose value the definitions do not give"
    if node.pending or node.through_virtual:
        return "has a condition that looks through virtual assets, or at a selection that is not known"
    if graph.engine is Engine.DAGSTER and (unknown := [key for key in node.keys if key not in graph.assets]):
        return f"has a condition on {unknown[0]!r}, which is no asset, so Dagster's evaluation would fail"
    if node.cron:
        try:
            timetable(node.cron, node.timezone, graph.engine)
        except CronError as error:
            return _reason(error)
    return next(filter(None, (_fault(child, graph) for child in node.children)), None)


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


def _dependants(key: str, graph: Graph, assets: dict[str, Asset]) -> tuple[str, ...]:
    found, stack = set(), [key]
    while stack:
        below = [
            child for child in graph.children[stack.pop()] if child not in found and assets[child].condition
        ]
        found.update(below)
        stack += below
    return tuple(sorted(found))
