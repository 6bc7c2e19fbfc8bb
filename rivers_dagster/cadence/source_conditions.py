"""Recover the source condition of an asset whose condition was translated."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Graph
from rivers_dagster.graph.partitions import with_end_offset
from rivers_dagster.lowering import lower_graph
from rivers_dagster.lowering.origin import source_of


@lru_cache(maxsize=8192)
def source_condition(condition: Condition | None) -> Condition | None:
    if condition is None:
        return None
    is_pair = condition.op is Op.OR and len(condition.children) == 2
    return (is_pair and source_of(*condition.children)) or condition


def dialect(graph: Graph, key: str) -> Engine:
    """The engine whose meaning the asset's written condition has."""
    condition = graph.assets[key].condition
    return graph.engine if source_condition(condition) in (condition, None) else graph.engine.other


def with_conditions(graph: Graph, conditions: Mapping[str, Condition]) -> Graph:
    """The graph that would result if these conditions were written in the place of the present ones."""
    translated = dict(conditions)
    if ported := {key: new for key, new in conditions.items() if dialect(graph, key) is not graph.engine}:
        for key, lowered in lower_graph(_source_graph(graph, ported)).items():
            if lowered.tree:
                translated[key] = lowered.tree
    changed = {key: replace(graph.assets[key], condition=new) for key, new in translated.items()}
    return replace(graph, assets={**graph.assets, **changed})


def _source_graph(graph: Graph, conditions: Mapping[str, Condition]) -> Graph:
    source = graph.engine.other
    end_offset = int(source is Engine.RIVERS)
    assets = {
        key: replace(
            asset,
            condition=conditions.get(key),
            partitions=with_end_offset(asset.partitions, end_offset) if asset.partitions else None,
        )
        for key, asset in graph.assets.items()
    }
    return Graph(source, assets)
