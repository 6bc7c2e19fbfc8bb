"""rivers' storage, asked and answered in Dagster's asset keys."""

from typing import Any, cast

import rivers as rs

from rivers_dagster.host.names import Names

_TAKES_ASSET = frozenset(
    {
        "count_materialized_partitions",
        "get_asset_record",
        "get_events_for_asset",
        "get_latest_materialization",
        "get_materialized_partitions",
    }
)
_GIVES_RECORDS = frozenset(
    {
        "get_asset_record",
        "get_asset_records",
        "get_events_for_asset",
        "get_events_for_run",
        "get_latest_materialization",
        "get_queued_runs",
        "get_run",
        "get_runs",
    }
)


def keyed(storage: rs.Storage, names: Names) -> rs.Storage:
    return cast(rs.Storage, _KeyedStorage(storage, names)) if names.renames else storage


class _KeyedStorage:
    def __init__(self, storage: rs.Storage, names: Names) -> None:
        self._storage, self._names = storage, names

    def compute_staleness(self) -> dict[str, object]:
        return {self._names.key(name): state for name, state in self._storage.compute_staleness().items()}

    def __getattr__(self, method: str) -> object:
        original = getattr(self._storage, method)
        if method not in _TAKES_ASSET and method not in _GIVES_RECORDS:
            return original

        def call(*args: Any, **kwargs: object) -> object:
            if method in _TAKES_ASSET:
                args = (self._names.name(args[0]), *args[1:])
            found = original(*args, **kwargs)
            if found is None or method not in _GIVES_RECORDS:
                return found
            if isinstance(found, list):
                return [Keyed(each, self._names) for each in found]
            return Keyed(found, self._names)

        return call


class Keyed:
    """A rivers record, event or context that shows keys in the place of names."""

    __slots__ = ("_names", "_wrapped")

    def __init__(self, wrapped: object, names: Names) -> None:
        self._wrapped, self._names = wrapped, names

    def __getattr__(self, attribute: str) -> object:
        value = getattr(self._wrapped, attribute)
        match attribute:
            case "asset_key" | "asset_name":
                return value and self._names.key(value)
            case "node_names" | "output_selection":
                return self._names.keys(value)
            case "input_data_versions" | "last_input_data_versions":
                return [(self._names.key(name), version) for name, version in value]
            case "config" if isinstance(value, dict) and "assets" in value:
                assets = {self._names.key(name): given for name, given in value["assets"].items()}
                return {**value, "assets": assets}
        return value
