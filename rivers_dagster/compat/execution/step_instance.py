"""`context.instance` of a ported step, whose history has what the step's own run has just produced."""

from functools import partial
from typing import Any

from rivers_dagster.host.instance import Host

_ASSET_QUERIES = frozenset(
    {
        *("fetch_materializations", "fetch_observations", "get_event_records", "get_asset_records"),
        *("get_latest_materialization_event", "get_latest_materialization_events", "has_asset_key"),
        *("get_materialized_partitions", "get_records_for_run", "all_logs", "get_asset_keys"),
        *("all_asset_keys", "get_latest_materialization_code_versions"),
    }
)


class StepInstance:
    def __init__(self, host: Host, run_id: str) -> None:
        self._host, self._run_id = host, run_id

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _ASSET_QUERIES:
            return partial(self._host.ask, _query, self._run_id, name)
        return getattr(self._host, name)


def _query(host: Host, run_id: str, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(host.for_run(run_id), name)(*arguments, **keywords)
