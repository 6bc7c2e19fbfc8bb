"""The latest result of each asset check, which conditions such as `check_passed()` read."""

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import rivers as rs

from rivers_dagster.host.steps.records import CheckRecord, save_latest_check, stored_check
from rivers_dagster.host.storage.run_records import CARRIED_TAG
from rivers_dagster.in_rivers.carry.assets import AssetState


def plan_checks(
    results: Iterable[CheckRecord],
    states: Mapping[str, AssetState],
    rewritten: Collection[str],
    storage: rs.Storage | None,
) -> list[CheckRecord]:
    """Those that are of their asset's latest materialization, and that rivers lacks."""

    def is_current(result: CheckRecord) -> bool:
        latest = states[result.asset].latest if result.asset in states else None
        return latest is None or latest.run_id == result.run_id or latest.time <= result.timestamp

    def is_lacking(result: CheckRecord) -> bool:
        if storage is None:
            return True
        made = storage.get_latest_materialization(result.asset)
        run = made and storage.get_run(made.run_id)
        if made and run and CARRIED_TAG not in dict(run.tags) and made.timestamp / 1e9 > result.timestamp:
            return False  # rivers has built the asset since
        stored = stored_check(storage, result.asset, result.name)
        if stored is None or stored.run_id != result.run_id:
            return stored is None or stored.timestamp < result.timestamp
        return result.asset in rewritten or bool(made and made.timestamp / 1e9 > stored.timestamp)

    return [result for result in results if is_current(result) and is_lacking(result)]


def write_checks(storage: rs.Storage, results: Iterable[CheckRecord]) -> None:
    """Call it once the events are written. A result that is older than its asset's event does not count."""
    for result in results:
        save_latest_check(storage, replace(result, timestamp=time.time()))
