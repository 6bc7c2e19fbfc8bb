"""Set aside what cannot be simulated, and say what that is."""

from collections.abc import Mapping
from typing import NamedTuple

from rivers_dagster.evaluation.support import supported
from rivers_dagster.graph import Asset, Graph
from rivers_dagster.partitions.catalog import Catalog


class Unsimulated(NamedTuple):
    asset: str
    reason: str
    """Completes 'The asset ...'."""
    dependants: tuple[str, ...] = ()
    """The assets below it whose conditions are simulated as if it never ran."""


def simulable(graph: Graph, catalog: Catalog) -> tuple[Graph, tuple[Unsimulated, ...]]:
    """A graph that the model can load, and the assets that lost their conditions on the way."""
    loadable, reasons = supported(graph, catalog)
    named = (
        Unsimulated(key, reason, _dependants(key, graph, loadable.assets))
        for key, reason in sorted(reasons.items())
    )
    return loadable, tuple(named)


def _dependants(key: str, graph: Graph, assets: Mapping[str, Asset]) -> tuple[str, ...]:
    found, stack = set(), [key]
    while stack:
        below = [
            child for child in graph.children[stack.pop()] if child not in found and assets[child].condition
        ]
        found.update(below)
        stack += below
    return tuple(sorted(found))
