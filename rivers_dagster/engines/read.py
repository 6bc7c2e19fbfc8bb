"""A target of either engine as a neutral graph."""

from rivers_dagster.engine import Engine
from rivers_dagster.engines.targets import Target, load
from rivers_dagster.graph import Graph


def read_graph(target: Target) -> Graph:
    if isinstance(target, Graph):
        return target
    loaded = load(target)
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.engines.dagster.graph import read as read_dagster

        return read_dagster(loaded.value)
    from rivers_dagster.engines.rivers.graph import read as read_rivers

    return read_rivers(loaded)
