"""The other code locations on a store.

A Dagster instance has one history for all of its locations. rivers keeps runs, events and dynamic partitions
apart, and shares only the key-value store. So each daemon lists its definitions there, and whatever needs
another location opens the store once more, as that location.
"""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import rivers as rs
from pydantic import TypeAdapter

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import (
    Asset,
    AssetKind,
    Check,
    Dep,
    Freshness,
    Graph,
    MappingKind,
    PartitionMapping,
    Partitions,
)
from rivers_dagster.host.assets.nodes import AssetNode
from rivers_dagster.host.automation.jobs import job_name
from rivers_dagster.host.automation.scope import dynamic_names
from rivers_dagster.host.names import Names
from rivers_dagster.host.runs.jobs import JobPlan
from rivers_dagster.host.selection import Catalog
from rivers_dagster.host.storage import dynamic_partitions, key_values

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host

_INDEX = "code-locations"
_COMMON = "rivers-dagster-common"
_ENDPOINT = "RIVERS_SURREAL_ENDPOINT"
_LOCATION = "RIVERS_CODE_LOCATION_ID"
_connecting = threading.Lock()


_ListedMapping = dict[str, Any]
"""The fields of a `PartitionMapping`, but for the project's own code."""


@dataclass(frozen=True)
class _ListedAsset:
    kind: AssetKind
    partitions: int | None
    """A place in the listing's `partitions`."""
    checks: tuple[tuple[str, bool, bool], ...]
    """The name of each, whether it blocks, and whether it is partitioned."""
    freshness: Freshness | None
    op_name: str | None
    code_version: str | None
    deps: tuple[tuple[str, _ListedMapping | None], ...] = ()
    virtual: bool = False


@dataclass(frozen=True)
class _Listing:
    separator: str
    partitions: list[Partitions]
    assets: dict[str, _ListedAsset]
    jobs: dict[str, tuple[tuple[str, ...], dict[str, str]]]
    """The assets and tags of each. Its config may hold secrets, and is left out."""
    pools: dict[str, list[str]]
    """Of each asset that has any, by its name in rivers."""


@cache
def _format() -> TypeAdapter[_Listing]:
    return TypeAdapter(_Listing)


class CodeLocation:
    """Another location, as its daemon last listed it."""

    def __init__(self, location_id: str, listing: _Listing, kind: type["Host"]) -> None:
        self.id, self._listing, self._kind = location_id, listing, kind
        self.dynamic_names = _dynamic_names(listing.partitions)
        self.pools = {pool for own in listing.pools.values() for pool in own}
        self.assets = {
            key: Asset(
                key,
                tuple(Dep(dep, _read_mapping(mapping) if mapping else None) for dep, mapping in each.deps),
                kind=each.kind,
                partitions=None if each.partitions is None else listing.partitions[each.partitions],
                checks=tuple(Check(name, blocks, partitioned=split) for name, blocks, split in each.checks),
                freshness=each.freshness,
                virtual=each.virtual,
            )
            for key, each in listing.assets.items()
        }

    @cached_property
    def host(self) -> "Host":
        """It reads the location's history, and can launch nothing."""
        nodes = {
            key: AssetNode(
                key, (), self.assets[key].partitions, op_name=each.op_name, code_version=each.code_version
            )
            for key, each in self._listing.assets.items()
        }
        jobs = {name: JobPlan(assets, tags) for name, (assets, tags) in self._listing.jobs.items()}
        host = self._kind(Catalog(nodes), jobs, Names(nodes, self._listing.separator))
        host.location, host.bound = self.id, reading(_connect(self.id))
        host.pools = self._listing.pools
        return host


