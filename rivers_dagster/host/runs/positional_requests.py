"""Reading the requests that release 0.1.0 stored.

It left the launch to rivers, and matched runs to requests by position: the runs that a trigger launched after
one stored entry and before the next belong to that entry, in order.
"""

import time
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import rivers as rs

from rivers_dagster.host.runs.run_requests import StoredRunRequest
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import runs_since, unfinished_runs

CARRIER_ACTION = "launch"
"""The action of the runs that started other runs for a request. No asset has it any more."""


def request_of(storage: rs.Storage, run: rs.RunRecord) -> StoredRunRequest | None:
    if run.launched_by.kind not in ("sensor", "schedule"):
        return None
    if stored := key_values.read(storage, f"order/{run.run_id}"):
        return _request(stored)
    trigger = _trigger(run)
    at, until = key_values.read(storage, f"requests/{trigger}", 0), None
    while at > run.start_time:
        at, until = key_values.read(storage, f"requests/{trigger}/{at}")["previous"], at
    return _match(storage, trigger, at, until).get(run.run_id)


def last_run_keys(storage: rs.Storage, sensor: str) -> list[str]:
    """Those of the sensor's last tick whose runs exist. Only its next tick would have marked them as used."""
    trigger = f"sensor/{sensor}"
    requests = _match(storage, trigger, key_values.read(storage, f"requests/{trigger}", 0), None)
    return [request.run_key for request in requests.values() if request.run_key]


def unstarted_carriers(storage: rs.Storage) -> dict[str, StoredRunRequest]:
    """By run id. The queue may take one up, and fail it, just before the daemon's first tick."""
    found, now = {}, time.time_ns()
    for run in (*unfinished_runs(storage), *storage.get_runs(100, "Failure")):
        if run.action != CARRIER_ACTION or (run.end_time or now) < now - 60 * 10**9:
            continue
        if all(event.event_type != "StepStart" for event in storage.get_events_for_run(run.run_id)):
            request = request_of(storage, run) or StoredRunRequest(run.job_name, tags=dict(run.tags))
            launched = run.partition_key.to_json() if run.partition_key else None
            found[run.run_id] = replace(request, partition_key=request.partition_key or launched)
    return found


def _match(storage: rs.Storage, trigger: str, at: int, until: int | None) -> dict[str, StoredRunRequest]:
    """By the id of each run that the entry launched."""
    waiting: dict[tuple[str | None, ...], deque[StoredRunRequest]] = defaultdict(deque)
    for stored in key_values.read(storage, f"requests/{trigger}/{at}")["orders"] if at else ():
        waiting[tuple(stored["launches"])].append(_request(stored))
    found = {}
    for run in runs_since(storage, at) if waiting else ():
        queue = waiting[run.job_name, str(run.partition_key) if run.partition_key else None]
        if queue and _trigger(run) == trigger and (until is None or run.start_time < until):
            found[run.run_id] = queue.popleft()
    return found


def _request(stored: Mapping[str, Any]) -> StoredRunRequest:
    return StoredRunRequest(**{name: value for name, value in stored.items() if name != "launches"})


def _trigger(run: rs.RunRecord) -> str:
    return f"{run.launched_by.kind}/{run.launched_by.name}"
