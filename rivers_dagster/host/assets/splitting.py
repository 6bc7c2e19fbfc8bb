"""Which assets make up each rivers step.

A rivers multi-asset has one condition and one set of partitions, and runs at one point of the graph. So a
Dagster one that can be subset, such as a dbt project, is split where its outputs differ in these.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph
from rivers_dagster.host.assets.nodes import AssetNode
from rivers_dagster.host.partitions.mappings import needs_mapping


def split_into_steps(graph: Graph, fixed: Collection[str] = ()) -> Graph:
    """The graph, with each asset's `siblings` set to the outputs of its step. `fixed` keep theirs."""
    # Steps are numbered, because comparing their outputs for each asset would take quadratic time.
    numbers: dict[Hashable, int] = {}
    steps: dict[str, Hashable] = {
        key: numbers.setdefault(_step(graph, asset, key in fixed), len(numbers))
        for key, asset in graph.assets.items()
    }
    depths: Mapping[str, int] | None = None
    while cycle := _cycle(graph, steps):
        depths = depths or _depths(graph, steps, fixed)
        keys = [key for key, step in steps.items() if step in cycle]
        split = {key: (steps[key], depths[key]) for key in keys if _is_free(graph.assets[key], fixed)}
        if len(set(split.values())) == len({steps[key] for key in split}):
            raise RiversDagsterError(
                f"The multi-assets of {', '.join(sorted(keys))} wait for each other. "
                "Give one of them `can_subset=True`."
            )
        steps |= split
    members = defaultdict(list)
    for key, step in steps.items():
        members[step].append(key)
    siblings = {step: frozenset(keys if len(keys) > 1 else ()) for step, keys in members.items()}
    assets = {
        key: asset
        if len(asset.siblings) == len(siblings[steps[key]])
        else replace(asset, siblings=siblings[steps[key]])
        for key, asset in graph.assets.items()
    }
    return replace(graph, assets=assets)


def split_around_others(nodes: Mapping[str, AssetNode]) -> dict[str, frozenset[str]]:
    """The new `siblings` of the outputs of each multi-asset that another asset stands in the middle of."""
    if not any(node.can_subset and node.siblings for node in nodes.values()):
        return {}
    assets = {
        key: Asset(
            key,
            tuple(Dep(edge.key) for edge in node.deps if edge.key in nodes),
            siblings=frozenset(node.siblings),
            can_subset=node.can_subset,
        )
        for key, node in nodes.items()
    }
    split = split_into_steps(Graph(Engine.DAGSTER, assets)).assets
    return {
        key: one.siblings
        for key, one in split.items()
        if (len(one.siblings) or 1) < len(assets[key].siblings)
    }


def _is_free(asset: Asset, fixed: Collection[str]) -> bool:
    return asset.can_subset and asset.key not in fixed


def _step(graph: Graph, asset: Asset, is_fixed: bool) -> Hashable:
    # rivers observes external assets one by one.
    if not asset.siblings or asset.kind is not AssetKind.MATERIALIZABLE:
        return asset.key
    if is_fixed or not asset.can_subset:
        return asset.siblings
    return asset.siblings, asset.partitions, asset.condition, frozenset(mapped_deps(graph, asset))


def mapped_deps(graph: Graph, asset: Asset) -> list[Dep]:
    """The deps on other steps whose mapping rivers needs: to accept the edge, or for a condition."""
    return [
        Dep(dep.key, dep.mapping)
        for dep in asset.deps
        if dep.key != asset.key and dep.key not in asset.siblings
        if needs_mapping(asset.partitions, partitions := graph.assets[dep.key].partitions, dep.mapping)
        and (asset.condition or partitions != asset.partitions)
    ]


def _cycle(graph: Graph, steps: Mapping[str, Hashable]) -> set[Hashable]:
    waits: dict[Hashable, set[Hashable]] = defaultdict(set)
    for key, step in steps.items():
        waits[step].update(steps[parent] for parent in graph.parents[key] if steps[parent] != step)
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def _depths(graph: Graph, steps: Mapping[str, Hashable], fixed: Collection[str]) -> dict[str, int]:
    """The most changes of step on any way down to each asset. Outputs that cannot part share the greatest."""
    unit = {key: key if _is_free(asset, fixed) else steps[key] for key, asset in graph.assets.items()}
    waits: dict[Hashable, dict[Hashable, bool]] = defaultdict(dict)
    for key, own in unit.items():
        parents = (parent for parent in graph.parents[key] if unit[parent] != own)
        waits[own].update({unit[parent]: steps[parent] != steps[key] for parent in parents})
    depths: dict[Hashable, int] = {}
    try:
        for each in TopologicalSorter(waits).static_order():
            depths[each] = max((depths[parent] + moves for parent, moves in waits[each].items()), default=0)
    except CycleError:
        return dict.fromkeys(unit, 0)
    return {key: depths[own] for key, own in unit.items()}
