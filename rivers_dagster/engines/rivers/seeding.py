"""Writing state that rivers' storage has no call for."""

import json
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import rivers as rs
from rivers._core import AutomationDaemon

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.storage.key_values import code_location

_PATIENCE = 120


def dev_storage_path() -> Path | None:
    """The folder that `rivers dev` would use here. None if it could not read the project's settings."""
    from rivers.cli.config import RiversConfig

    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        return Path(RiversConfig().storage.path).resolve()
    return None


def key_of_all(keys: Sequence[rs.PartitionKey]) -> rs.PartitionKey:
    """One key for exactly these partitions. A multi-dimensional key with lists would be their product."""
    if singles := [text for key in keys if isinstance(key, rs.PartitionKey.Single) for text in key.key]:
        return rs.PartitionKey.single(singles)
    members = ",".join(key.to_json() for key in keys)
    return keys[0] if len(keys) == 1 else rs.PartitionKey.from_json(f'{{"set":[{members}]}}')


def close_run(repo: rs.CodeRepository, run_id: str) -> None:
    """End a run whose process died. rivers would take its assets to be in progress for good."""
    repo.materialize([], run_id_override=run_id)


def forget_evaluations(storage: rs.Storage) -> None:
    """Make the daemon's next evaluation a first one, so that it takes no earlier event for an update."""
    key = f"condition_eval_state:{code_location()}"
    if saved := storage.kv_get(key):
        storage.kv_set(key, json.dumps({**json.loads(saved), "assets": {}, "is_initial": True}).encode())


def tick_until(repo: rs.CodeRepository, storage: rs.Storage, is_done: Callable[[], bool]) -> None:
    """Run the daemon on `repo`: a tick is the only way to store a sensor's cursor."""
    daemon = AutomationDaemon(repo, storage, max_ticks_retained=None)
    daemon.start()
    try:
        deadline = time.monotonic() + _PATIENCE
        while not is_done():
            if time.monotonic() > deadline:
                raise RiversDagsterError(f"rivers stored no tick in {_PATIENCE} seconds. Run this again.")
            time.sleep(0.05)
    finally:
        daemon.stop()
