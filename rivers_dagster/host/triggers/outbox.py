"""Committing a tick's requests with its cursor, and launching each exactly once.

A tick first stores its requests as the trigger's next batch. One write of the trigger's state, with the new
cursor and the count of batches, then commits both. Whatever follows can be repeated after a crash: a run
names its request, so a request whose run exists is never launched again.
"""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rivers_dagster.host.runs.launcher import Launcher, is_marked_launched, launched_since, mark_launched
from rivers_dagster.host.runs.run_requests import RequestBatch, StoredRunRequest
from rivers_dagster.host.storage import key_values
from rivers_dagster.host.triggers.requests import AddPartitions, PartitionChange
from rivers_dagster.host.triggers.state import TriggerState, TriggerStore

if TYPE_CHECKING:
    from rivers_dagster.host.instance import Host

# The clock may be set back between a commit and the launch.
_CLOCK_MARGIN_NS = 300 * 10**9


class Outbox:
    """The committed batches of all triggers of a code location, also of those that are no longer defined."""

    def __init__(self, host: "Host", started: float) -> None:
        """`started` is when the daemon was."""
        self._host, self.started = host, started
        self._lock = threading.RLock()
        self._index = f"outboxes/{host.location}"
        self._triggers = [tuple(each) for each in key_values.read(host.storage, self._index, [])]
        self._open: dict[str, dict[int, list[str]]] = {}
        """For each trigger, the ids in each batch that is not wholly launched."""
        self._is_sound = False
        self.launcher = Launcher(host)

    def store(self, kind: str, name: str) -> TriggerStore:
        return TriggerStore(self._host.storage, kind, name, self._host.location)

    def commit(
        self,
        store: TriggerStore,
        state: TriggerState,
        requests: Sequence[StoredRunRequest] = (),
        partition_changes: Sequence[PartitionChange] = (),
    ) -> None:
        if not requests and not partition_changes:
            store.save(state)
            return
        name = f"{store.path}/{state.batches}"
        batch = RequestBatch(
            time.time_ns(),
            [replace(request, id=f"{name}#{index}") for index, request in enumerate(requests)],
            [(isinstance(each, AddPartitions), each[0], list(each[1])) for each in partition_changes],
        )
        batch.save(store.storage, name)
        with self._lock:
            self.recover()
            self._is_sound = False
            if (store.kind, store.name) not in self._triggers:
                key_values.write(store.storage, self._index, [*self._triggers, (store.kind, store.name)])
                self._triggers.append((store.kind, store.name))
            store.save(replace(state, batches=state.batches + 1))
            self._apply(store, state.batches, batch)
            self._enqueue(store, state.batches, batch.requests, batch.created)
            self._is_sound = True
            self.launch_ready()

    def launch_ready(self) -> None:
        with self._lock:
            self.recover()
            self._is_sound = False
            self.launcher.launch_ready()
            for path, batches in self._open.items():
                while batches and self.launcher.waiting.keys().isdisjoint(batches[first := min(batches)]):
                    key_values.write(self._host.storage, f"outbox/{path}/launched", first + 1)
                    del batches[first]
            self._is_sound = True

    def recover(self) -> None:
        """Take up what is committed and not launched: at the daemon's start, and after a storage error."""
        if self._is_sound:
            return
        with self._lock:
            for kind, name in () if self._is_sound else self._triggers:
                self._recover(self.store(kind, name))
            self._is_sound = True

    def _recover(self, store: TriggerStore) -> None:
        storage, state = store.storage, store.load() or TriggerState()
        for number in range(key_values.read(storage, f"outbox/{store.path}/launched", 0), state.batches):
            batch = RequestBatch.load(storage, f"{store.path}/{number}")
            assert batch is not None
            if number >= key_values.read(storage, f"outbox/{store.path}/applied", 0):
                self._apply(store, number, batch)
            unsure = [each for each in batch.requests if not is_marked_launched(storage, each.id)]
            runs = launched_since(storage, batch.created - _CLOCK_MARGIN_NS) if unsure else {}
            for request in (each for each in batch.requests if each.id in runs):
                mark_launched(storage, request.id, runs[request.id])
            left = [each for each in unsure if each.id not in runs]
            for request_id in {each.id for each in batch.requests} - {each.id for each in left}:
                self.launcher.waiting.pop(request_id, None)
            self._enqueue(store, number, left, batch.created)

    def _apply(self, store: TriggerStore, number: int, batch: RequestBatch) -> None:
        for adds, name, keys in batch.partition_changes:
            self._host.change_dynamic_partitions(adds, name, keys)
        for request in batch.requests if store.kind == "sensor" else ():
            if request.run_key:
                store.use_run_key(request.run_key)
        key_values.write(store.storage, f"outbox/{store.path}/applied", number + 1)

    def _enqueue(
        self, store: TriggerStore, number: int, requests: Sequence[StoredRunRequest], created: int
    ) -> None:
        self._open.setdefault(store.path, {})[number] = [request.id for request in requests]
        self.launcher.add(requests, created)
