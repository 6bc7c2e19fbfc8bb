"""Deps that another code location defines."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from rivers_dagster.graph import Asset, Dep, Graph
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.host.instance import Host


class Owner(NamedTuple):
    host: Host
    """It reads that location's runs, and can launch none."""
    assets: Mapping[str, Asset]


def owners(host: Host, external: Collection[str]) -> dict[str, Owner]:
    """By its id, each other location that defines some of these assets."""
    found: dict[str, Owner] = {}
    wanted = set(external)
    for location in host.locations.listed(host) if wanted else ():
        if assets := {key: location.assets[key] for key in wanted & location.assets.keys()}:
            found[location.id] = Owner(location.host, assets)
            wanted -= assets.keys()
    return found


def with_owned(graph: Graph, owners: Mapping[str, Owner]) -> Graph:
    """The graph, with each external asset as its owner defines it."""
    owned = {key: asset for owner in owners.values() for key, asset in owner.assets.items()}

    def linked(asset: Asset, dep: Dep) -> Dep:
        if dep.key not in owned or (theirs := owned[dep.key].partitions) == graph.assets[dep.key].partitions:
            return dep
        declared = dict(asset.external_mappings).get(dep.key)
        return replace(dep, mapping=mapping_in_force(asset.partitions, theirs, declared) if theirs else None)

    children = [graph.assets[child] for key in owned for child in graph.children[key]]
    edited = {
        each.key: replace(each, deps=tuple(linked(each, dep) for dep in each.deps)) for each in children
    }
    return replace(graph, assets={**graph.assets, **edited, **owned}) if owned else graph
