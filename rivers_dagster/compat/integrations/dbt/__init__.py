"""`rivers.integrations.dbt`, with the asset keys, checks and arguments of a project that used dagster-dbt."""

from rivers.integrations.dbt import DbtError

from rivers_dagster.compat.integrations.dbt.assets import (
    DbtManifestAssetSelection,
    build_dbt_asset_selection,
    build_dbt_asset_specs,
    build_freshness_checks_from_dbt_assets,
    build_schedule_from_dbt_selection,
    dbt_assets,
    get_asset_key_for_source,
    get_asset_keys_by_output_name_for_source,
)
from rivers_dagster.compat.integrations.dbt.invocation import (
    DbtCliEventMessage,
    DbtCliInvocation,
    DbtEventIterator,
)
from rivers_dagster.compat.integrations.dbt.manifest import DBT_DEFAULT_SELECT
from rivers_dagster.compat.integrations.dbt.project import DbtCliResource, DbtProject
from rivers_dagster.compat.integrations.dbt.translator import (
    DagsterDbtTranslator,
    DagsterDbtTranslatorSettings,
    default_group_from_dbt_resource_props,
    default_metadata_from_dbt_resource_props,
    group_from_dbt_resource_props_fallback_to_directory,
)

DagsterDbtCliRuntimeError = DbtError

__all__ = [
    "DBT_DEFAULT_SELECT",
    "DagsterDbtCliRuntimeError",
    "DagsterDbtTranslator",
    "DagsterDbtTranslatorSettings",
    "DbtCliEventMessage",
    "DbtCliInvocation",
    "DbtCliResource",
    "DbtEventIterator",
    "DbtManifestAssetSelection",
    "DbtProject",
    "build_dbt_asset_selection",
    "build_dbt_asset_specs",
    "build_freshness_checks_from_dbt_assets",
    "build_schedule_from_dbt_selection",
    "dbt_assets",
    "default_group_from_dbt_resource_props",
    "default_metadata_from_dbt_resource_props",
    "get_asset_key_for_source",
    "get_asset_keys_by_output_name_for_source",
    "group_from_dbt_resource_props_fallback_to_directory",
]