class Locations:
    """Serves one repository."""

    def __init__(self) -> None:
        self._own: tuple[str, str] | None = None
        """The JSON text of its listing, and a digest of that."""
        self._others: dict[tuple[str, str], CodeLocation] = {}

    @cached_property
    def common_storage(self) -> rs.Storage:
        """The store as a location with no definitions, whose pools all the others use."""
        return _connect(_COMMON)

    def publish(self, host: "Host", graph: Graph) -> None:
        """Call it again and again: two locations that write the index at once can lose each other's entry."""
        if not _is_shared(host):
            return
        if self._own is None:
            text = _format().dump_json(_listing(host, graph)).decode()
            self._own = text, sha256(text.encode()).hexdigest()[:16]
        storage, (text, digest) = host.storage, self._own
        if key_values.read(storage, _INDEX, {}).get(host.location) != digest:
            key_values.write(storage, f"{_INDEX}/{host.location}", text)
            key_values.write(storage, _INDEX, key_values.read(storage, _INDEX, {}) | {host.location: digest})
            # From now on the others add their keys here too. These they have added before.
            for name in _dynamic_names(each.partitions for each in graph.assets.values()):
                for other in self.sharing(host, name):
                    dynamic_partitions.add_keys(storage, name, other.get_dynamic_partitions(name))

    def listed(self, host: "Host") -> list[CodeLocation]:
        """All but the host's own."""
        index: dict[str, str] = key_values.read(host.storage, _INDEX, {}) if _is_shared(host) else {}
        versions = sorted(each for each in index.items() if each[0] != host.location)
        for version in (each for each in versions if each not in self._others):
            listing = _format().validate_json(key_values.read(host.storage, f"{_INDEX}/{version[0]}"))
            self._others[version] = CodeLocation(version[0], listing, type(host))
        return [self._others[version] for version in versions]

    def sharing(self, host: "Host", dynamic_name: str) -> list["Host"]:
        """The other locations that have assets with those dynamic partitions."""
        return [each.host for each in self.listed(host) if dynamic_name in each.dynamic_names]


def _is_shared(host: "Host") -> bool:
    storage = host.repository.storage
    return isinstance(storage, rs.Storage) and storage.type == rs.StorageType.Remote


def _dynamic_names(partitions: Iterable[Partitions | None]) -> set[str]:
    return {name for each in partitions for name in dynamic_names(each)}


def _listing(host: "Host", graph: Graph) -> _Listing:
    own = [
        each
        for each in graph.assets.values()
        if each.kind is not AssetKind.EXTERNAL and not job_name(each.key)
    ]
    partitions = {id(each.partitions): each.partitions for each in own if each.partitions}
    places = {identity: place for place, identity in enumerate(partitions)}
    assets = {
        str(each.key): _ListedAsset(
            each.kind,
            places.get(id(each.partitions)),
            tuple((check.name, check.blocking, check.partitioned) for check in each.checks),
            each.freshness,
            getattr(host.catalog.nodes.get(each.key), "op_name", None),
            each.code_version,
            tuple(
                (str(dep.key), _listed_mapping(dep.mapping or dict(each.external_mappings).get(dep.key)))
                for dep in each.deps
            ),
            each.virtual,
        )
        for each in own
    }
    jobs = {name: (tuple(map(str, plan.assets)), dict(plan.tags)) for name, plan in host.jobs.items()}
    pools = {str(name): list(own) for name, own in host.pools.items()}
    return _Listing(host.names.separator, list(partitions.values()), assets, jobs, pools)


def _listed_mapping(mapping: PartitionMapping | None) -> _ListedMapping | None:
    if mapping is None:
        return None
    dimensions = [(theirs, own, _listed_mapping(each)) for theirs, own, each in mapping.dimensions]
    plain = ("kind", "start_offset", "end_offset", "allow_absent", "pairs", "keys", "dimension")
    return {name: getattr(mapping, name) for name in plain} | {"dimensions": dimensions}


def _read_mapping(listed: _ListedMapping) -> PartitionMapping:
    typed: _ListedMapping = {
        "kind": MappingKind(listed["kind"]),
        "pairs": tuple(map(tuple, listed["pairs"])),
        "keys": tuple(listed["keys"]),
        "dimensions": tuple((theirs, own, _read_mapping(each)) for theirs, own, each in listed["dimensions"]),
    }
    return PartitionMapping(**listed | typed)


def reading(storage: rs.Storage) -> rs.CodeRepository:
    """What a host that only reads is bound to. Resolving a real repository would write to the store."""
    return cast(rs.CodeRepository, SimpleNamespace(storage=storage))


def _connect(location: str) -> rs.Storage:
    """rivers takes a connection's location from the environment. `putenv` leaves `os.environ` as it is."""
    if not (endpoint := os.environ.get(_ENDPOINT)):
        raise RiversDagsterError(
            f"Other code locations share this store. To reach them, set {_ENDPOINT} to "
            "the store's endpoint, as `rivers dev` and `rivers serve` do."
        )
    with _connecting:
        os.putenv(_LOCATION, location)
        try:
            return rs.Storage.connect(endpoint)
        finally:
            os.putenv(_LOCATION, os.environ[_LOCATION]) if _LOCATION in os.environ else os.unsetenv(_LOCATION)
