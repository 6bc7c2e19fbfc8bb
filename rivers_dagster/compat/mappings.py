"""Dagster's partition mappings: the nearest one that rivers accepts, and the keys that each selects."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import rivers as rs

from rivers_dagster.compat.partitions import (
    AnyPartitions,
    DynamicLookup,
    combinations,
    describe,
    last_partition_key,
    partition_keys,
    rivers_text,
    split_key,
)
from rivers_dagster.compat.windows import grid
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import MappingKind, MultiKeys, PartitionMapping, Partitions, StaticKeys, TimeWindows


def IdentityPartitionMapping() -> PartitionMapping:
    return PartitionMapping(MappingKind.IDENTITY)


def AllPartitionMapping() -> PartitionMapping:
    return PartitionMapping(MappingKind.ALL)


def LastPartitionMapping() -> PartitionMapping:
    return PartitionMapping(MappingKind.LAST)


def TimeWindowPartitionMapping(
    start_offset: int = 0, end_offset: int = 0, allow_nonexistent_upstream_partitions: bool = False
) -> PartitionMapping:
    return PartitionMapping(
        MappingKind.TIME_WINDOW, start_offset, end_offset, allow_nonexistent_upstream_partitions
    )


def StaticPartitionMapping(
    downstream_partition_keys_by_upstream_partition_key: Mapping[str, str | Collection[str]],
) -> PartitionMapping:
    pairs = (
        (own, upstream)
        for upstream, keys in downstream_partition_keys_by_upstream_partition_key.items()
        for own in ([keys] if isinstance(keys, str) else keys)
    )
    return PartitionMapping(MappingKind.STATIC, pairs=tuple(sorted(pairs)))


def SpecificPartitionsPartitionMapping(partition_keys: Sequence[str]) -> PartitionMapping:
    return PartitionMapping(MappingKind.SPECIFIC, keys=tuple(partition_keys))


def MultiToSingleDimensionPartitionMapping(partition_dimension_name: str | None = None) -> PartitionMapping:
    return PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=partition_dimension_name)


def mapping_in_force(
    down: Partitions | None, up: Partitions, written: PartitionMapping | None
) -> PartitionMapping:
    """The written mapping, or else the one that Dagster infers."""
    if down is None:
        return written or AllPartitionMapping()
    dimension = _shared_dimension(down, up)
    if written and written.kind is MappingKind.MULTI_TO_SINGLE:
        return replace(written, dimension=written.dimension or dimension)
    if written:
        return written
    if isinstance(down, TimeWindows) and isinstance(up, TimeWindows):
        return TimeWindowPartitionMapping()
    return MultiToSingleDimensionPartitionMapping(dimension) if dimension else IdentityPartitionMapping()


def _shared_dimension(one: Partitions, other: Partitions) -> str | None:
    multi, single = (one, other) if isinstance(one, MultiKeys) else (other, one)
    if not isinstance(multi, MultiKeys):
        return None
    same = [name for name, part in multi.dimensions if part == single]
    timed = [
        n for n, part in multi.dimensions if isinstance(part, TimeWindows) and type(single) is TimeWindows
    ]
    return next(iter(same or timed), None)


def edge_mapping(
    down: AnyPartitions | None, up: AnyPartitions | None, written: PartitionMapping | None
) -> rs.PartitionMapping | None:
    """The mapping to declare to rivers. Where it has no equal, the edge covers all the dep's partitions."""
    if up is None:
        return None
    return equal_mapping(down, up, written) or rs.PartitionMapping.all_partitions()


def equal_mapping(
    down: AnyPartitions | None, up: AnyPartitions, written: PartitionMapping | None
) -> rs.PartitionMapping | None:
    """The rivers mapping that selects the same keys, if there is one."""
    own, dep = None if down is None else describe(down), describe(up)
    mapping = mapping_in_force(own, dep, written)
    match mapping.kind:
        case MappingKind.ALL:
            return rs.PartitionMapping.all_partitions()
        case MappingKind.SPECIFIC if (
            own is None and mapping.keys and isinstance(dep, StaticKeys | TimeWindows)
        ):
            return rs.PartitionMapping.specific_partitions([rivers_text(dep, key) for key in mapping.keys])
        case MappingKind.IDENTITY | MappingKind.TIME_WINDOW if own and _same_keys(own, dep):
            if mapping.start_offset != mapping.end_offset:
                return None
            offset = mapping.start_offset
            return rs.PartitionMapping.time_window(offset) if offset else rs.PartitionMapping.identity()
        case MappingKind.STATIC if isinstance(own, StaticKeys) and isinstance(dep, StaticKeys):
            pairs = {rivers_text(own, key): rivers_text(dep, upstream) for key, upstream in mapping.pairs}
            return rs.PartitionMapping.static_(pairs) if len(pairs) == len(mapping.pairs) > 0 else None
        case MappingKind.MULTI_TO_SINGLE if own and mapping.dimension:
            own, dep = _dimension(own, mapping.dimension), _dimension(dep, mapping.dimension)
            return rs.PartitionMapping.multi_to_single(mapping.dimension) if _same_keys(own, dep) else None
        case MappingKind.MULTI if isinstance(own, MultiKeys) and isinstance(dep, MultiKeys):
            return _each_dimension(own, dep, mapping)
    return None


