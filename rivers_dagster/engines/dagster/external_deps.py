"""Deps on assets that a Dagster code location names and does not define."""

from dataclasses import replace

import dagster as dg

from rivers_dagster.engines.dagster.graph import repository
from rivers_dagster.engines.dagster.partitions import read_mapping
from rivers_dagster.graph import Graph

_STUB = "dagster/auto_created_stub_asset"


def with_external_deps(graph: Graph, defs: dg.Definitions) -> Graph:
    """Mark the undefined deps, and keep the partition mappings that apply once their owner is known."""
    nodes, assets = repository(defs).asset_graph, dict(graph.assets)
    for node in (nodes.get(key) for key in nodes.unexecutable_asset_keys):
        key = node.key.to_user_string()
        assets[key] = replace(assets[key], defined_elsewhere=bool(node.metadata.get(_STUB)))
        for child in map(nodes.get, node.child_keys if node.partitions_def is None else ()):
            if (mapping := child.partition_mappings.get(node.key)) is not None:
                reader = assets[child.key.to_user_string()]
                declared = (*reader.external_mappings, (key, read_mapping(mapping)))
                assets[reader.key] = replace(reader, external_mappings=declared)
    return replace(graph, assets=assets)
