"""Dagster's partition mappings. They decide automation and backfill order, while rivers loads the inputs."""

from collections import defaultdict
from collections.abc import Iterable

import dagster as dg
import rivers as rs

from rivers_dagster.graph import MappingKind, PartitionMapping
from rivers_dagster.in_dagster.partitions import Scheme

_Static = dg.StaticPartitionsDefinition
_Windows = dg.TimeWindowPartitionsDefinition
_Multi = dg.MultiPartitionsDefinition


def dagster_mapping(mapping: PartitionMapping, own: Scheme | None, dep: Scheme) -> dg.PartitionMapping | None:
    """None if Dagster has no mapping for the same keys."""
    if mapping.kind is MappingKind.ALL:
        return dg.AllPartitionMapping()
    if mapping.kind is MappingKind.SPECIFIC:
        return dg.SpecificPartitionsPartitionMapping([dep.escaped.get(key, key) for key in mapping.keys])
    if own is None:
        return None
    if isinstance(own.definition, _Windows) and isinstance(dep.definition, _Windows):
        same_grid = own.definition.cron_schedule == dep.definition.cron_schedule
        if same_grid and mapping.kind is not MappingKind.STATIC:
            return dg.TimeWindowPartitionMapping(
                mapping.start_offset,
                mapping.end_offset,
                allow_nonexistent_upstream_partitions=mapping.kind is MappingKind.SUBSET,
            )
    if _keeps_key(mapping) and type(own.definition) is type(dep.definition):
        return dg.IdentityPartitionMapping()
    if isinstance(own.definition, _Static) and isinstance(dep.definition, _Static):
        return _table(mapping, own, dep)
    if mapping.kind is MappingKind.MULTI_TO_SINGLE and not mapping.dimensions:
        is_native = isinstance(own.definition, _Multi) or isinstance(dep.definition, _Multi)
        return dg.MultiToSingleDimensionPartitionMapping(mapping.dimension) if is_native else None
    if mapping.kind is MappingKind.MULTI and isinstance(own.definition, _Multi):
        return _by_dimension(mapping, own, dep) if isinstance(dep.definition, _Multi) else None
    return None


def _keeps_key(mapping: PartitionMapping) -> bool:
    if mapping.kind is MappingKind.TIME_WINDOW:
        return not mapping.start_offset
    return mapping.kind in (MappingKind.IDENTITY, MappingKind.SUBSET)


def _by_dimension(mapping: PartitionMapping, own: Scheme, dep: Scheme) -> dg.PartitionMapping | None:
    dimensions = {}
    for theirs, ours, each in mapping.dimensions:
        inner = dagster_mapping(each, own.dimensions[ours], dep.dimensions[theirs])
        if inner is None:
            return None
        dimensions[theirs] = dg.DimensionPartitionMapping(ours, inner)
    return dg.MultiPartitionMapping(dimensions)


def _table(mapping: PartitionMapping, own: Scheme, dep: Scheme) -> dg.PartitionMapping:
    """Between two fixed sets of keys, any mapping can be spelled out."""
    known = set(dep.definition.get_partition_keys())
    readers = defaultdict(list)
    lookup = _Lookup(mapping, dep)
    for key in own.source.get_partition_keys():
        for upstream in known.intersection(map(dep.dagster_key, lookup.upstream(key))):
            readers[upstream].append(own.dagster_key(key))
    return dg.StaticPartitionMapping(dict(sorted(readers.items())))


class _Lookup:
    """The dep's keys that one of the asset's keys reads."""

    def __init__(self, mapping: PartitionMapping, dep: Scheme) -> None:
        self.mapping = mapping
        self.pairs = dict(mapping.pairs)
        self.all = dep.source.get_partition_keys()
        self.positions = {key: position for position, key in enumerate(self.all)}
        self.dimensions = {
            theirs: (ours, _Lookup(inner, dep.dimensions.get(theirs, dep)))
            for theirs, ours, inner in mapping.dimensions
        }
        self.values = {
            name: list(map(str, part.source.get_partition_keys())) for name, part in dep.dimensions.items()
        }

    def upstream(self, key: rs.PartitionKey) -> Iterable[rs.PartitionKey]:
        match self.mapping.kind:
            case MappingKind.ALL:
                return self.all
            case MappingKind.SPECIFIC:
                return map(rs.PartitionKey.single, self.mapping.keys)
            case MappingKind.STATIC:
                return [rs.PartitionKey.single(self.pairs.get(str(key), str(key)))]
            case MappingKind.TIME_WINDOW if key in self.positions:
                position = self.positions[key] + self.mapping.start_offset
                return self.all[position : position + 1] if position >= 0 else []
            case MappingKind.MULTI | MappingKind.MULTI_TO_SINGLE:
                return self._by_dimension(key)
        return [key]

    def _by_dimension(self, key: rs.PartitionKey) -> list[rs.PartitionKey]:
        name = self.mapping.dimension
        parts = key.keys if isinstance(key, rs.PartitionKey.Multi) else {str(name): [str(key)]}
        chosen = self.values | ({name: parts[name]} if name else {})
        for theirs, (ours, inner) in self.dimensions.items():
            chosen[theirs] = list(map(str, inner.upstream(rs.PartitionKey.single(parts[ours]))))
        if not self.values:
            return [rs.PartitionKey.single(value) for value in chosen[str(name)]]
        keys: list[dict[str, str]] = [{}]
        for dimension, values in chosen.items():
            keys = [{**each, dimension: value} for each in keys for value in values]
        return [rs.PartitionKey.multi(each) for each in keys]
