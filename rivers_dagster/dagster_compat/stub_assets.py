"""rivers stubs of Dagster's assets and jobs, so that bridged rivers definitions can refer to them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import dagster as dg
import rivers as rs
from pydantic import PrivateAttr

from rivers_dagster.dagster_compat.io_managers import HandlerIOManager, text_metadata
from rivers_dagster.engines.dagster.partitions import read_partitions
from rivers_dagster.engines.dagster.private_api import given_object, io_manager_of, keys_listed
from rivers_dagster.host.partitions.definitions import rivers_partitions
from rivers_dagster.in_dagster.batches import members
from rivers_dagster.in_dagster.partitions import scheme_of

DAGSTER_ASSET_TYPES = (dg.AssetsDefinition, dg.SourceAsset, dg.AssetSpec)

_converted: dict[int, tuple[Any, Any]] = {}
"""Each partitions definition that was converted, in either direction, and what it became."""


def partitions(definition: Any) -> Any:
    """Dagster's form of a partitions definition that rivers code uses too."""
    if isinstance(definition, rs.PartitionsDefinition) and id(definition) not in _converted:
        _remember_pair(definition, scheme_of(definition).definition)
    return _converted[id(definition)][1] if isinstance(definition, rs.PartitionsDefinition) else definition


def _rivers_partitions(definition: dg.PartitionsDefinition[Any] | None) -> Any:
    if definition is not None and id(definition) not in _converted:
        _remember_pair(rivers_partitions(read_partitions(definition)), definition)
    return None if definition is None else _converted[id(definition)][1]


def _remember_pair(one: object, other: object) -> None:
    _converted[id(one)], _converted[id(other)] = (one, other), (other, one)


class StubAssets:
    def __init__(
        self, assets: list[Any], resources: Mapping[str, Any], instance: Callable[[], dg.DagsterInstance]
    ) -> None:
        """`instance` gives that of the step that is running."""
        self._resources = resources
        self._instance = instance
        self.by_name = {
            spec.key.to_user_string(): self._stub(asset, spec) for asset in assets for spec in _specs(asset)
        }

    def of(self, member: Any) -> list[Any]:
        """The rivers assets that a job lists for an asset of either engine."""
        if not isinstance(member, DAGSTER_ASSET_TYPES):
            return [member]
        return [self.by_name[spec.key.to_user_string()] for spec in _specs(member)]

    def jobs(self, jobs: Iterable[Any]) -> Iterator[rs.Job]:
        """A rivers job for each asset job, so that rivers' schedules and sensors can name it."""
        for job in jobs:
            if names := sorted(key.to_user_string() for key in keys_listed(job)):
                yield rs.Job(job.name, [self.by_name[name] for name in names], allow_incomplete_deps=True)

    def _stub(self, asset: Any, spec: dg.AssetSpec) -> Any:
        key, manager = io_manager_of(asset, spec.key)
        manager = manager or self._resources.get(key)
        if isinstance(given := given_object(manager), HandlerIOManager):
            handler = given.handler
        else:
            handler = _Loader()
            handler._load = lambda **options: dg.Definitions(
                [
                    dg.AssetSpec(
                        spec.key, metadata=spec.metadata, partitions_def=spec.partitions_def
                    ).with_io_manager_key(key)
                ],
                resources={**self._resources, key: manager},
            ).load_asset_value(spec.key, instance=self._instance(), **options)
        options = {
            "name": spec.key.to_user_string(),
            "io_handler": handler,
            "metadata": text_metadata(spec.metadata) or None,
            "partitions_def": _rivers_partitions(spec.partitions_def),
        }
        if isinstance(asset, dg.AssetsDefinition) and asset.is_materializable:
            return rs.Asset(**options)(_runs_in_dagster)
        external = rs.Asset.external(**options)
        return external(_runs_in_dagster) if getattr(asset, "is_observable", False) else external


def _specs(asset: Any) -> Iterable[dg.AssetSpec]:
    if isinstance(asset, dg.SourceAsset):
        return [dg.AssetSpec(asset.key, metadata=asset.metadata, partitions_def=asset.partitions_def)]
    return [asset] if isinstance(asset, dg.AssetSpec) else asset.specs


def _runs_in_dagster() -> None:
    raise AssertionError("A stub asset is never run.")


class _Loader(rs.InMemoryIOHandler):
    """Loads through a Dagster IO manager. As with a value in memory, only the step's own process can."""

    _load: Callable[..., Any] = PrivateAttr()

    def load_input(self, context: rs.InputContext) -> Any:
        """Several partitions come as a dict, as from Dagster's own IO managers."""
        options = {"python_type": context.type_hint, "metadata": context.asset_metadata}
        if context.partition is None:
            return self._load(**options)
        scheme = scheme_of(context.partition.definition)
        keys = [scheme.dagster_key(each) for key in context.partition.keys for each in members(key)]
        values = {key: self._load(partition_key=key, **options) for key in keys}
        return values if len(keys) > 1 else values[keys[0]]
