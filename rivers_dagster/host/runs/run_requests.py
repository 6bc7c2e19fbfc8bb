"""What each tick asked for, kept in rivers' storage.

rivers launches a requested job with its name and partition key, and drops the rest: run key, tags and
config. So a tick writes its requests here, and a run finds its own by position. The runs that a trigger
launched after one entry and before the next belong to that entry, in order.
"""

import json
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

import rivers as rs

from rivers_dagster.host.storage.dynamic_partitions import PREFIX


@dataclass(frozen=True)
class Order:
    """One requested run."""

    launches: tuple[str | None, str | None]
    """The job and the partition key that rivers was given."""
    job_name: str | None = None
    assets: Sequence[str] | None = None
    """None for all of the job's."""
    partition_key: str | None = None
    run_key: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    run_config: Mapping[str, Any] | None = None


def runs_since(storage: rs.Storage, since: int) -> list[rs.RunRecord]:
    """The runs that were created after that time, in nanoseconds, oldest first."""
    limit = 16
    while len(runs := storage.get_runs(limit)) == limit and runs[-1].start_time > since:
        limit *= 4
    return [run for run in reversed(runs) if run.start_time > since]


class Ledger:
    def __init__(self, storage: rs.Storage) -> None:
        self.storage = storage

    def write(self, trigger: str, orders: Sequence[Order]) -> None:
        """`trigger` is `sensor/<name>` or `schedule/<name>`."""
        now = time.time_ns()
        entry = {"previous": self._latest(trigger), "orders": [asdict(order) for order in orders]}
        self.storage.kv_set(f"{PREFIX}/requests/{trigger}/{now}", json.dumps(entry).encode())
        self.storage.kv_set(f"{PREFIX}/requests/{trigger}", str(now).encode())

    def _latest(self, trigger: str) -> int:
        return int(self.storage.kv_get(f"{PREFIX}/requests/{trigger}") or 0)

    def _entry(self, trigger: str, at: int) -> Any:
        return json.loads(self.storage.kv_get(f"{PREFIX}/requests/{trigger}/{at}") or "")

    def order_of(self, run: rs.RunRecord) -> Order | None:
        if stored := self.storage.kv_get(f"{PREFIX}/order/{run.run_id}"):
            return _order(json.loads(stored))
        trigger = _trigger(run)
        at, until = self._latest(trigger), None
        while at > run.start_time:
            at, until = self._entry(trigger, at)["previous"], at
        return self._match(trigger, at, until).get(run.run_id) if at else None

    def _match(self, trigger: str, at: int, until: int | None) -> dict[str, Order]:
        """Give each run that an entry has launched so far its order."""
        waiting: dict[tuple[str | None, str | None], deque[Order]] = defaultdict(deque)
        for order in map(_order, self._entry(trigger, at)["orders"]):
            waiting[order.launches].append(order)
        found = {}
        for run in runs_since(self.storage, at) if waiting else ():
            queue = waiting[run.job_name, str(run.partition_key) if run.partition_key else None]
            if queue and _trigger(run) == trigger and (until is None or run.start_time < until):
                found[run.run_id] = order = queue.popleft()
                if not self.storage.kv_get(key := f"{PREFIX}/order/{run.run_id}"):
                    self.storage.kv_set(key, json.dumps(asdict(order)).encode())
        return found

    def settle(self, sensor: str) -> None:
        """Use up the run keys of the sensor's last tick, but only those whose runs came to exist."""
        trigger = f"sensor/{sensor}"
        at = self._latest(trigger)
        if at and self._entry(trigger, at)["orders"]:
            if keys := [order.run_key for order in self._match(trigger, at, None).values() if order.run_key]:
                self.use_run_keys(sensor, keys)
                self.storage.kv_set(f"{PREFIX}/last-run-key/{sensor}", json.dumps(keys[-1]).encode())
            self.write(trigger, ())

    def use_run_keys(self, sensor: str, keys: Iterable[str]) -> None:
        for key in keys:
            self.storage.kv_set(_run_key(sensor, key), b"1")

    def last_run_key(self, sensor: str) -> str | None:
        self.settle(sensor)
        key: str | None = json.loads(self.storage.kv_get(f"{PREFIX}/last-run-key/{sensor}") or "null")
        return key

    def is_used(self, sensor: str, key: str) -> bool:
        return self.storage.kv_get(_run_key(sensor, key)) is not None


def _order(fields: Mapping[str, Any]) -> Order:
    return Order(**{**fields, "launches": tuple(fields["launches"])})


def _trigger(run: rs.RunRecord) -> str:
    return f"{run.launched_by.kind}/{run.launched_by.name}"


def _run_key(sensor: str, key: str) -> str:
    return f"{PREFIX}/run-key/{sensor}/{sha256(key.encode(errors='surrogatepass')).hexdigest()}"
