"""Dagster's in-memory IO manager, which would forget each value as its step ends."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import dagster as dg
from dagster._record import replace
from dagster._utils.warnings import disable_dagster_warnings


@lru_cache(maxsize=16)
def _values(run_id: str) -> dict[tuple[object, ...], object]:
    return {}


class _RunMemory(dg.IOManager):
    """Keeps values for as long as their run is among the latest."""

    def __init__(self, run_id: str) -> None:
        self.values = _values(run_id)

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        self.values[(context.asset_key,) if context.has_asset_key else tuple(context.get_identifier())] = obj

    def load_input(self, context: dg.InputContext) -> object:
        output = context.upstream_output
        if context.has_asset_key or output is None:
            return self.values[(context.asset_key,)]
        return self.values[tuple(output.get_identifier())]


@dg.io_manager
def _run_memory(context: dg.InitResourceContext) -> _RunMemory:
    return _RunMemory(context.run.run_id if context.run else "")


def keeps_values_in_memory(defs: dg.Definitions) -> bool:
    holders = [defs.resources or {}, *(getattr(each, "resource_defs", {}) for each in defs.assets or ())]
    return any(each is _run_memory for resources in holders for each in resources.values())


def with_shared_memory(defs: dg.Definitions) -> dg.Definitions:
    """An asset may also bring the manager itself, through `io_manager_def` or `with_resources`."""
    given = list(defs.assets or ())
    assets, shared = list(map(_sharing, given)), _shared(defs.resources or {})
    if not shared and all(new is old for new, old in zip(assets, given, strict=True)):
        return defs
    return replace(defs, assets=assets, resources={**(defs.resources or {}), **shared})


def _shared(resources: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _run_memory
        for key, each in resources.items()
        if each is dg.mem_io_manager or type(each) is dg.InMemoryIOManager
    }


def _sharing(asset: Any) -> Any:
    if not isinstance(asset, dg.AssetsDefinition) or not (shared := _shared(asset.resource_defs)):
        return asset
    attributes = asset.get_attributes_dict() | {"resource_defs": {**asset.resource_defs, **shared}}
    with disable_dagster_warnings():
        return type(asset)(**attributes)
