"""The mapping that Dagster uses on an edge, and the one that selects the same keys in rivers."""

from dataclasses import replace

from rivers_dagster.graph.partitions import (
    MappingKind,
    MultiKeys,
    PartitionMapping,
    Partitions,
    StaticKeys,
    TimeWindows,
)

EVERY_PARTITION = PartitionMapping(MappingKind.ALL)
SAME_PARTITION = PartitionMapping(MappingKind.IDENTITY)


def mapping_in_force(
    down: Partitions | None, up: Partitions, written: PartitionMapping | None = None
) -> PartitionMapping:
    """The written mapping, or else the one that Dagster infers."""
    if down is None:
        return written or EVERY_PARTITION
    name = _shared_dimension(down, up)
    if written and written.kind is MappingKind.MULTI_TO_SINGLE:
        return replace(written, dimension=written.dimension or name)
    if written:
        return written
    if isinstance(down, TimeWindows) and isinstance(up, TimeWindows):
        return PartitionMapping(MappingKind.TIME_WINDOW)
    return PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=name) if name else SAME_PARTITION


def _shared_dimension(one: Partitions, other: Partitions) -> str | None:
    multi, single = (one, other) if isinstance(one, MultiKeys) else (other, one)
    if not isinstance(multi, MultiKeys):
        return None
    same = [name for name, part in multi.dimensions if part == single]
    timed = [
        n for n, part in multi.dimensions if isinstance(part, TimeWindows) and type(single) is TimeWindows
    ]
    return next(iter(same or timed), None)


def equal_in_rivers(
    own: Partitions | None, dep: Partitions, written: PartitionMapping | None
) -> PartitionMapping | None:
    """The mapping in force, if rivers has it. Any other edge is ported as one that covers all partitions."""
    mapping = mapping_in_force(own, dep, written)
    match mapping.kind:
        case MappingKind.ALL:
            has_it = True
        case MappingKind.SPECIFIC:
            has_it = own is None and bool(mapping.keys) and isinstance(dep, StaticKeys | TimeWindows)
        case MappingKind.IDENTITY | MappingKind.TIME_WINDOW if own:
            has_it = mapping.start_offset == mapping.end_offset and _same_keys(own, dep)
        case MappingKind.STATIC if isinstance(own, StaticKeys) and isinstance(dep, StaticKeys):
            # rivers gives each of the asset's keys one key of the dep.
            has_it = len(dict(mapping.pairs)) == len(mapping.pairs) > 0
        case MappingKind.MULTI_TO_SINGLE if own and mapping.dimension:
            has_it = _same_keys(dimension(own, mapping.dimension), dimension(dep, mapping.dimension))
        case MappingKind.MULTI if isinstance(own, MultiKeys) and isinstance(dep, MultiKeys):
            has_it = len(mapping.dimensions) == len(own.dimensions) == len(dep.dimensions) and all(
                inner.kind is not MappingKind.ALL
                and equal_in_rivers(dimension(own, name), dimension(dep, upstream), inner)
                for upstream, name, inner in mapping.dimensions
            )
        case _:
            has_it = False
    return mapping if has_it else None


def dimension(partitions: Partitions, name: str) -> Partitions:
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
