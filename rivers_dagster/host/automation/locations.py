"""Deps that another code location defines."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from rivers_dagster.graph import Asset, AssetKind, Dep, Graph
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
    """The graph, with each external asset as its owner defines it. Its unknown deps are external in turn."""
    owned = {key: asset for owner in owners.values() for key, asset in owner.assets.items()}
    if not owned:
        return graph
    above = {dep.key: Asset(dep.key, kind=AssetKind.EXTERNAL) for each in owned.values() for dep in each.deps}
    assets = {**above, **graph.assets, **owned}

    def linked(asset: Asset, dep: Dep) -> Dep:
        theirs = assets[dep.key].partitions
        if asset.key in owned:
            declared = dep.mapping
        elif dep.key in owned and theirs != graph.assets[dep.key].partitions:
            declared = dict(asset.external_mappings).get(dep.key)
        else:
            return dep
        return replace(dep, mapping=mapping_in_force(asset.partitions, theirs, declared) if theirs else None)

    children = {child for key in owned for child in graph.children.get(key, ())}
    for key in children.union(owned):
        assets[key] = replace(assets[key], deps=tuple(linked(assets[key], dep) for dep in assets[key].deps))
    return replace(graph, assets=assets)