def _each_dimension(own: MultiKeys, dep: MultiKeys, mapping: PartitionMapping) -> rs.PartitionMapping | None:
    found: dict[str, rs.PartitionMapping | tuple[str, rs.PartitionMapping]] = {}
    for upstream, name, inner in mapping.dimensions:
        equal = equal_mapping(_dimension(own, name), _dimension(dep, upstream), inner)
        if equal is not None and inner.kind is not MappingKind.ALL:
            found[upstream] = (name, equal)
    return (
        rs.PartitionMapping.multi(found) if len(found) == len(own.dimensions) == len(dep.dimensions) else None
    )


def _dimension(partitions: Partitions, name: str) -> Partitions:
    return dict(partitions.dimensions)[name] if isinstance(partitions, MultiKeys) else partitions


def _same_keys(own: Partitions, dep: Partitions) -> bool:
    """Whether each of `own`'s keys means the same partition in `dep`."""
    match own, dep:
        case TimeWindows(), TimeWindows():
            return (own.cron, own.interval, own.fmt) == (dep.cron, dep.interval, dep.fmt)
        case StaticKeys(), StaticKeys():
            return own is dep or (bool(own.keys) and set(own.keys) <= set(dep.keys))
        case MultiKeys(), MultiKeys():
            parts = dict(dep.dimensions)
            names = dict(own.dimensions).keys()
            return names == parts.keys() and all(_same_keys(part, parts[n]) for n, part in own.dimensions)
    return own == dep


def upstream_keys(
    down: AnyPartitions | None,
    down_keys: Sequence[str] | None,
    up: AnyPartitions,
    written: PartitionMapping | None,
    dynamic_keys: DynamicLookup,
) -> list[str]:
    """The dep's partitions that Dagster loads for `down_keys`."""
    own, dep, keys = None if down is None else describe(down), describe(up), down_keys or ()
    mapping = mapping_in_force(own, dep, written)
    match mapping.kind:
        case MappingKind.ALL:
            return partition_keys(dep, dynamic_keys=dynamic_keys)
        case MappingKind.LAST:
            return list(filter(None, [last_partition_key(dep, dynamic_keys=dynamic_keys)]))
        case MappingKind.SPECIFIC:
            return list(mapping.keys)
        case MappingKind.IDENTITY if own == dep:
            return list(keys)
        case MappingKind.IDENTITY:
            return [key for key in partition_keys(dep, dynamic_keys=dynamic_keys) if key in keys]
        case MappingKind.STATIC:
            return [upstream for key, upstream in mapping.pairs if key in keys]
        case MappingKind.TIME_WINDOW if isinstance(own, TimeWindows) and isinstance(dep, TimeWindows):
            return _overlapping(own, keys, dep, mapping)
        case MappingKind.MULTI_TO_SINGLE if own and mapping.dimension:
            return _across_dimensions(own, keys, dep, mapping.dimension, dynamic_keys)
    raise RiversDagsterError(f"A {mapping.kind} partition mapping does not fit these partitions.")


def _overlapping(
    own: TimeWindows, keys: Sequence[str], dep: TimeWindows, mapping: PartitionMapping
) -> list[str]:
    here, there = grid(own), grid(dep)
    until = there.listed_until()
    starts: set[int] = set()
    for start in map(here.start_of, keys):
        low = here.shift(start, mapping.start_offset)
        high = here.shift(here.after(start), mapping.end_offset)
        if low < high:
            starts.update(there.starts(max(there.containing(low), there.first), min(high, until)))
    return [there.key(start) for start in sorted(starts)]


def _across_dimensions(
    own: Partitions, keys: Sequence[str], dep: Partitions, name: str, dynamic_keys: DynamicLookup
) -> list[str]:
    if isinstance(own, MultiKeys):
        keys = list(dict.fromkeys(split_key(own, key).keys_by_dimension[name] for key in keys))
    shared = upstream_keys(_dimension(own, name), keys, _dimension(dep, name), None, dynamic_keys)
    if not isinstance(dep, MultiKeys):
        return shared
    return combinations(
        {n: shared if n == name else partition_keys(p, dynamic_keys=dynamic_keys) for n, p in dep.dimensions}
    )
