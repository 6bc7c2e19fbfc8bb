"""Dagster's partition mappings: the nearest one that rivers accepts, and the keys that each selects."""

from collections.abc import Collection, Mapping, Sequence

import rivers as rs

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import MappingKind, MultiKeys, PartitionMapping, Partitions, TimeWindows
from rivers_dagster.graph.mappings import EVERY_PARTITION, dimension, equal_in_rivers, mapping_in_force
from rivers_dagster.host.partitions.definitions import (
    AnyPartitions,
    DynamicLookup,
    combinations,
    describe,
    last_partition_key,
    partition_keys,
    rivers_text,
    split_key,
)
from rivers_dagster.host.partitions.windows import grid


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


def needs_mapping(own: Partitions | None, dep: Partitions | None, written: PartitionMapping | None) -> bool:
    """Whether the edge is other than what rivers assumes: each partition reads the one of its name."""
    plain = (IdentityPartitionMapping(), TimeWindowPartitionMapping())
    return dep is not None and equal_in_rivers(own, dep, written) not in plain


def edge_mapping(
    down: AnyPartitions | None, up: AnyPartitions | None, written: PartitionMapping | None
) -> rs.PartitionMapping | None:
    """The mapping to declare to rivers. Where it has no equal, the edge covers all the dep's partitions."""
    if up is None:
        return None
    own, dep = None if down is None else describe(down), describe(up)
    return _declared(own, dep, equal_in_rivers(own, dep, written) or EVERY_PARTITION)


def _declared(own: Partitions | None, dep: Partitions, mapping: PartitionMapping) -> rs.PartitionMapping:
    match mapping.kind:
        case MappingKind.ALL:
            return rs.PartitionMapping.all_partitions()
        case MappingKind.SPECIFIC:
            return rs.PartitionMapping.specific_partitions([rivers_text(dep, key) for key in mapping.keys])
        case MappingKind.STATIC if own:
            pairs = {rivers_text(own, key): rivers_text(dep, upstream) for key, upstream in mapping.pairs}
            return rs.PartitionMapping.static_(pairs)
        case MappingKind.MULTI_TO_SINGLE if mapping.dimension:
            return rs.PartitionMapping.multi_to_single(mapping.dimension)
        case MappingKind.MULTI if own:
            return rs.PartitionMapping.multi(
                {
                    upstream: (name, _declared(dimension(own, name), dimension(dep, upstream), inner))
                    for upstream, name, inner in mapping.dimensions
                }
            )
    offset = mapping.start_offset
    return rs.PartitionMapping.time_window(offset) if offset else rs.PartitionMapping.identity()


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


def lacks_upstream(
    own: Partitions | None,
    keys: Sequence[str],
    dep: Partitions | None,
    written: PartitionMapping | None,
    dynamic_keys: DynamicLookup,
) -> bool:
    """Whether `keys` need partitions that the dep does not have, in which case Dagster loads none."""
    if own is None or dep is None:
        return False
    mapping = mapping_in_force(own, dep, written)
    if mapping.kind is MappingKind.IDENTITY:
        return own != dep and not set(keys) <= set(partition_keys(dep, dynamic_keys=dynamic_keys))
    if mapping.kind is MappingKind.MULTI_TO_SINGLE and (name := mapping.dimension):
        shared = _keys_in_dimension(own, keys, name)
        return lacks_upstream(dimension(own, name), shared, dimension(dep, name), None, dynamic_keys)
    if mapping.kind is not MappingKind.TIME_WINDOW or mapping.allow_absent:
        return False
    if not (isinstance(own, TimeWindows) and isinstance(dep, TimeWindows)):
        return False
    here, there = grid(own), grid(dep)
    first, until = there.first, there.listed_until()

    def shifted(moment: int, offset: int) -> int:
        """An offset stops at the dep's edge."""
        moment = here.shift(moment, offset)
        return max(moment, first) if offset < 0 else min(moment, until) if offset else moment

    spans = (
        (shifted(start, mapping.start_offset), shifted(here.after(start), mapping.end_offset))
        for start in map(here.start_of, keys)
    )
    return any(low < high and (low < first or high > until) for low, high in spans)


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


def _keys_in_dimension(own: Partitions, keys: Sequence[str], name: str) -> Sequence[str]:
    if not isinstance(own, MultiKeys):
        return keys
    return list(dict.fromkeys(split_key(own, key).keys_by_dimension[name] for key in keys))


def _across_dimensions(
    own: Partitions, keys: Sequence[str], dep: Partitions, name: str, dynamic_keys: DynamicLookup
) -> list[str]:
    keys = _keys_in_dimension(own, keys, name)
    shared = upstream_keys(dimension(own, name), keys, dimension(dep, name), None, dynamic_keys)
    if not isinstance(dep, MultiKeys):
        return shared
    return combinations(
        {n: shared if n == name else partition_keys(p, dynamic_keys=dynamic_keys) for n, p in dep.dimensions}
    )
