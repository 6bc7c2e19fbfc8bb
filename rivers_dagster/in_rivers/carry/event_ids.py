"""The ids that carried events had in Dagster. They keep these, so a sensor's cursor means what it did."""

import time
from collections.abc import Collection, Mapping
from typing import Any

import rivers as rs

from rivers_dagster.host.history.asset_events import carried_ids_key
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.key_values import code_location
from rivers_dagster.in_rivers.carry.assets import AssetState


class EventIds:
    """An entry is written before its events, and closed after them, so a killed carry can be taken up."""

    def __init__(
        self, states: Mapping[str, AssetState], storage: rs.Storage | None, written: Collection[str]
    ) -> None:
        self._pending: dict[str, dict[str, Any]] = {}
        for name, state in states.items():
            if state.latest is None:
                continue
            key = carried_ids_key(code_location(), name)
            stored = key_values.read(storage, key, {}) if storage else {}
            ids = stored.get("ids", {}) | (state.partitions or {"": state.latest.id})
            if name in written or stored.get("until") is None or ids != stored["ids"]:
                self._pending[key] = {"ids": ids, "time": state.latest.time}

    def begin(self, storage: rs.Storage) -> None:
        for key, entry in self._pending.items():
            key_values.write(storage, key, entry | {"until": None})

    def end(self, storage: rs.Storage) -> None:
        for key, entry in self._pending.items():
            key_values.write(storage, key, entry | {"until": time.time_ns()})
