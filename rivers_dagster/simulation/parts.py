"""The part of a project that decides when some assets run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from rivers_dagster.conditions import Op
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario


def upstream_of(graph: Graph, keys: Collection[str]) -> Graph:
    kept = _deciding(graph, keys)

    def within(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name in kept)

    return Graph(
        graph.engine,
        {key: asset for key, asset in graph.assets.items() if key in kept},
        tuple(replace(job, assets=within(job.assets)) for job in graph.jobs),
        tuple(replace(each, assets=within(each.assets)) for each in graph.schedules if within(each.assets)),
        tuple(
            replace(each, assets=within(each.assets))
            for each in graph.sensors
            # Each automation sensor has a say in the interval between ticks.
            if within(each.assets) or not each.assets or each.evaluates_conditions
        ),
    )


def _deciding(graph: Graph, keys: Collection[str]) -> set[str]:
    """With each asset goes whether a condition above it takes on the conditions below."""
    pending = [(key, False) for key in keys]
    seen = set(pending)
    while pending:
        key, lends = pending.pop()
        asset = graph.assets[key]
        nodes = list(asset.condition.walk()) if asset.condition else []
        named = [name for node in nodes for name in node.keys if name in graph.assets]
        found = {(other, False) for other in (*graph.parents[key], *asset.siblings, *named)}
        if lends or any(node.op is Op.ANY_DOWNSTREAM for node in nodes):
            found.update((child, True) for child in graph.children[key])
        pending += found - seen
        seen |= found
    return {key for key, _ in seen}


def without_others(scenario: Scenario, whole: Graph, part: Graph) -> Scenario:
    """An asset that even `whole` lacks stays, for the simulation to refuse."""
    kept = {key: own for key, own in scenario.assets.items() if key in part.assets or key not in whole.assets}
    removed = whole.assets.keys() - part.assets.keys()

    def is_partitioned(keys: Sequence[str]) -> bool:
        return any(whole.assets[key].partitions for key in keys if key in whole.assets)

    runs = (
        run.model_copy(
            update={"assets": assets, "partitions": run.partitions if is_partitioned(assets) else ()}
        )
        for run in scenario.runs
        if (assets := tuple(key for key in run.assets if key not in removed))
    )
    return scenario.model_copy(update={"assets": kept, "runs": tuple(runs)})
