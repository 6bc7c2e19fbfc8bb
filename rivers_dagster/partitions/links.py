"""Partition mappings, as functions on bits. They take no notice of which partitions exist yet."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from rivers_dagster.engine import Engine
from rivers_dagster.graph import MappingKind, PartitionMapping
from rivers_dagster.graph.mappings import EVERY_PARTITION, SAME_PARTITION
from rivers_dagster.graph.partitions import KeyMapping
from rivers_dagster.partitions.spaces import Space, Unsupported, from_positions, positions
from rivers_dagster.partitions.windows import Windows

Map = Callable[[int], int]
_remember = lru_cache(maxsize=64)


class Link(NamedTuple):
    up: Map
    """From an asset's partitions to those of its dep."""
    down: Map
    coarse: bool = False
    """Any of the dep's partitions concerns all of the asset's."""
    one_to_one: bool = False
    reads_nonexistent: Callable[[int], bool] = lambda bits: False
    """Whether these partitions of the asset require some that the dep does not have now."""

    def reversed(self) -> "Link":
        return self if self is SAME else self._replace(up=self.down, down=self.up)


SAME = Link(int, int, one_to_one=True)


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def link(mapping: PartitionMapping | None, own: Space, dep: Space, engine: Engine) -> Link:
    """Without a mapping, the one that the engine would infer."""
    mapping = mapping or (SAME_PARTITION if own.partitioned and dep.partitioned else EVERY_PARTITION)
    kind = mapping.kind
    if own is dep and (not own.partitioned or (kind in _BY_NAME and not _has_offsets(mapping))):
        return SAME
    if kind is MappingKind.OPAQUE:
        raise Unsupported("has a partition mapping of its own, which only Dagster can call")
    if kind in _FIXED or not (own.partitioned and dep.partitioned):
        return _fixed(mapping, own, dep, engine)
    if kind in (MappingKind.MULTI, MappingKind.MULTI_TO_SINGLE) or None not in own.dimensions:
        return _by_dimension(mapping, own, dep, engine)
    if kind is not MappingKind.STATIC and isinstance(own, Windows) and isinstance(dep, Windows):
        return _by_time(mapping, own, dep)
    return _by_key(mapping, own, dep, engine)


_BY_NAME = (MappingKind.IDENTITY, MappingKind.SUBSET, MappingKind.TIME_WINDOW)
_FIXED = (MappingKind.ALL, MappingKind.LAST, MappingKind.SPECIFIC, MappingKind.FOR_KEYS)


def link_by_user_code(mapping: KeyMapping, own: Space, dep: Space) -> Link:
    """Nothing is remembered, as the project's code may answer otherwise as time passes."""
    return Link(
        lambda bits: bits and dep.bits(mapping.upstream(own.keys(bits))),
        lambda bits: bits and (own.bits(mapping.downstream(dep.keys(bits))) if own.partitioned else 1),
        reads_nonexistent=lambda bits: mapping.reads_nonexistent(own.keys(bits)),
    )


def _has_offsets(mapping: PartitionMapping) -> bool:
    return bool(mapping.start_offset or mapping.end_offset)


def _fixed(mapping: PartitionMapping, own: Space, dep: Space, engine: Engine) -> Link:
    """Each partition of the asset depends on the same ones of the dep."""
    named = dep.bits(mapping.keys) if mapping.kind is MappingKind.SPECIFIC else dep.every

    def up(bits: int) -> int:
        return bits and (dep.listed & -dep.listed if mapping.kind is MappingKind.LAST else named)

    def down(bits: int) -> int:
        heeds_mapping = engine is Engine.DAGSTER and own.partitioned
        return own.every if (bits & up(1) if heeds_mapping else bits) else 0

    return Link(up, down, coarse=True)


