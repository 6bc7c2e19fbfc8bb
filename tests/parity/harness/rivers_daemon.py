"""The real rivers daemon, one tick at a time. For code that runs under `on_virtual_clock`."""

import json
import time
import uuid
from datetime import timedelta
from pathlib import Path

import rivers as rs
from rivers._core import AutomationDaemon
from rivers.testing import memory_storage

from tests.parity.harness import clock
from tests.parity.harness.playing import Tick, request
from tests.parity.harness.trace import moment

# The daemon's interval is so long that only `tick` gets there. The short jumps that fire its other timers
# (flushing events, picking up backfills) do not add up to it.
_INTERVAL = 86_400
_CHORES = 6
# A tick that requests nothing stores its state only this often.
_STORES_EVERY = timedelta(seconds=60)


class Daemon:
    """Set the clock with `clock.set_time` before making one, or the storage is stamped with the real time."""

    def __init__(self, repo=None, storage=None):
        self.storage = storage or memory_storage()
        self._log = Path("/proc/self/fd/1").open()  # noqa: SIM115 - it is read for the life of the process
        self._daemon = None
        self._stored_at = None
        if repo:
            self.load(repo)

    def load(self, repo):
        """Deploy new code. The daemon starts again at the next tick."""
        self.stop()
        self.repo = repo
        repo.resolve(storage=self.storage)

    def stop(self):
        """rivers waits here for the runs that its daemon launched."""
        if self._daemon:
            self._daemon.stop()
            self._daemon = None

    def tick(self, at):
        """Evaluate the conditions once, and fire the schedules and sensors that are due."""
        at = moment(at)
        if not self._daemon:
            self._daemon = AutomationDaemon(self.repo, self.storage, condition_eval_interval=f"{_INTERVAL}s")
            self._daemon.start()
            clock.settle()
        self.do_chores()
        self._log.read()
        clock.set_time(at)
        clock.run_timers(_INTERVAL + 1)
        if "condition fired" in self._log.read():
            clock.wait_for(lambda: self.evaluated(at), "the tick's state")
            self.do_chores()
        evaluated = self.evaluated(at)
        if evaluated:
            self._stored_at = at
        would_have_stored = self._stored_at is None or at - self._stored_at > _STORES_EVERY
        return Tick(at, _requests(evaluated), skipped=would_have_stored and not evaluated)

    def do_chores(self):
        clock.settle()
        clock.run_timers(_CHORES)

    def wait_for_runs(self):
        """Wait until no run is queued or under way."""

        def is_quiet():
            self.do_chores()
            return not any(self.storage.get_runs(1, status) for status in ("Started", "NotStarted", "Queued"))

        clock.wait_for(is_quiet, "the runs to end")

    def disturb(self):
        """Write to the storage, so that the next tick is not skipped as idle."""
        started = time.time_ns()
        self.storage._create_run(uuid.uuid4().hex, "unrelated", "Success", started, node_names=["_unrelated"])

    def evaluated(self, at):
        """The stored state of each asset that the tick at `at` evaluated, if that tick stored any."""
        stored = self.storage.kv_get("condition_eval_state:default")
        states = json.loads(stored)["assets"] if stored else {}
        since = at.timestamp() * 1e9 - 1000
        return {key: state for key, state in states.items() if (state["last_tick_timestamp"] or 0) >= since}


def _requests(states):
    return frozenset(
        request(key, partition and stored_key(partition))
        for key, state in states.items()
        if state["last_handled_timestamp"] == state["last_tick_timestamp"]
        for partition in (state["partition_state"]["handled"] if "partition_state" in state else [None])
    )


def stored_key(stored):
    """A partition key in the stored state, as traces write it."""
    ((kind, body),) = stored.items()
    return body["keys"][0] if kind == "Single" else "|".join(keys[0] for _, keys in sorted(body["dims"]))


def key_text(key):
    if isinstance(key, rs.PartitionKey.Multi):
        return "|".join(keys[0] for _, keys in sorted(key.keys.items()))
    return key and key.key[0]
