"""Deps that another code location defines.

rivers keeps runs and events apart by code location, but all locations share the key-value store. So each
daemon lists its assets there, and a sensor opens the store once more for each location that it has to follow.
"""

import os
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from types import SimpleNamespace
from typing import NamedTuple, cast

import rivers as rs
from pydantic import TypeAdapter

from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.graph import Asset, AssetKind, Check, Dep, Freshness, Graph, Partitions
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.host.assets.nodes import AssetNode
from rivers_dagster.host.instance import Host
from rivers_dagster.host.names import Names
from rivers_dagster.host.selection import Catalog
from rivers_dagster.host.storage import key_values

_INDEX = "code-locations"
_ENDPOINT = "RIVERS_SURREAL_ENDPOINT"
_LOCATION = "RIVERS_CODE_LOCATION_ID"
_connecting = threading.Lock()


@dataclass(frozen=True)
class _ListedAsset:
    kind: AssetKind
    partitions: int | None
    """A place in the listing's `partitions`."""
    checks: tuple[tuple[str, bool, bool], ...]
    """The name of each, whether it blocks, and whether it is partitioned."""
    freshness: Freshness | None


@dataclass(frozen=True)
class _Listing:
    separator: str
    partitions: list[Partitions]
    assets: dict[str, _ListedAsset]


@cache
def _format() -> TypeAdapter[_Listing]:
    return TypeAdapter(_Listing)


class Owner(NamedTuple):
    host: Host
    """It reads that location's runs, and can launch none."""
    assets: Mapping[str, Asset]


class Locations:
    """Serves one repository."""

    def __init__(self, graph: Graph, separator: str) -> None:
        self._graph, self._separator = graph, separator
        self._owners: dict[tuple[str, str], dict[str, Asset]] = {}
        self._hosts: dict[tuple[str, str], Host] = {}

    @cached_property
    def _listing(self) -> tuple[str, str]:
        """Its JSON text, and a digest of that."""
        own = [each for each in self._graph.assets.values() if each.kind is not AssetKind.EXTERNAL]
        partitions = {id(each.partitions): each.partitions for each in own if each.partitions}
        places = {identity: place for place, identity in enumerate(partitions)}
        assets = {
            str(each.key): _ListedAsset(
                each.kind,
                places.get(id(each.partitions)),
                tuple((check.name, check.blocking, check.partitioned) for check in each.checks),
                each.freshness,
            )
            for each in own
        }
        text = _format().dump_json(_Listing(self._separator, list(partitions.values()), assets)).decode()
        return text, sha256(text.encode()).hexdigest()[:16]

    def publish(self, host: Host) -> None:
        """Call it again and again: two locations that write the index at once can lose each other's entry."""
        storage = host.storage
        if storage.type != rs.StorageType.Remote:
            return
        (text, digest), index = self._listing, key_values.read(storage, _INDEX, {})
        if index.get(host.location) != digest:
            key_values.write(storage, f"{_INDEX}/{host.location}", text)
            key_values.write(storage, _INDEX, key_values.read(storage, _INDEX, {}) | {host.location: digest})

    def owners(self, host: Host, external: Collection[str]) -> dict[str, Owner]:
        """By its id, each other location that defines some of these assets."""
        found: dict[str, Owner] = {}
        wanted = set(external)
        index = key_values.read(host.storage, _INDEX, {}) if wanted else {}
        for version in sorted(each for each in index.items() if each[0] != host.location):
            if version not in self._owners:
                self._read(host, version)
            if assets := {key: self._owners[version][key] for key in wanted & self._owners[version].keys()}:
                other = self._hosts[version]
                if other.bound is None:
                    other.bound = reading(_connect(other.location, assets))
                found[other.location] = Owner(other, assets)
                wanted -= assets.keys()
        return found

    def _read(self, host: Host, version: tuple[str, str]) -> None:
        listing = _format().validate_json(key_values.read(host.storage, f"{_INDEX}/{version[0]}"))
        assets = self._owners[version] = {
            key: Asset(
                key,
                kind=each.kind,
                partitions=None if each.partitions is None else listing.partitions[each.partitions],
                checks=tuple(Check(name, blocks, partitioned=split) for name, blocks, split in each.checks),
                freshness=each.freshness,
            )
            for key, each in listing.assets.items()
        }
        nodes = {key: AssetNode(key, partitions=each.partitions) for key, each in assets.items()}
        self._hosts[version] = other = Host(Catalog(nodes), {}, Names(nodes, listing.separator))
        other.location = version[0]


def reading(storage: rs.Storage) -> rs.CodeRepository:
    """What a host that only reads is bound to. Resolving a real repository would write to the store."""
    return cast(rs.CodeRepository, SimpleNamespace(storage=storage))


def _connect(location: str, needed: Collection[str]) -> rs.Storage:
    """rivers takes a connection's location from the environment. `putenv` leaves `os.environ` as it is."""
    if not (endpoint := os.environ.get(_ENDPOINT)):
        raise RiversDagsterError(
            f"The code location {location} defines {some(sorted(needed))}. To follow it, set {_ENDPOINT} to "
            "this store's endpoint, as `rivers dev` and `rivers serve` do."
        )
    with _connecting:
        os.putenv(_LOCATION, location)
        try:
            return rs.Storage.connect(endpoint)
        finally:
            os.putenv(_LOCATION, os.environ[_LOCATION]) if _LOCATION in os.environ else os.unsetenv(_LOCATION)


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
