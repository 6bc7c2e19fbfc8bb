"""rivers' partitions definitions and mappings in the neutral model."""

import json
import re
from datetime import timedelta
from typing import Any

import rivers as rs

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

_Definition = rs.PartitionsDefinition
_Mapping = rs.PartitionMapping
_STRING = r'"(?:[^"\\]|\\.)*"'


def read_partitions(definition: rs.PartitionsDefinition) -> Partitions:
    if isinstance(definition, _Definition.TimeWindow):
        seconds = definition.interval_seconds
        interval = None if seconds is None else timedelta(seconds=seconds)
        return TimeWindows(
            definition.start, definition.fmt, definition.cron_schedule, interval, definition.end, end_offset=1
        )
    if isinstance(definition, _Definition.Multi):
        return MultiKeys(tuple(sorted((name, read_partitions(part)) for name, part in definition.dimensions)))
    if isinstance(definition, _Definition.Dynamic):
        return DynamicKeys(definition.name)
    assert isinstance(definition, _Definition.Static)
    return StaticKeys(tuple(definition.keys))


def read_mapping(
    mapping: rs.PartitionMapping | None, own: rs.PartitionsDefinition | None
) -> PartitionMapping:
    """`own` is the definition of the asset that has the dep."""
    match mapping:
        case _Mapping.AllPartitions():
            return PartitionMapping(MappingKind.ALL)
        case _Mapping.Subset():
            return PartitionMapping(MappingKind.SUBSET)
        case _Mapping.TimeWindow():
            return PartitionMapping(MappingKind.TIME_WINDOW, mapping.offset, mapping.offset)
        case _Mapping.Static():
            return PartitionMapping(MappingKind.STATIC, pairs=tuple(sorted(mapping.mapping.items())))
        case _Mapping.SpecificPartitions():
            return PartitionMapping(MappingKind.SPECIFIC, keys=tuple(mapping.partition_keys))
        case _Mapping.ForKeys():
            keys = (key for selector in mapping.selectors for key in selected_keys(selector, own))
            return PartitionMapping(MappingKind.FOR_KEYS, keys=tuple(map(str, keys)))
        case _Mapping.MultiToSingle():
            name = mapping.dimension_name
            inner = read_mapping(getattr(mapping, "partition_mapping", None), None)
            moved = () if inner.kind is MappingKind.IDENTITY else ((name, name, inner),)
            return PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension=name, dimensions=moved)
        case _Mapping.Multi():
            dimensions = []
            for upstream, target in sorted(mapping.dimension_mappings.items()):
                name, each = target if isinstance(target, tuple) else (upstream, target)
                dimensions.append((upstream, name, read_mapping(each, None)))
            return PartitionMapping(MappingKind.MULTI, dimensions=tuple(dimensions))
    return PartitionMapping(MappingKind.IDENTITY)


def selected_keys(
    selector: rs.PartitionKey | rs.PartitionKeyRange, definition: rs.PartitionsDefinition | None
) -> list[rs.PartitionKey]:
    """The keys of a range, in the definition's order. rivers shows a range's bounds only in its repr."""
    if isinstance(selector, rs.PartitionKey):
        return [selector]
    text = repr(selector)
    if isinstance(definition, _Definition.Multi):
        picks = {
            json.loads(name): (opening, _strings(values))
            for name, opening, values in re.findall(rf"({_STRING}): ([(\[])((?:{_STRING}|, )*)", text)
        }
        keys: list[dict[str, str]] = [{}]
        for name, part in definition.dimensions:
            opening, values = picks.get(name) or ("[", _all(part))
            chosen = _between(part, *values) if opening == "(" else values
            keys = [{**key, name: value} for key in keys for value in chosen]
        return [rs.PartitionKey.multi(key) for key in keys]
    return (
        [rs.PartitionKey.single(key) for key in _between(definition, *_strings(text))] if definition else []
    )


def _strings(text: str) -> list[str]:
    return [json.loads(each) for each in re.findall(_STRING, text)]


def _all(definition: Any) -> list[str]:
    return [str(key) for key in definition.get_partition_keys()]


def _between(definition: rs.PartitionsDefinition, first: str, last: str) -> list[str]:
    keys = _all(definition)
    for bound in (first, last):
        if bound not in keys:
            raise RiversDagsterError(f"The range from {first!r} to {last!r}: {bound!r} is not a partition.")
    return keys[keys.index(first) : keys.index(last) + 1]
