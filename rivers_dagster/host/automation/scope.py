"""The part of the asset graph that one automation sensor evaluates and reads."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.legacy import is_policy
from rivers_dagster.conditions.tree import DEP_OPS
from rivers_dagster.graph import Asset, DynamicKeys, Graph, MultiKeys, Partitions, check_key


def conditions_of(asset: Asset) -> Iterator[tuple[str, Condition]]:
    """The asset's condition and those of its checks, each with its key."""
    if asset.condition:
        yield asset.key, asset.condition
    for check in asset.checks:
        if check.condition:
            yield check_key(asset.key, check.name), check.condition


def dynamic_names(partitions: Partitions | None) -> list[str]:
    parts = dict(partitions.dimensions).values() if isinstance(partitions, MultiKeys) else [partitions]
    return [part.name for part in parts if isinstance(part, DynamicKeys)]


def scoped(
    graph: Graph, evaluated: Collection[str], backfilled: Collection[str] = ()
) -> tuple[Graph, set[str]]:
    """The graph with only the conditions of `evaluated`, and the assets that those may read.

    A backfill checks the partitions of its assets' parents, so those are read too.
    The other assets stay, as they decide the order of evaluation, but lose their partitions.
    """
    read = {each for key in backfilled if key in graph.assets for each in (key, *graph.parents[key])}
    policies = set[str]()
    for asset in graph.assets.values():
        for key, tree in conditions_of(asset):
            if key in evaluated:
                read |= _read_by(graph, asset, tree)
                policies |= {asset.key} if is_policy(tree) else set()
    for key in reversed(graph.order) if policies else ():  # a policy asks whether any ancestor is outdated
        policies.update(graph.parents[key] if key in policies else ())
    read |= policies

    def kept(asset: Asset) -> Asset:
        deps = (dep if {dep.key, asset.key} <= read else replace(dep, mapping=None) for dep in asset.deps)
        if asset.key not in read:
            return Asset(asset.key, tuple(deps), siblings=asset.siblings, can_subset=asset.can_subset)
        condition = asset.condition if asset.key in evaluated else None
        is_same = condition is asset.condition and all(dep.key in read for dep in asset.deps)
        return asset if is_same else replace(asset, deps=tuple(deps), condition=condition)

    return Graph(graph.engine, {key: kept(asset) for key, asset in graph.assets.items()}), read


def _read_by(graph: Graph, asset: Asset, tree: Condition) -> set[str]:
    depth, named = _reach(tree)
    extra = (key for check in asset.checks for key in check.additional_deps)
    found = {asset.key, *(key for key in (*named, *extra) if key in graph.assets)}
    frontier = set(found)
    for _ in range(max(depth, bool(asset.partitions))):
        stack, frontier = list(frontier), set()
        while stack:
            parents = set(graph.parents[stack.pop()]) - frontier
            frontier |= parents
            stack += (key for key in parents if graph.assets[key].virtual)
        found |= frontier
    return found if asset.can_subset else found | asset.siblings


@lru_cache(maxsize=4096)
def _reach(node: Condition) -> tuple[int, frozenset[str]]:
    """How deep the dep operators nest, and the assets that the tree names."""
    below = [_reach(child) for child in node.children]
    named = frozenset(key.partition(":")[0] for key in node.keys).union(*(keys for _, keys in below))
    return max((depth for depth, _ in below), default=0) + (node.op in DEP_OPS), named
