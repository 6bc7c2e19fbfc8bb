"""What Dagster's definitions and contexts know, and have no public word for."""

from typing import Any

import dagster as dg
from dagster._core.definitions.asset_selection import KeysAssetSelection
from dagster._core.definitions.assets.definition.asset_spec import SYSTEM_METADATA_KEY_IO_MANAGER_KEY


def io_manager_of(asset: Any, key: dg.AssetKey) -> tuple[str, Any]:
    """The key of an asset's IO manager, and that manager if the asset brings its own."""
    if isinstance(asset, dg.AssetSpec):
        return asset.metadata.get(SYSTEM_METADATA_KEY_IO_MANAGER_KEY, "io_manager"), None
    is_source = isinstance(asset, dg.SourceAsset)
    name = asset.get_io_manager_key() if is_source else asset.get_io_manager_key_for_asset_key(key)
    return name, asset.resource_defs.get(name)


def given_object(resource: Any) -> Any:
    """The object that was given where Dagster takes a resource, and that it has wrapped."""
    cells: Any = getattr(getattr(resource, "resource_fn", None), "__closure__", None) or ()
    return cells[0].cell_contents if len(cells) == 1 else resource


def keys_listed(job: Any) -> list[dg.AssetKey]:
    """The assets of a job that lists them one by one, and nothing for any other job."""
    selection = getattr(job, "selection", None)
    return list(selection.selected_keys) if isinstance(selection, KeysAssetSelection) else []


def is_fan_in(context: dg.OutputContext | dg.InputContext) -> bool:
    """rivers names no partition to the handler that loads all of them for an unpartitioned asset."""
    if isinstance(context, dg.OutputContext) or context.has_partition_key:
        return False
    return len(context.asset_partition_keys) == context.asset_partitions_def.get_num_partitions()
