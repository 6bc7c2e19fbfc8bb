"""Helpers for the asset keys of ported code. Pickles that 0.1.0 stored name `AssetKey` by this path."""

from collections.abc import Sequence
from typing import Any

import rivers as rs

from rivers_dagster.errors import did_you_mean
from rivers_dagster.host.asset_keys import AssetKey, key
from rivers_dagster.rivers_internals.assets import function_of

__all__ = ["AssetKey", "dbt_model_key", "dbt_parts", "key_text"]


def key_text(asset_key: object) -> object:
    """A key as Dagster printed it, for code that stores or compares that text. All else stays as it is."""
    return f"AssetKey({asset_key.path})" if isinstance(asset_key, AssetKey) else asset_key


def dbt_model_key(dbt_assets: Sequence[Any], model_name: str) -> AssetKey:
    """The key of one model, seed or snapshot, of a `@dbt_assets` that is ported or bridged."""
    (asset,) = dbt_assets
    manifest, translator, project = dbt_parts(asset)
    models = {
        node["name"]: unique_id
        for unique_id, node in reversed(manifest["nodes"].items())
        if node["resource_type"] in ("model", "seed", "snapshot")
    }
    if model_name not in models:
        raise KeyError(f"The dbt project has no model {model_name}.{did_you_mean(model_name, models)}")
    return key(translator.get_asset_spec(manifest, models[model_name], project).key)


def dbt_parts(asset: Any) -> tuple[Any, Any, Any]:
    """The manifest, translator and project of a `@dbt_assets`."""
    if isinstance(asset, rs.Asset):
        own = vars(function_of(asset))["integration"]
        return own.manifest.data, own.translator, own.project
    kept = next(iter(asset.metadata_by_key.values()))
    translator, project = kept["dagster_dbt/dagster_dbt_translator"], kept.get("dagster_dbt/project")
    return kept["dagster_dbt/manifest"].manifest, translator, project
