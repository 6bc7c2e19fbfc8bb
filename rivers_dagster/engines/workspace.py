"""Merge the graphs of several code locations, as Dagster merges a workspace's asset graphs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Asset, AssetKind, Dep, Graph, Job, Schedule, Sensor
from rivers_dagster.graph.mappings import mapping_in_force

_PRECEDENCE = (AssetKind.MATERIALIZABLE, AssetKind.OBSERVABLE, AssetKind.EXTERNAL)


def merge_locations(locations: Mapping[str, Graph], *, is_complete: bool = True) -> Graph:
    """One graph from named locations. Each asset is taken from the location that can run it.

    A job, schedule or sensor whose name is in several locations becomes `name@location`. Unless the workspace
    `is_complete`, an external asset may belong to a location that was not loaded.
    """
    engines = {graph.engine: name for name, graph in locations.items()}
    if len(engines) > 1:
        kinds = " and ".join(f"{name} has {engine.display}'s" for engine, name in engines.items())
        raise RiversDagsterError(f"The code locations differ in their conditions: {kinds}. Give one of them.")
    owners: dict[str, Graph] = {}
    for graph in locations.values():
        for key, asset in graph.assets.items():
            if key not in owners or _rank(asset) < _rank(owners[key].assets[key]):
                owners[key] = graph
    defined = {key: owners[key].assets[key] for key in sorted(owners)}
    assets = {
        key: replace(
            asset,
            deps=tuple(_linked(asset, dep, owners[key], defined) for dep in asset.deps),
            defined_elsewhere=asset.kind is AssetKind.EXTERNAL and not is_complete,
        )
        for key, asset in defined.items()
    }
    merged = Graph(next(iter(engines)), assets, *_triggers(locations, owners))
    _ = merged.order  # Refuses a cycle across locations.
    return merged


def _rank(asset: Asset) -> tuple[int, bool, bool]:
    is_bare = not (asset.deps or asset.partitions)
    return _PRECEDENCE.index(asset.kind), asset.condition is None, is_bare


def _linked(asset: Asset, dep: Dep, home: Graph, defined: Mapping[str, Asset]) -> Dep:
    """The dep with the mapping that follows from its real partitions, which `home` may not know."""
    partitions = defined[dep.key].partitions
    if partitions == home.assets[dep.key].partitions:
        return dep
    declared = dict(asset.external_mappings).get(dep.key)
    return replace(
        dep, mapping=mapping_in_force(asset.partitions, partitions, declared) if partitions else None
    )


def _triggers(
    locations: Mapping[str, Graph], owners: Mapping[str, Graph]
) -> tuple[tuple[Job, ...], tuple[Schedule, ...], tuple[Sensor, ...]]:
    uses = Counter(
        name
        for graph in locations.values()
        for name in {each.name for kind in (graph.jobs, graph.schedules, graph.sensors) for each in kind}
    )
    jobs: list[Job] = []
    schedules: list[Schedule] = []
    sensors: list[Sensor] = []
    for location, graph in locations.items():

        def named(name: str, location: str = location) -> str:
            return f"{name}@{location}" if uses[name] > 1 else name

        jobs += (replace(each, name=named(each.name)) for each in graph.jobs)
        for schedule in graph.schedules:
            runnable = (key for key in schedule.assets if graph.assets[key].kind is not AssetKind.EXTERNAL)
            name, job = named(schedule.name), named(schedule.job)
            schedules.append(replace(schedule, name=name, job=job, assets=tuple(runnable)))
        for sensor in graph.sensors:
            # An automation sensor that selects "*" evaluates only what its own location defines.
            own = (key for key in sensor.assets if owners[key] is graph or not sensor.evaluates_conditions)
            sensors.append(replace(sensor, name=named(sensor.name), assets=tuple(own)))
    return tuple(jobs), tuple(schedules), tuple(sensors)
