"""What a repository that was ported or adapted from Dagster knows of its jobs, and rivers does not.

A job that one rivers run cannot do, as when only some of its assets are partitioned, is an action there.
"""

from dataclasses import asdict, replace
from typing import Any

from rivers_dagster.conditions.edit import with_keys
from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.graph import (
    Asset,
    DynamicKeys,
    Graph,
    MultiKeys,
    Partitions,
    Sensor,
    StaticKeys,
    TimeWindows,
)
from rivers_dagster.host.names import Names
from rivers_dagster.host.partitions.definitions import describe
from rivers_dagster.host.runs.jobs import ANY_JOB
from rivers_dagster.host.runtime import RESOURCE


def with_planned_jobs(graph: Graph, repository: Repository) -> Graph:
    """The graph, in which each job and its triggers have the assets that the job really runs."""
    host = host_of(repository)
    if host is None:
        return graph
    planned = {name: tuple(host.names.names(plan.assets)) for name, plan in host.jobs.items()}
    known: dict[tuple[int, int], Partitions] = {}

    def with_target(sensor: Sensor) -> Sensor:
        """rivers is shown a selection even for a sensor that has none."""
        if (trigger := host.triggers.get(("sensor", sensor.name))) is None:
            return sensor
        if trigger.target.job_name:
            return replace(sensor, assets=planned.get(trigger.target.job_name, sensor.assets))
        return replace(sensor, assets=tuple(host.names.names(trigger.target.assets or ())))

    def with_origin(asset: Asset) -> Asset:
        origin = getattr(host.catalog.nodes.get(host.names.key(asset.key)), "partitions", None)
        if asset.partitions is None or origin is None:
            return asset
        if (pair := (id(asset.partitions), id(origin))) not in known:
            known[pair] = _with_origin(asset.partitions, describe(origin))
        return replace(asset, partitions=known[pair])

    return replace(
        graph,
        assets={key: with_origin(asset) for key, asset in graph.assets.items() if key != ANY_JOB},
        jobs=tuple(replace(job, assets=planned.get(job.name, job.assets)) for job in graph.jobs),
        schedules=tuple(replace(each, assets=planned.get(each.job, each.assets)) for each in graph.schedules),
        sensors=tuple(map(with_target, graph.sensors)),
    )


def with_dagster_keys(graph: Graph, repository: Repository) -> Graph:
    """The graph, with each asset under its Dagster key in the place of its rivers name."""
    names = names_of(repository)
    if not names.renames:
        return graph

    def keyed(asset: Asset) -> Asset:
        return replace(
            asset,
            key=names.key(asset.key),
            deps=tuple(replace(dep, key=names.key(dep.key)) for dep in asset.deps),
            siblings=frozenset(names.keys(asset.siblings)),
            condition=asset.condition and with_keys(asset.condition, names.key),
        )

    return replace(
        graph,
        assets={asset.key: asset for asset in map(keyed, graph.assets.values())},
        jobs=tuple(replace(each, assets=tuple(names.keys(each.assets))) for each in graph.jobs),
        schedules=tuple(replace(each, assets=tuple(names.keys(each.assets))) for each in graph.schedules),
        sensors=tuple(replace(each, assets=tuple(names.keys(each.assets))) for each in graph.sensors),
    )


def names_of(repository: Repository) -> Names:
    return host.names if (host := host_of(repository)) else Names()


def _with_origin(listed: Partitions, origin: Any) -> Partitions:
    """`origin` may be of a vendored copy of these classes."""
    if isinstance(listed, DynamicKeys) and asdict(origin) == {"keys": ()}:
        return StaticKeys(())  # rivers refuses an empty list, so a dynamic set stands for it
    if isinstance(listed, MultiKeys):
        origins = dict(origin.dimensions)
        return MultiKeys(tuple((name, _with_origin(each, origins[name])) for name, each in listed.dimensions))
    return (
        replace(listed, origin=TimeWindows(**asdict(origin))) if isinstance(listed, TimeWindows) else listed
    )


def is_assembled(repository: Repository) -> bool:
    return host_of(repository) is not None


def stand_ins(repository: Repository) -> frozenset[str]:
    """The assets that were external in Dagster. They are ordinary ones here, so that they can have events."""
    host = host_of(repository)
    return (
        frozenset(key for key, node in host.catalog.nodes.items() if node.external) if host else frozenset()
    )


def host_of(repository: Repository) -> Any:
    # Found by its key and not its class, as a vendored copy of compat has classes of its own.
    return getattr(repository.resources.get(RESOURCE), "host", None)
