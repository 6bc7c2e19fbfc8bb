"""The `DagsterLoader` for compat's loaders: it loads the definitions of a module that are still Dagster's."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import dagster as dg

from rivers_dagster.host.asset_keys import AssetKey, keys

_STAND_IN = {"rivers_dagster": "stand-in"}


def load_assets(
    members: Sequence[object], ported: Sequence[str], options: Mapping[str, Any]
) -> tuple[list[object], list[AssetKey]]:
    """What Dagster loads from `members`, and the keys that a prefix applies to."""
    definitions = [one for one in members if isinstance(one, dg.AssetsDefinition)]
    holder = ModuleType("left_over")
    vars(holder).update({f"member_{number}": one for number, one in enumerate(members)})
    # Dagster prefixes a dep only if it loads that asset too, so it gets a stand-in for each ported one.
    for number, key in enumerate(ported):
        vars(holder)[f"ported_{number}"] = dg.asset(key=AssetKey(key).path, tags=_STAND_IN)(lambda: None)
    chosen = options if definitions else {**options, "automation_condition": None}
    loaded = dg.load_assets_from_modules([holder], **chosen)
    own: list[object] = [one for one in loaded if _STAND_IN not in getattr(one, "tags_by_key", {}).values()]
    return own, [key for one in definitions for key in keys(one)]


def load_checks(modules: Sequence[ModuleType]) -> Sequence[object]:
    return dg.load_asset_checks_from_modules(modules)


def hide_loose_definitions(module: ModuleType) -> None:
    """Dagster's folder loader takes every loose asset of a module in which it sees no `Definitions`."""
    vars(module)["_left_for_dagster"] = dg.Definitions()
