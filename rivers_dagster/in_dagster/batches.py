"""The partitions of a run, and how a backfill strategy groups them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.in_dagster.partitions import Scheme

PARTITION_TAG = "dagster/partition"
RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
BATCH_TAG = "rivers/one_batch"
"""On a run whose partitions were grouped already, by the strategy of a backfill request."""


def keys_of_run(
    tags: Mapping[str, str], scheme: Scheme, instance: dg.DagsterInstance
) -> list[rs.PartitionKey]:
    if PARTITION_TAG in tags:
        return [scheme.rivers_key(tags[PARTITION_TAG])]
    if RANGE_TAGS[0] not in tags:
        return []
    span = dg.PartitionKeyRange(*(tags[name] for name in RANGE_TAGS))
    with dg.partition_loading_context(dynamic_partitions_store=instance):
        return [scheme.rivers_key(key) for key in scheme.definition.get_partition_keys_in_range(span)]


def backfill_policy(strategy: rs.BackfillStrategy | None) -> dg.BackfillPolicy:
    """Dagster cannot group by dimension, so the step does, inside one run."""
    if strategy is None or isinstance(strategy, rs.BackfillStrategy.MultiRun):
        return dg.BackfillPolicy.multi_run(1)
    return dg.BackfillPolicy.single_run()


def batches(
    keys: Sequence[rs.PartitionKey], strategy: rs.BackfillStrategy | None
) -> list[list[rs.PartitionKey]]:
    """The keys that rivers would give each run of a backfill."""
    if isinstance(strategy, rs.BackfillStrategy.SingleRun):
        return [list(keys)]
    if not isinstance(strategy, rs.BackfillStrategy.PerDimension):
        return [[key] for key in keys]
    groups = defaultdict(list)
    for key in keys:
        parts: Any = key.keys if isinstance(key, rs.PartitionKey.Multi) else {}
        groups[tuple(str(parts.get(name)) for name in strategy.multi_run_dims)].append(key)
    return list(groups.values())


def bundle(keys: Sequence[rs.PartitionKey]) -> rs.PartitionKey | None:
    """Several keys as the one that a rivers run takes."""
    if len(keys) < 2:
        return next(iter(keys), None)
    if isinstance(keys[0], rs.PartitionKey.Single):
        return rs.PartitionKey.single(list(map(str, keys)))
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for key in keys:
        for name, (value,) in _dimensions(key):
            values[name][value] = None
    size = 1
    for each in values.values():
        size *= len(each)
    if size == len(keys):
        return rs.PartitionKey.multi({name: list(each) for name, each in values.items()})
    return rs.PartitionKey.from_json(json.dumps({"set": [json.loads(key.to_json()) for key in keys]}))


def _dimensions(key: rs.PartitionKey) -> Iterable[tuple[str, list[str]]]:
    return key.keys.items() if isinstance(key, rs.PartitionKey.Multi) else ()


def members(key: rs.PartitionKey) -> list[rs.PartitionKey]:
    """The reverse of `bundle`."""
    if isinstance(key, rs.PartitionKey.Set):
        return [member for each in key.keys for member in members(each)]
    if isinstance(key, rs.PartitionKey.Single):
        return [rs.PartitionKey.single(value) for value in key.key]
    found: list[dict[str, str]] = [{}]
    for name, values in _dimensions(key):
        found = [{**each, name: value} for each in found for value in values]
    return [rs.PartitionKey.multi(each) for each in found]
