"""What Dagster's daemon does besides ticking, done once a second in rivers' daemon."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import rivers as rs

from rivers_dagster.errors import RiversDagsterError, some
from rivers_dagster.host.history.runs import save_checkpoint
from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import failures, positional_requests
from rivers_dagster.host.runs.admission import Gate
from rivers_dagster.host.runs.dead_runs import DeadRuns
from rivers_dagster.host.runs.freshness import FreshnessWatch
from rivers_dagster.host.runs.owners import beat, claim_of, this_process
from rivers_dagster.host.runs.retries import retry_request, will_retry
from rivers_dagster.host.runs.settings import pool_limits_key
from rivers_dagster.host.runs.watch import RunWatch
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.run_records import unfinished_runs
from rivers_dagster.host.triggers.live import LiveTrigger
from rivers_dagster.host.triggers.outbox import Outbox
from rivers_dagster.host.triggers.state import TriggerState
from rivers_dagster.host.workers.pool import terminate_run

MONITOR = "rivers_dagster_monitor"
"""The name of the sensor that each assembled repository has for this."""

# Finding the running runs costs more as the history grows.
_SCAN_SECONDS = 3


class Monitor:
    """Serves one start of the daemon."""

    def __init__(self, host: Host, started: float) -> None:
        self._host, self.created = host, time.time()
        self.outbox = Outbox(host, started)
        self._dead_runs = DeadRuns(host, started)
        self._retries = self.outbox.store("monitor", "retries")
        if self._retries.load() is None:
            self._retries.save(TriggerState(RunWatch.start(host.storage, "FAILURE").cursor))
        self._restore_pool_limits()
        self.outbox.recover()
        self._request_carriers_again()
        self.live = {trigger: LiveTrigger(trigger, self.outbox) for trigger in host.triggers.values()}
        self._freshness = FreshnessWatch(host)
        self._next_scan = self._hour = 0.0
        self._timed_out: set[str] = set()
        host.launcher, host.gate, host.daemon_start = self.outbox.launcher, Gate(host), started

    def tick(self, log: logging.Logger) -> str:
        said, errors = [], []
        for duty in (self._launch, self._scan, self._retry, self._freshness.changes):
            try:
                for line in duty():
                    log.warning("%s", line)
                    said.append(line)
            except Exception as error:  # one duty that keeps failing must not stop the others
                log.exception("The monitor failed.")
                errors.append(f"{type(error).__name__}: {error}")
        said += (line for live in self.live.values() for line in live.unseen_ticks())
        if waiting := len(self.outbox.launcher.waiting):
            said.append(f"Requested runs that wait for a free slot: {waiting}.")
        if stale := self._freshness.failing:
            said.append(f"Assets that fail their freshness policy: {some(stale)}.")
        if errors:
            raise RiversDagsterError("\n".join([*errors, *said]))
        return "\n".join(said) or "Nothing to do."

    def _launch(self) -> Iterable[str]:
        for live in self.live.values():
            if live.is_overdue:
                threading.Thread(target=live.tick_overdue, name=f"tick-{live.trigger.name}").start()
        self.outbox.launch_ready()
        return ()

    def _scan(self) -> Iterator[str]:
        if time.monotonic() < self._next_scan:
            return
        self._next_scan = time.monotonic() + _SCAN_SECONDS
        beat(self._host.storage)
        running = unfinished_runs(self._host.storage, ("NotStarted", "Started"))
        if not self._host.runs_on_kubernetes:  # its operator watches each run's pod
            yield from self._dead_runs.recover(running)
        yield from self._end_overlong(running)
        self._restore_pool_limits()
        if (hour := time.time() // 3600) != self._hour:
            save_checkpoint(self._host)
            self._hour = hour

    def _restore_pool_limits(self) -> None:
        """Each process that loads the repository resets those that `carry-state` brought."""
        host = self._host
        carried = key_values.read(host.storage, pool_limits_key(host.location), {})
        for pool in host.storage.get_pool_limits() if carried else ():
            limit = carried.get(pool.pool_key, pool.slot_limit)
            if limit != pool.slot_limit and pool.pool_key not in host.limited_pools:
                host.storage.set_pool_limit(pool.pool_key, limit)

    def _end_overlong(self, running: list[rs.RunRecord]) -> Iterator[str]:
        host = self._host
        self._timed_out &= {record.run_id for record in running}
        for record in (each for each in running if each.run_id not in self._timed_out):
            run = host.run(record.run_id)  # for a stage, the run that it is part of
            limit = host.settings.max_runtime(run.tags)
            claim = claim_of(host.storage, run.id) if limit else None
            if not (limit and claim and claim.began and claim.process == this_process()):
                continue
            if time.time() > claim.began + limit:
                self._timed_out.add(record.run_id)
                reason = f"Exceeded maximum runtime of {int(limit)} seconds."
                failures.save_run_error(host, record.run_id, reason)
                terminate_run(record.run_id, reason)
                yield f"Ended the run {record.run_id}. {reason}"

    def _retry(self) -> Iterator[str]:
        host, state = self._host, self._retries.load()
        assert state is not None and state.cursor is not None
        watch = RunWatch.from_cursor(state.cursor)
        failed = [record for record in watch.advance(host.storage, "FAILURE") if will_retry(host, record)]
        if watch.cursor != state.cursor:
            requests = [retry_request(host, record) for record in failed]
            self.outbox.commit(self._retries, replace(state, cursor=watch.cursor), requests)
        yield from (f"Retrying the run {record.run_id}." for record in failed)

    def _request_carriers_again(self) -> None:
        """Release 0.1.0 may have left runs in the queue that rivers can no longer execute."""
        storage, store = self._host.storage, self.outbox.store("monitor", "carriers")
        if store.load() is not None:
            return
        carriers = positional_requests.unstarted_carriers(storage)
        self.outbox.commit(store, TriggerState(), list(carriers.values()))
        for run_id in carriers:
            storage.cancel_queued_run(run_id)
