"""Dagster's partitions definitions and mappings in the neutral model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.definitions.partitions.mapping import UpstreamPartitionsResult
from dagster._core.definitions.partitions.utils import generate_partition_key_based_definition_id
from dagster._core.instance.types import DynamicPartitionsStore
from dagster._core.types.pagination import PaginatedResults

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import (
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    Partitions,
    StaticKeys,
    TimeWindows,
)


def read_partitions(definition: dg.PartitionsDefinition[Any]) -> Partitions:
    if isinstance(definition, dg.TimeWindowPartitionsDefinition):
        return TimeWindows(
            start=definition.start.replace(tzinfo=None),
            fmt=definition.fmt,
            cron=definition.cron_schedule,
            end=definition.end.replace(tzinfo=None) if definition.end else None,
            timezone=definition.timezone,
            end_offset=definition.end_offset,
            exclusions=tuple(map(_exclusion, definition.exclusions or ())),
        )
    if isinstance(definition, dg.MultiPartitionsDefinition):
        dimensions = {each.name: read_partitions(each.partitions_def) for each in definition.partitions_defs}
        return MultiKeys(tuple(sorted(dimensions.items())))
    if isinstance(definition, dg.DynamicPartitionsDefinition) and definition.name:
        return DynamicKeys(definition.name)
    if isinstance(definition, dg.StaticPartitionsDefinition):
        return StaticKeys(tuple(definition.get_partition_keys()))
    raise RiversDagsterError(
        f"A {type(definition).__name__} lists its keys with a function, which only Dagster can call. "
        "Use a static, time-window or named dynamic partitions definition."
    )


def _exclusion(excluded: Any) -> str:
    return (
        excluded if isinstance(excluded, str) else datetime.fromtimestamp(excluded.timestamp, UTC).isoformat()
    )


_PLAIN_MAPPINGS: dict[type, MappingKind] = {
    dg.IdentityPartitionMapping: MappingKind.IDENTITY,
    dg.AllPartitionMapping: MappingKind.ALL,
    dg.LastPartitionMapping: MappingKind.LAST,
}


def read_mapping(mapping: dg.PartitionMapping) -> PartitionMapping:
    if isinstance(mapping, dg.TimeWindowPartitionMapping):
        return PartitionMapping(
            MappingKind.TIME_WINDOW,
            mapping.start_offset,
            mapping.end_offset,
            allow_absent=mapping.allow_nonexistent_upstream_partitions,
        )
    if isinstance(mapping, dg.StaticPartitionMapping):
        pairs = (
            (own, upstream)
            for upstream, keys in mapping.downstream_partition_keys_by_upstream_partition_key.items()
            for own in ([keys] if isinstance(keys, str) else keys)
        )
        return PartitionMapping(MappingKind.STATIC, pairs=tuple(sorted(pairs)))
    if isinstance(mapping, dg.SpecificPartitionsPartitionMapping):
        return PartitionMapping(MappingKind.SPECIFIC, keys=tuple(mapping.partition_keys))
    if isinstance(mapping, dg.MultiToSingleDimensionPartitionMapping):
        return PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=mapping.partition_dimension_name)
    if isinstance(mapping, dg.MultiPartitionMapping):
        dimensions = tuple(
            (upstream, own.dimension_name, read_mapping(own.partition_mapping))
            for upstream, own in sorted(mapping.downstream_mappings_by_upstream_dimension.items())
        )
        return PartitionMapping(MappingKind.MULTI, dimensions=dimensions)
    return PartitionMapping(_PLAIN_MAPPINGS.get(type(mapping), MappingKind.OPAQUE))


@dataclass(frozen=True)
class UserMapping:
    """A project's own `PartitionMapping` subclass on one edge, as functions on keys."""

    mapping: dg.PartitionMapping
    own: "dg.PartitionsDefinition[Any] | None"
    dep: "dg.PartitionsDefinition[Any]"
    store: DynamicPartitionsStore | None = None

    def with_dynamic_keys(self, lookup: Callable[[str], Sequence[str]]) -> "UserMapping":
        return replace(self, store=_DynamicKeys(lookup))

    def upstream(self, keys: Sequence[str]) -> Iterable[str]:
        with partition_loading_context(dynamic_partitions_store=self.store):
            return list(self._upstream(keys).partitions_subset.get_partition_keys())

    def reads_nonexistent(self, keys: Sequence[str]) -> bool:
        with partition_loading_context(dynamic_partitions_store=self.store):
            return bool(self._upstream(keys).required_but_nonexistent_partition_keys)

    def _upstream(self, keys: Sequence[str]) -> UpstreamPartitionsResult:
        subset = self.own.subset_with_partition_keys(keys) if self.own else None
        return self.mapping.get_upstream_mapped_partitions_result_for_partitions(subset, self.own, self.dep)

    def downstream(self, keys: Sequence[str]) -> Iterable[str]:
        assert self.own
        with partition_loading_context(dynamic_partitions_store=self.store):
            subset = self.dep.subset_with_partition_keys(keys)
            found = self.mapping.get_downstream_partitions_for_partitions(subset, self.dep, self.own)
            return list(found.get_partition_keys())


class _DynamicKeys(DynamicPartitionsStore):
    def __init__(self, lookup: Callable[[str], Sequence[str]]) -> None:
        self._lookup = lookup

    def get_dynamic_partitions(self, partitions_def_name: str) -> Sequence[str]:
        return self._lookup(partitions_def_name)

    def get_paginated_dynamic_partitions(
        self, partitions_def_name: str, limit: int, ascending: bool, cursor: str | None = None
    ) -> PaginatedResults[str]:
        return PaginatedResults.create_from_sequence(
            self._lookup(partitions_def_name), limit, ascending, cursor
        )

    def has_dynamic_partition(self, partitions_def_name: str, partition_key: str) -> bool:
        return partition_key in self._lookup(partitions_def_name)

    def get_dynamic_partitions_definition_id(self, partitions_def_name: str) -> str:
        return generate_partition_key_based_definition_id(self._lookup(partitions_def_name))