def _by_time(mapping: PartitionMapping, own: Windows, dep: Windows) -> Link:
    """The offsets count windows of the asset, whichever way the mapping is followed."""

    def moved(span: tuple[float, float], start_by: int, end_by: int) -> tuple[float, float]:
        return own.moved(span[0], start_by, rounding=bisect_right), own.moved(
            span[1], end_by, rounding=bisect_left
        )

    def up(bits: int) -> int:
        offsets = mapping.start_offset, mapping.end_offset
        return union(dep.overlapping(*moved(span, *offsets)) for span in own.spans(bits))

    def down(bits: int) -> int:
        offsets = -mapping.end_offset, -mapping.start_offset
        return union(own.overlapping(*moved(span, *offsets)) for span in dep.spans(bits))

    def reads_nonexistent(bits: int) -> bool:
        """As in Dagster, an offset stops at the dep's first or last window."""
        if mapping.allow_absent or not dep.listed:
            return bool(bits) and not mapping.allow_absent
        existing, offsets = dep.spans(dep.listed), (mapping.start_offset, mapping.end_offset)
        first, last = existing[-1][0], existing[0][1]
        for span in own.spans(bits):
            start, end = (
                max(at, first) if offset < 0 else min(at, last) if offset > 0 else at
                for at, offset in zip(moved(span, *offsets), offsets, strict=True)
            )
            if start < end and (start < first or end > last):
                return True
        return False

    one_to_one = mapping.start_offset == mapping.end_offset and own.grain == dep.grain
    return Link(_remember(up), _remember(down), False, one_to_one, reads_nonexistent)


def _by_key(mapping: PartitionMapping, own: Space, dep: Space, engine: Engine) -> Link:
    pairs = list(mapping.pairs)
    if mapping.kind is not MappingKind.STATIC or engine is Engine.RIVERS:  # rivers falls back to the same key
        named = {key for key, _ in pairs}
        pairs += [(key, key) for key in own.keys(own.every) if key not in named]
    mine, theirs = own.positions, dep.positions
    places = [(mine[key], theirs[other]) for key, other in pairs if key in mine and other in theirs]
    one_to_one = len({other for _, other in pairs}) == len({key for key, _ in pairs}) == len(pairs)
    up, down = _table(places), _table([pair[::-1] for pair in places])
    if mapping.kind is MappingKind.STATIC:
        return Link(up, down, one_to_one=one_to_one)
    return Link(up, down, False, one_to_one, lambda bits: bool(bits & ~down(dep.listed)))


def _table(pairs: Iterable[tuple[int, ...]]) -> Map:
    targets: dict[int, list[int]] = defaultdict(list)
    for source, target in pairs:
        targets[source].append(target)
    return _remember(lambda bits: from_positions([t for at in positions(bits) for t in targets.get(at, ())]))


def _by_dimension(mapping: PartitionMapping, own: Space, dep: Space, engine: Engine) -> Link:
    links = {
        (mine, theirs): link(each, own.dimensions[mine], dep.dimensions[theirs], engine)
        for theirs, mine, each in _dimension_pairs(mapping, own, dep)
    }
    up = _boxwise(own, dep, {theirs: (mine, each.up) for (mine, theirs), each in links.items()})
    down = _boxwise(dep, own, {mine: (theirs, each.down) for (mine, theirs), each in links.items()})
    covers_both = len(links) == len(own.dimensions) == len(dep.dimensions)
    one_to_one = covers_both and all(each.one_to_one for each in links.values())

    def reads_nonexistent(bits: int) -> bool:
        boxes = own.boxes(bits)
        return any(each.reads_nonexistent(box[mine]) for box in boxes for (mine, _), each in links.items())

    return Link(up, down, False, one_to_one, reads_nonexistent)


def _dimension_pairs(
    mapping: PartitionMapping, own: Space, dep: Space
) -> Iterable[tuple[str | None, str | None, PartitionMapping]]:
    if mapping.kind is MappingKind.MULTI:
        return mapping.dimensions
    if mapping.kind is MappingKind.MULTI_TO_SINGLE and mapping.dimension:
        inner = mapping.dimensions[0][2] if mapping.dimensions else SAME_PARTITION
        return [
            (None, mapping.dimension, inner) if None in dep.dimensions else (mapping.dimension, None, inner)
        ]
    return [(name, name, SAME_PARTITION) for name in own.dimensions if name in dep.dimensions]


def _boxwise(source: Space, target: Space, maps: Mapping[str | None, tuple[str | None, Map]]) -> Map:
    """`maps` gives, for a dimension of `target`, the one of `source` that decides it, and how."""
    everything = {name: each.every for name, each in target.dimensions.items()}

    def convert(bits: int) -> int:
        boxes = ({name: how(box[by]) for name, (by, how) in maps.items()} for box in source.boxes(bits))
        return union(target.fill(everything | box) for box in boxes) if bits else 0

    return _remember(convert)
