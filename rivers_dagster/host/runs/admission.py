"""Counting runs against tag limits and pools, which rivers' queue cannot do for Dagster's tags."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import rivers as rs

from rivers_dagster.host.runs.owners import Liveness, claim_of
from rivers_dagster.host.storage.run_records import UNFINISHED, is_whole_run, unfinished_runs
from rivers_dagster.rivers_internals.runs import pool_slots_released

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host

_log = logging.getLogger("code-repo.runs")


def served_locations(host: "Host", liveness: Liveness) -> list["Host"]:
    """The others that have a daemon. Nothing would ever end the runs of the rest, so those hold no slot."""
    return [each.host for each in host.locations.listed(host) if liveness.living_daemons(each.id)]


class Slots:
    """Counts the unfinished runs against the limits. They are read only if some limit applies."""

    def __init__(
        self, host: "Host", others: Sequence["Host"], read_runs: Callable[["Host"], Sequence[rs.RunRecord]]
    ) -> None:
        """The runs of the `others`, which are code locations, count too."""
        self._host, self._others, self._read_runs = host, others, read_runs

    @cached_property
    def _taken(self) -> Counter[object]:
        taken: Counter[object] = Counter()
        for host in (self._host, *self._others):
            for record in filter(is_whole_run, self._read_runs(host)):
                # rivers gives a backfill's runs a low priority, so that they let every other run pass.
                if record.status != "Queued" or record.priority >= 0:
                    run = host.run(record.run_id)
                    taken.update(["runs", *(group for group, _ in self._limits(host, run.tags, run.assets))])
        return taken

    @cached_property
    def _pool_limits(self) -> dict[str, int]:
        pools = self._host.storage.get_pool_limits()
        return {pool.pool_key: pool.slot_limit for pool in pools if pool.slot_limit >= 0}

    def _limits(
        self, host: "Host", tags: Mapping[str, str], assets: Sequence[str]
    ) -> Iterator[tuple[object, int]]:
        """Each group of runs that such a run belongs to, with its limit."""
        settings = self._host.settings
        for limit in settings.tag_concurrency_limits:
            if (group := limit.group(tags)) is not None:
                yield (limit, group), limit.limit
        if settings.pool_granularity == "run":
            for pool in host.pools_of(assets) & self._pool_limits.keys():
                yield ("pool", pool), self._pool_limits[pool]

    def take(self, tags: Mapping[str, str], assets: Sequence[str], needs_run_slot: bool = False) -> bool:
        """Whether such a run may start. If so, it counts from now on."""
        limits = dict(self._limits(self._host, tags, assets))
        most = self._host.run_queue.max_concurrent_runs if self._host.run_queue else -1
        checked = limits | ({"runs": most} if needs_run_slot and most >= 0 else {})
        if any(self._taken[group] >= limit for group, limit in checked.items()):
            return False
        if "_taken" in vars(self):  # a later first read finds the run itself
            self._taken.update(["runs", *limits])
        return True


class Gate:
    """Holds a run back at its first step while a limit is reached.

    A request waits for its turn before it is a run. But a run from the UI or a backfill is not asked.
    """

    def __init__(self, host: "Host") -> None:
        self._host = host
        self._lock = threading.Lock()
        self._admitted: set[str] = set()
        self._liveness = Liveness(host.storage)

    def wait(self, run_id: str, step_names: Collection[str]) -> None:
        if self._admits(run_id):
            return
        _log.info("Waiting for other runs to end, as a concurrency limit is reached.")
        # A run that is under way may need the pool of the step that waits here.
        with pool_slots_released(self._host.repository.storage, run_id, step_names):
            while not self._admits(run_id) and not self._host.storage.is_cancelled(run_id):
                time.sleep(0.5)

    def _admits(self, run_id: str) -> bool:
        with self._lock:
            run = self._host.run(run_id)
            slots = Slots(self._host, served_locations(self._host, self._liveness), self._running)
            if run.id in self._admitted or slots.take(run.tags, run.assets):
                self._admitted.add(run.id)
            return run.id in self._admitted

    def _running(self, host: "Host") -> list[rs.RunRecord]:
        if host is not self._host:  # a run is claimed once it has passed that location's gate
            claims = (
                (run, claim_of(host.storage, run.run_id))
                for run in unfinished_runs(host.storage, ("Started",))
            )
            return [run for run, claim in claims if claim and claim.began]
        records = filter(None, map(self._host.storage.get_run, self._admitted))
        running = [record for record in records if record.status in UNFINISHED]
        self._admitted = {record.run_id for record in running}
        return running
