"""A neutral graph as a rivers repository, with bodies that do what the trace says."""

import rivers as rs

from rivers_dagster.conditions import Condition
from rivers_dagster.graph import (
    AssetKind,
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    StaticKeys,
    TimeWindows,
)
from rivers_dagster.rivers_internals import conditions


def repository(graph, step):
    """`await step(run id, key)` returns the data version, or raises.

    An `EXTERNAL` asset becomes an ordinary one, since nothing could update it otherwise.
    """
    assets = []
    for asset in graph.assets.values():
        if asset.kind is AssetKind.OBSERVABLE:
            assets.append(_observable(asset, step))
        elif not asset.siblings:
            assets.append(_single(asset, step))
        elif asset.key == min(asset.siblings):
            assets.append(_multi([graph.assets[key] for key in sorted(asset.siblings)], step))
    return rs.CodeRepository(assets=assets, default_executor=rs.Executor.in_process())


def _single(asset, step):
    async def body(context: rs.AssetExecutionContext):
        return rs.Materialization(data_version=await step(context.run_id, asset.key))

    return rs.Asset(**_described(asset), automation_condition=_condition(asset))(body)


def _observable(asset, step):
    async def body(context: rs.AssetExecutionContext):
        return rs.Observation(data_version=await step(context.run_id, asset.key))

    return rs.Asset.external(
        body,
        name=asset.key,
        io_handler=rs.InMemoryIOHandler(),
        partitions_def=_partitions(asset.partitions),
        automation_condition=_condition(asset),
    )


def _multi(outputs, step):
    if len({repr(asset.condition) for asset in outputs}) > 1:
        raise ValueError("rivers has one condition for all the outputs of a multi-asset")

    async def body(context: rs.AssetExecutionContext):
        for key in context.output_selection:
            yield rs.Materialization(output_name=key, data_version=await step(context.run_id, key))

    # rivers reads a multi-asset's mappings from the deps of the whole, not from those of its outputs.
    mapped = {dep.key: _mapping(dep.mapping) for asset in outputs for dep in asset.deps if dep.mapping}
    return rs.Asset.from_multi(
        body,
        name="multi_" + outputs[0].key,
        output_defs=[rs.AssetDef(**_described(asset)) for asset in outputs],
        deps=[rs.AssetDef.dep(*pair) for pair in mapped.items() if pair[0] not in outputs[0].siblings],
        automation_condition=_condition(outputs[0]),
    )


def _described(asset):
    return {
        "name": asset.key,
        "code_version": asset.code_version,
        "partitions_def": _partitions(asset.partitions),
        "deps": [rs.AssetDef.dep(dep.key, partition_mapping=_mapping(dep.mapping)) for dep in asset.deps],
    }


def _condition(asset):
    return conditions.write(asset.condition) if isinstance(asset.condition, Condition) else asset.condition


def _partitions(partitions):
    """rivers has no end offset and no time zone, so those are passed over."""
    match partitions:
        case StaticKeys(keys):
            return rs.PartitionsDefinition.static_(list(keys))
        case DynamicKeys(name):
            return rs.PartitionsDefinition.dynamic(name)
        case MultiKeys(dimensions):
            return rs.PartitionsDefinition.multi({name: _partitions(each) for name, each in dimensions})
        case TimeWindows(start, fmt, cron, interval, end):
            seconds = interval and interval.total_seconds()
            return rs.PartitionsDefinition.time_window(start, cron, seconds, end, fmt)
    return partitions


def _mapping(mapping):
    if not isinstance(mapping, PartitionMapping):
        return mapping
    real = rs.PartitionMapping
    match mapping.kind:
        case MappingKind.IDENTITY:
            return real.identity()
        case MappingKind.ALL:
            return real.all_partitions()
        case MappingKind.TIME_WINDOW if mapping.start_offset == mapping.end_offset:
            return real.time_window(mapping.start_offset) if mapping.start_offset else real.identity()
        case MappingKind.STATIC if len(dict(mapping.pairs)) == len(mapping.pairs):
            return real.static_(dict(mapping.pairs))
        case MappingKind.SPECIFIC:
            return real.specific_partitions(list(mapping.keys))
        case MappingKind.MULTI:
            return real.multi({theirs: (own, _mapping(each)) for theirs, own, each in mapping.dimensions})
        case MappingKind.MULTI_TO_SINGLE:
            return real.multi_to_single(mapping.dimension)
        case MappingKind.FOR_KEYS:
            return real.for_keys([rs.PartitionKey.single(key) for key in mapping.keys])
        case MappingKind.SUBSET:
            return real.subset()
    raise ValueError(f"rivers has no such mapping: {mapping}")
