"""The attributes of rivers' contexts that Dagster's lack, computed from a Dagster context."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster.private_api import is_fan_in, set_data_version

Context = dg.AssetExecutionContext | dg.OutputContext | dg.InputContext
Window = tuple[datetime, datetime]


@dataclass(frozen=True)
class Key:
    """Has the interface of `rivers.PartitionKey`."""

    text: str

    @property
    def key(self) -> list[str]:
        return [self.text]

    @property
    def keys(self) -> dict[str, list[str]]:
        dimensions = self.text.keys_by_dimension if isinstance(self.text, dg.MultiPartitionKey) else {}
        return {name: [value] for name, value in dimensions.items()}

    def __str__(self) -> str:
        return "|".join(f"{name}={value}" for name, (value,) in sorted(self.keys.items())) or self.text


@dataclass(frozen=True)
class Partition:
    """Has the interface of `rivers.PartitionContext`."""

    keys: list[Key]
    definition: dg.PartitionsDefinition[Any]

    @property
    def key(self) -> Key:
        return self.keys[0]

    def time_window(self) -> Window | None:
        if not isinstance(self.definition, dg.TimeWindowPartitionsDefinition) or len(self.keys) > 1:
            return None
        start, end = self.definition.time_window_for_partition_key(self.key.text)
        return start.replace(tzinfo=None), end.replace(tzinfo=None)


def partition(context: Context) -> Partition | None:
    definition: dg.PartitionsDefinition[Any] | None
    if isinstance(context, dg.AssetExecutionContext):
        definition = context.assets_def.partitions_def
        keys = context.partition_keys if definition else ()
    elif context.has_asset_partitions and not is_fan_in(context):
        definition, keys = context.asset_partitions_def, context.asset_partition_keys
    else:
        return None
    if isinstance(definition, dg.MultiPartitionsDefinition):
        keys = [definition.get_partition_key_from_str(key) for key in keys]
    return Partition(list(map(Key, keys)), definition) if definition and keys else None


def time_window(context: Context) -> Window | None:
    """As in rivers, the window has naive times, and is None if there is none."""
    found = partition(context)
    return found.time_window() if found else None


def asset_name(context: Context | dg.HookContext) -> str:
    if isinstance(context, dg.HookContext):
        return context.op.name
    is_multi = isinstance(context, dg.AssetExecutionContext) and len(context.assets_def.keys) > 1
    return context.op_def.name if is_multi else context.asset_key.to_user_string()


def downstream_asset(context: dg.InputContext) -> str:
    """The name of the asset that is loading. Bridged code and `load_asset_value` have no op."""
    for holder in (lambda: context, dg.OpExecutionContext.get):
        with suppress(dg.DagsterInvariantViolationError):
            return holder().op_def.name
    return context.asset_key.to_user_string()


def asset_metadata(context: Context) -> dict[str, Any]:
    """The asset's definition metadata. For an input, the input's own entries override it."""
    if isinstance(context, dg.AssetExecutionContext):
        return dict(context.assets_def.get_asset_spec().metadata)
    upstream = context.upstream_output if isinstance(context, dg.InputContext) else None
    return {**((upstream and upstream.definition_metadata) or {}), **(context.definition_metadata or {})}


def add_output_metadata(context: dg.AssetExecutionContext, metadata: Mapping[str, Any]) -> None:
    """Give the metadata to each output of a multi-asset."""
    for key in context.selected_asset_keys:
        context.add_asset_metadata(metadata, asset_key=key)


def register_data_version(context: dg.AssetExecutionContext, version: str) -> None:
    for key in context.selected_asset_keys:
        set_data_version(context, key, version)
