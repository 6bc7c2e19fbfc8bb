"""A neutral graph as Dagster definitions."""

import warnings
from collections import defaultdict

import dagster as dg

from rivers_dagster.conditions import Condition
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.graph import (
    AssetKind,
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    StaticKeys,
    TimeWindows,
)


def definitions(graph):
    with warnings.catch_warnings(action="ignore"):  # Dagster warns of each beta feature
        firsts = [each for each in graph.assets.values() if each.key == min(each.siblings or {each.key})]
        checks = [
            dg.multi_asset_check(name=f"{asset.key}_{check.name}", specs=[_check_spec(asset, check)])(
                lambda: ()
            )
            for asset in graph.assets.values()
            for check in asset.checks
            if not check.in_asset_step
        ]
        return dg.Definitions(assets=[_definition(asset, graph) for asset in firsts], asset_checks=checks)


def _definition(asset, graph):
    if asset.kind is AssetKind.EXTERNAL:
        return _spec(asset)
    specs = [_spec(graph.assets[key]) for key in sorted(asset.siblings or {asset.key})]
    name = f"step_{list(graph.assets).index(asset.key)}"
    observed = asset.kind is AssetKind.OBSERVABLE

    def body(context):
        result = dg.ObserveResult if observed else dg.MaterializeResult
        for spec in specs:
            if spec.key in context.selected_asset_keys:
                yield result(asset_key=spec.key, data_version=dg.DataVersion(context.run.run_id))

    if observed:
        return dg.multi_observable_source_asset(name=name, specs=specs, can_subset=asset.can_subset)(body)
    outputs = [graph.assets[key] for key in asset.siblings] or [asset]
    checks = [_check_spec(each, check) for each in outputs for check in each.checks if check.in_asset_step]
    policy = asset.backfill_policy and dg.BackfillPolicy(asset.backfill_policy.max_partitions_per_run)
    return dg.multi_asset(
        name=name, specs=specs, can_subset=asset.can_subset, check_specs=checks, backfill_policy=policy
    )(body)


def _check_spec(asset, check):
    return dg.AssetCheckSpec(
        check.name,
        asset=dg.AssetKey.from_user_string(asset.key),
        blocking=check.blocking,
        automation_condition=check.condition and conditions.write(check.condition),
    )


def _freshness(policy):
    if policy.cron:
        return dg.FreshnessPolicy.cron(policy.cron, policy.window, policy.timezone)
    return dg.FreshnessPolicy.time_window(policy.window, policy.warn_window)


def _spec(asset):
    condition = asset.condition
    return dg.AssetSpec(
        dg.AssetKey.from_user_string(asset.key),
        deps=[
            dg.AssetDep(dg.AssetKey.from_user_string(dep.key), partition_mapping=_mapping(dep.mapping))
            for dep in asset.deps
        ],
        partitions_def=_partitions(asset.partitions),
        automation_condition=conditions.write(condition) if isinstance(condition, Condition) else condition,
        code_version=asset.code_version,
        skippable=asset.can_subset,
        **({"is_virtual": True} if asset.virtual else {}),
        **({"freshness_policy": _freshness(asset.freshness)} if asset.freshness else {}),
    )


def _partitions(partitions):
    match partitions:
        case StaticKeys(keys):
            return dg.StaticPartitionsDefinition(keys)
        case DynamicKeys(name):
            return dg.DynamicPartitionsDefinition(name=name)
        case MultiKeys(dimensions):
            return dg.MultiPartitionsDefinition({name: _partitions(each) for name, each in dimensions})
        case TimeWindows(start, fmt, cron, _, end, timezone, end_offset, exclusions):
            more = {"exclusions": exclusions} if exclusions else {}
            return dg.TimeWindowPartitionsDefinition(
                start, fmt, end, timezone=timezone, end_offset=end_offset, cron_schedule=cron, **more
            )
    return partitions


def _mapping(mapping):
    if not isinstance(mapping, PartitionMapping):
        return mapping
    match mapping.kind:
        case MappingKind.IDENTITY:
            return dg.IdentityPartitionMapping()
        case MappingKind.ALL:
            return dg.AllPartitionMapping()
        case MappingKind.LAST:
            return dg.LastPartitionMapping()
        case MappingKind.TIME_WINDOW:
            return dg.TimeWindowPartitionMapping(
                mapping.start_offset, mapping.end_offset, mapping.allow_absent
            )
        case MappingKind.STATIC:
            below = defaultdict(list)
            for own, theirs in mapping.pairs:
                below[theirs].append(own)
            return dg.StaticPartitionMapping(dict(below))
        case MappingKind.SPECIFIC:
            return dg.SpecificPartitionsPartitionMapping(list(mapping.keys))
        case MappingKind.MULTI:
            each = dg.DimensionPartitionMapping
            return dg.MultiPartitionMapping(
                {dep: each(own, _mapping(m)) for dep, own, m in mapping.dimensions}
            )
        case MappingKind.MULTI_TO_SINGLE:
            return dg.MultiToSingleDimensionPartitionMapping(mapping.dimension)
    raise ValueError(f"Dagster has no such mapping: {mapping}")
