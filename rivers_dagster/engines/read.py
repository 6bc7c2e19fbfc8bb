"""Read a target of either engine, or a whole workspace, into the neutral graph."""

import os
from dataclasses import replace

from rivers_dagster.engine import Engine
from rivers_dagster.engines.references import Workspace, has_sibling_locations, resolve_workspace
from rivers_dagster.engines.targets import Loaded, Target, load
from rivers_dagster.engines.workspace import merge_locations
from rivers_dagster.graph import AssetKind, Graph


def read_graph(target: Target) -> Graph:
    if isinstance(target, Graph):
        return target
    if isinstance(target, str | os.PathLike):
        target = resolve_workspace(target)
    if not isinstance(target, Workspace):
        return _read_location(load(target))
    graphs: dict[str, Graph] = {}
    for number, location in enumerate(target.locations, 1):
        name = location.location_name or str(location)
        graphs[f"{name}-{number}" if name in graphs else name] = _read_location(load(location))
    return merge_locations(graphs, is_complete=target.is_complete)


def _read_location(loaded: Loaded) -> Graph:
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.engines.dagster.external_deps import with_external_deps
        from rivers_dagster.engines.dagster.graph import read as read_dagster

        graph = with_external_deps(read_dagster(loaded.value), loaded.value)
    else:
        from rivers_dagster.engines.rivers.graph import read as read_rivers

        graph = read_rivers(loaded)
    externals = [asset for asset in graph.assets.values() if asset.kind is AssetKind.EXTERNAL]
    if externals and loaded.reference and has_sibling_locations(loaded.reference):
        foreign = {asset.key: replace(asset, defined_elsewhere=True) for asset in externals}
        return replace(graph, assets={**graph.assets, **foreign})
    return graph
