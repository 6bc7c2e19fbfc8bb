"""Dagster's in-memory IO manager, which would forget each value as its step ends."""

from functools import lru_cache

import dagster as dg
from dagster._record import replace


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
    return any(each is _run_memory for each in (defs.resources or {}).values())


def with_shared_memory(defs: dg.Definitions) -> dg.Definitions:
    shared = {
        key: _run_memory
        for key, each in (defs.resources or {}).items()
        if each is dg.mem_io_manager or type(each) is dg.InMemoryIOManager
    }
    return replace(defs, resources={**(defs.resources or {}), **shared}) if shared else defs
