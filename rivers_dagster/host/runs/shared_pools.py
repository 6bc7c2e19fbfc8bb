"""Pools that count the steps of all code locations, as Dagster's do. Each of rivers' counts only its own."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.runs.owners import this_process
from rivers_dagster.rivers_internals.runs import claim_slots, free_slots, renew_slots

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host

_LEASE_SECONDS = 60
"""A slot is free so long after its holder died, unless the holder's daemon frees it sooner."""

_LAUNCHING = "rivers-dagster-launching"


@contextmanager
def shared_slots(host: "Host", run_id: str, step_names: Collection[str]) -> Iterator[None]:
    """Wait for a slot in each limited pool of the step that another location uses too."""
    if not (limits := host.ask(_shared_limits, step_names)):
        yield
        return
    holder, done = (run_id, f"{min(step_names)} (all code locations)"), threading.Event()

    def keep() -> None:
        while not done.wait(_LEASE_SECONDS / 4):
            host.ask(_renew, *holder)

    try:
        while not host.ask(_claim, limits, *holder):
            time.sleep(0.5)
        threading.Thread(target=keep, name="rivers-dagster-lease", daemon=True).start()
        yield
    finally:
        done.set()
        host.ask(_free, *holder)


@contextmanager
def turn_to_launch(host: "Host") -> Iterator[bool]:
    """Keeps two daemons from giving away the same last slot. False if the turn does not come in a second."""
    holder, deadline = (this_process(), host.location), time.monotonic() + 1
    try:
        while not (has_turn := _claim(host, {_LAUNCHING: 1}, *holder)) and time.monotonic() < deadline:
            time.sleep(0.02)
        yield has_turn
    finally:
        _free(host, *holder)


def _shared_limits(host: "Host", step_names: Collection[str]) -> dict[str, int]:
    if not (own := {pool for name in step_names for pool in host.pools.get(name, ())}):
        return {}
    shared = own & {pool for each in host.locations.listed(host) for pool in each.pools}
    pools = host.storage.get_pool_limits() if shared else ()
    return {
        each.pool_key: each.slot_limit for each in pools if each.pool_key in shared and each.slot_limit >= 0
    }


def _claim(host: "Host", limits: dict[str, int], run_id: str, step: str) -> bool:
    if host.storage.is_cancelled(run_id):
        raise RiversDagsterError("The run was cancelled while the step waited for a slot.")
    storage = host.locations.common_storage
    for pool, limit in limits.items() - {
        (each.pool_key, each.slot_limit) for each in storage.get_pool_limits()
    }:
        storage.set_pool_limit(pool, limit, f"{_LEASE_SECONDS}s")
    return claim_slots(storage, limits, run_id, step, _LEASE_SECONDS)


def _renew(host: "Host", run_id: str, step: str) -> None:
    renew_slots(host.locations.common_storage, run_id, step, _LEASE_SECONDS)


def _free(host: "Host", run_id: str, step: str) -> None:
    free_slots(host.locations.common_storage, run_id, step)
