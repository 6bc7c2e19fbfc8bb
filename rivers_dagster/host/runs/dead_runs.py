"""Runs whose process is gone. rivers leaves them unfinished, and they hold their slots for ever.

One in which none of the project's code has run is started again, under the same id. Any other fails.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.runs import failures, positional_requests, stages
from rivers_dagster.host.runs.owners import SILENCE_SECONDS, Liveness, claim_of
from rivers_dagster.host.runs.run_requests import request_id
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.storage.reported_events import fail_run, repeat
from rivers_dagster.host.storage.run_records import PARENT_TAG, UNFINISHED, is_whole_run
from rivers_dagster.rivers_internals.runs import free_pool_slots

PROCESS_GONE = "The process that executed the run is gone."

_log = logging.getLogger(__name__)


class DeadRuns:
    def __init__(self, host: Host, daemon_start: float) -> None:
        self._host, self._liveness = host, Liveness(host.storage)
        self._handled: set[str] = set()
        self._seen: set[str] = set()
        self._claims_since: float = key_values.read(
            host.storage, f"claims-since/{host.location}", daemon_start
        )
        key_values.write(host.storage, f"claims-since/{host.location}", self._claims_since)
        self._liveness.add_daemon(host.location, daemon_start)

    def recover(self, running: Sequence[rs.RunRecord]) -> Iterator[str]:
        """`running` are the unfinished runs that have left the queue."""
        self._handled &= {run.run_id for run in running}
        dead = [run for run in running if run.run_id not in self._handled and self._is_dead(run)]
        # A process may have ended its run, and exited, since the list was read.
        dead = [run for run in dead if self._is_unfinished(run.run_id)]
        self._seen = {run.run_id for run in running}
        for run in dead:
            free_pool_slots(self._host.storage, run.run_id)
        for run in dead:
            if self._can_start_again(run):
                self._host.ownership.claim(self._host.storage, run.run_id, None)
                self._in_thread(self._start_again, run)
                yield f"Started the run {run.run_id}, which an earlier daemon had only taken from the queue."
            else:
                self._in_thread(self._fail, run)
                yield f"Ended the run {run.run_id}. {PROCESS_GONE}"

    def _is_unfinished(self, run_id: str) -> bool:
        run = self._host.storage.get_run(run_id)
        return run is not None and run.status in UNFINISHED

    def _is_dead(self, run: rs.RunRecord) -> bool:
        storage = self._host.storage
        if claim := claim_of(storage, run.run_id):
            return not self._liveness.is_alive(claim.process)
        if parent := dict(run.tags).get(PARENT_TAG):
            return not self._is_unfinished(parent)
        if (taken := self._taken_by_daemon(run)) is not None:
            return all(start > taken for start in self._liveness.living_daemons(self._host.location).values())
        # It may belong to a live process that makes no claims, unless nothing has ever happened in it.
        is_old = run.start_time / 1e9 < time.time() - SILENCE_SECONDS
        return is_old and not storage.get_events_for_run(run.run_id)

    def _taken_by_daemon(self, run: rs.RunRecord) -> float | None:
        """When a daemon took the run on, if one did."""
        events = self._host.storage.get_events_for_run(run.run_id)
        times = {event.event_type: event.timestamp / 1e9 for event in events}
        if "RunDequeued" in times:
            return times["RunDequeued"]
        if run.status == "NotStarted":  # the event comes a moment after the status, unless the daemon died
            was_seen = run.run_id in self._seen
            return run.start_time / 1e9 if was_seen else time.time()
        is_triggered = run.launched_by.kind in ("sensor", "schedule", "condition") or request_id(run)
        return run.start_time / 1e9 if is_triggered else None

    def _can_start_again(self, run: rs.RunRecord) -> bool:
        storage = self._host.storage
        if not is_whole_run(run) or run.action == positional_requests.CARRIER_ACTION:
            return False
        if claim := claim_of(storage, run.run_id):
            return claim.began is None
        if self._taken_by_daemon(run) is None:  # a script that is gone no longer waits for it
            return False
        # Release 0.1.0, and the project's own actions, start steps without a claim.
        if run.action in (None, stages.ACTION_NAME) and run.start_time / 1e9 > self._claims_since:
            return True
        return all(event.event_type != "StepStart" for event in storage.get_events_for_run(run.run_id))

    def _in_thread(self, work: Callable[[rs.RunRecord], None], run: rs.RunRecord) -> None:
        """Either may have to wait for a slot in a pool."""

        def guarded() -> None:
            try:
                work(run)
            except Exception:
                _log.exception("The run %s could not be recovered.", run.run_id)
                self._handled.discard(run.run_id)

        self._handled.add(run.run_id)
        threading.Thread(target=guarded, name="rivers-dagster-run").start()

    def _start_again(self, run: rs.RunRecord) -> None:
        host, repository = self._host, self._host.repository
        record = repository.storage.get_run(run.run_id)  # with rivers' own names
        assert record is not None
        names, key = record.node_names, record.partition_key
        try:
            if record.action:
                repository.run_action(record.action, names, key, None, False, record.config, run.run_id)
            else:
                repository.materialize(names, key, None, False, record.config, run.run_id)
        except Exception as error:
            failures.save_run_error(host, run.run_id, f"The run could not be launched: {error}")
            fail_run(host, run, run.node_names[:1], str(error))

    def _fail(self, run: rs.RunRecord) -> None:
        host = self._host
        events = host.storage.get_events_for_run(run.run_id)
        for event in _unrecorded(host, events):
            try:
                repeat(host, event)
            except Exception:  # as for a partition that is no longer defined
                _log.exception("rivers may not show that %s was materialized.", event.asset_key)
        steps: dict[str, str] = {}
        for event in events:
            if event.asset_key and event.event_type in ("StepStart", "StepSuccess", "StepFailure"):
                steps[event.asset_key] = event.event_type
        if run.node_names and all(steps.get(key) == "StepSuccess" for key in run.node_names):
            host.repository.materialize([], run_id_override=run.run_id)  # only the status was not written
            return
        cut_short = [key for key in run.node_names if steps.get(key) == "StepStart"]
        unfinished = [key for key in run.node_names if steps.get(key) != "StepSuccess"]
        failures.save_run_error(host, run.run_id, PROCESS_GONE)
        fail_run(host, run, cut_short or unfinished[:1], PROCESS_GONE)


def _unrecorded(host: Host, events: Sequence[rs.StoredEvent]) -> Iterator[rs.StoredEvent]:
    """rivers writes an event, its asset's record and its partition's in turn. A kill can part them."""
    partitions = cache(lambda key: set(host.storage.get_materialized_partitions(key)))
    for event in events:
        key = event.asset_key or ""
        if event.event_type != "Materialization" or key not in host.catalog.nodes:
            continue
        record = host.storage.get_asset_record(key)
        is_behind = record is not None and (record.last_timestamp or 0) < event.timestamp
        if is_behind or (event.partition_key and event.partition_key not in partitions(key)):
            yield event
