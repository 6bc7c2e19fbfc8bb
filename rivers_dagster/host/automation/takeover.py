"""Going on from a store in which rivers' own daemon evaluated the conditions, as under release 0.1.0.

rivers' latches do not fit Dagster's conditions. So the store's runs are played through the evaluator, with
its requests dropped. A latch then holds only what no later run has dealt with.
"""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon, Run
from rivers_dagster.host.automation.history import RunFollower
from rivers_dagster.host.instance import Host

MAX_RUNS = 20_000
"""Only this many of the latest runs are played."""


class RiversEvaluation(NamedTuple):
    first_run: float
    last_tick: float


def has_rivers_state(storage: rs.Storage, location: str) -> bool:
    return bool(_asset_states(storage, location))


def _asset_states(storage: rs.Storage, location: str) -> dict[str, Any]:
    return dict(json.loads(storage.kv_get(f"condition_eval_state:{location}") or "{}").get("assets", {}))


def rivers_evaluation(host: Host, keys: Collection[str]) -> RiversEvaluation | None:
    """None unless rivers' daemon has evaluated a condition of one of these assets."""
    stored = _asset_states(host.storage, host.location)
    states = [each for name, each in stored.items() if host.names.key(name) in keys]
    if not states:
        return None
    last_tick = max(each.get("last_tick_timestamp") or 0 for each in states) / 1e9
    runs = host.storage.get_runs(MAX_RUNS)
    # rivers stores its state at most once a minute, but a run that it requested shows a later tick.
    requested = (run.start_time / 1e9 for run in runs if run.launched_by.kind == "condition")
    last_tick = max(last_tick, next(requested, 0))
    return RiversEvaluation(min(runs[-1].start_time / 1e9 - 1, last_tick) if runs else last_tick, last_tick)


def replay_history(daemon: DagsterDaemon, follower: RunFollower, evaluation: RiversEvaluation) -> float:
    """Play the runs up to rivers' last tick, and return its time."""

    def note_request(flight: Run, record: rs.RunRecord) -> None:
        if record.launched_by.kind in ("condition", "backfill"):
            for asset, bits in flight.parts.items():
                asset.previously_requested |= bits if asset.condition else 0

    def tick(at: float) -> None:
        for record in daemon.tick(at):
            record.previously_requested = 0

    follower.horizon, follower.on_plan = evaluation.first_run, note_request
    tick(evaluation.first_run)
    for happening in follower.read(evaluation.last_tick):
        at = min(happening.at, evaluation.last_tick)
        if daemon.catalog.due <= at or daemon.cron_due <= at:
            tick(at)
        happening.apply()
        tick(at)
    tick(evaluation.last_tick)
    follower.on_plan = lambda flight, record: None
    return evaluation.last_tick
