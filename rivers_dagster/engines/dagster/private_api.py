"""What Dagster's definitions, contexts and instances know, and have no public word for."""

import multiprocessing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_selection import KeysAssetSelection
from dagster._core.definitions.assets.definition.asset_spec import SYSTEM_METADATA_KEY_IO_MANAGER_KEY
from dagster._core.definitions.definitions_load_context import DefinitionsLoadContext, DefinitionsLoadType
from dagster._core.execution.build_resources import get_mapped_resource_config
from dagster.components.utils.translation import TranslationFn as TranslationFn
from dagster.components.utils.translation import TranslationFnResolver as TranslationFnResolver


def is_worker() -> bool:
    """Whether Dagster started this process for a run or a step, of definitions that it has loaded before."""
    is_reloading = DefinitionsLoadContext.get().load_type is DefinitionsLoadType.RECONSTRUCTION
    return is_reloading and multiprocessing.parent_process() is not None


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


def output_names(step: dg.AssetsDefinition) -> dict[dg.AssetKey, str]:
    return {key: name for name, key in step.node_keys_by_output_name.items()}


def set_data_version(context: dg.AssetExecutionContext, key: dg.AssetKey, version: str) -> None:
    context.set_data_version(key, dg.DataVersion(version))


def needs_user_code(condition: dg.AutomationCondition[Any]) -> bool:
    return not condition.is_serializable


def config_fields(holder: dg.Field | dg.ExecutorDefinition) -> Mapping[str, dg.Field]:
    field: Any = holder if isinstance(holder, dg.Field) else holder.config_schema.as_field()
    fields: Mapping[str, dg.Field] = field.config_type.fields
    return fields


def key_ranges(
    definition: dg.PartitionsDefinition[Any], keys: Sequence[str]
) -> Sequence[dg.PartitionKeyRange]:
    return definition.subset_with_partition_keys(keys).get_partition_key_ranges(definition)


def storage_folder(instance: dg.DagsterInstance) -> Path:
    return Path(instance.storage_directory())


def stored_text(instance: dg.DagsterInstance, key: str) -> str | None:
    return instance.daemon_cursor_storage.get_cursor_values({key}).get(key)


def store_text(instance: dg.DagsterInstance, key: str, text: str) -> None:
    instance.daemon_cursor_storage.set_cursor_values({key: text})


def step_errors(instance: dg.DagsterInstance, run_id: str) -> Iterator[tuple[str | None, str]]:
    """Each failed step, with the message of what the user's code raised."""
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        data: Any = entry.get_dagster_event().event_specific_data
        yield entry.step_key, (data.error.cause or data.error).message.strip() if data.error else ""


def wipe_partition(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str) -> bool:
    """False if the storage cannot."""
    try:
        instance.wipe_asset_partitions(key, [partition])
    except NotImplementedError:
        return False
    return True


def resource_config(key: str, resource: dg.ResourceDefinition, configs: Mapping[str, Any]) -> Any:
    """With its defaults and what it was configured with. `configs` is the `resources` of a run config."""
    own = {key: configs[key]} if key in configs else {}
    return get_mapped_resource_config({key: resource}, own)[key].config
